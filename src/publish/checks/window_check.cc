#include "publish/checks/window_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include <set>
#include "base/buffer.h"
#include "base/hash.h"
#include "base/text.h"
#include "types/expr/parser.h"
#include "types/expr/typing.h"
#include "types/packing.h"

namespace elek {

// One pass over the closed windows, from the first.
class WindowCheck::Walk {
 public:
  Walk(const WindowCheck& check, const CheckContext& context, const ledger::Reader& place)
      : check_(check),
        context_(context),
        window_(*context.subject.window),
        reader_(place.name()),
        changed_(place.changes(0)),
        kept_(ledger::read_verdicts(context.transaction, reader_)),
        waivers_(context.transaction, context.subject.name, check.name()) {}

  std::vector<CheckResult> run() {
    constexpr int gap_reported_max = 100;
    std::vector<CheckResult> results;
    std::optional<double> last_value;
    int gap = 0;
    for (auto start = first_with_rows(earliest_moment);
         start && *start < context_.closed_before.value_or(earliest_moment);) {
      const ledger::Verdict verdict = verdict_of(*start);
      const bool has_history = recent_.size() >= check_.min_history_;
      if (has_history) last_value = verdict.result.value.value_or(0);
      if (!verdict.result.findings.empty())
        results.push_back(check_.result_in(context_, *start, verdict.result));
      learn_from(*start, verdict);
      gap = verdict.has_rows ? 0 : gap + 1;
      const Micros end = period_end(*start, window_.every);
      start = gap >= (has_history ? gap_reported_max : 1) ? first_with_rows(end) : end;
    }
    for (const Micros start : std::views::keys(kept_))
      ledger::write_verdict(context_.transaction, reader_, start, nullptr);
    if (!results.empty()) return results;
    if (last_value) return {check_.result(context_, true, last_value, "")};
    return {{check_.name(),
             context_.subject.name,
             Outcome::skipped,
             {},
             fmt::format("it needs {} to compare the next one with",
                         counted(static_cast<std::int64_t>(check_.min_history_), "closed window"))}};
  }

 private:
  [[nodiscard]] std::optional<Micros> first_with_rows(Micros from) const {
    const auto& columns = context_.subject.columns;
    std::optional<Micros> start;
    if (from > latest_moment) return start;
    context_.transaction.select(
        fmt::format("SELECT min({}) FROM {} WHERE {}", quote_name(columns[window_.column].name),
                    context_.table(),
                    context_.transaction.dialect().sql(typing::from_window(columns, window_, from))),
        {&columns[window_.column].type, 1}, [&](std::span<const Value> row) {
          if (!row[0].is_null()) start = std::max(window_.start_of(row[0]), from);
        });
    return start;
  }

  const Measures& measures_of(Micros start) {
    const auto [entry, is_new] = measured_.try_emplace(start);
    if (!is_new) return entry->second;
    std::vector<Type> types = types_of(check_.by_);
    types.push_back(check_.measure_.type);
    WindowSet one;
    one.add(start);
    context_.transaction.select(check_.measure_sql(context_, one), types, [&](std::span<const Value> row) {
      Buffer key;
      std::string group;
      for (std::size_t index = 0; index < check_.by_.size(); ++index) {
        append_packed(key, row[index], types[index].storage());
        group += fmt::format("{}{} {}", index == 0 ? "" : ", ", check_.by_[index].name,
                             shown(row[index], check_.by_[index]));
      }
      entry->second[std::string(key.view())] = {
          group, row.back().is_null() ? 0 : to_double(row.back(), types.back())};
    });
    return entry->second;
  }

  ledger::Verdict verdict_of(Micros start) {
    const std::vector<Micros> alike = alike_to(start);
    const std::uint64_t basis = hash_of(fmt::format("{}{}", recent_, fmt::join(alike, " ")));
    const auto has_changed = [&](Micros window) { return changed_.contains(window); };
    if (const auto kept = kept_.extract(start); kept && kept.mapped().basis == basis && !has_changed(start) &&
                                                std::ranges::none_of(recent_, has_changed) &&
                                                std::ranges::none_of(alike, has_changed))
      return kept.mapped();

    std::erase_if(measured_, [&](const auto& entry) { return !std::ranges::contains(recent_, entry.first); });
    const Measures& measures = measures_of(start);
    ledger::Verdict verdict{basis, !measures.empty()};
    if (recent_.size() >= check_.min_history_) {
      const auto measure_all = [&](const std::vector<Micros>& starts) {
        std::vector<const Measures*> all(starts.size());
        std::ranges::transform(starts, all.begin(), [&](Micros earlier) { return &measures_of(earlier); });
        return all;
      };
      verdict.result = check_.compare(measures, measure_all(recent_), {});
      if (!verdict.result.findings.empty() && !alike.empty())
        verdict.result = check_.compare(measures, measure_all(recent_), measure_all(alike));
      for (Finding& finding : verdict.result.findings) finding.key += hash_of(std::to_string(start));
    }
    ledger::write_verdict(context_.transaction, reader_, start, &verdict);
    return verdict;
  }

  // Of the same weekday in the last four weeks, and for hours also of the day before, those that have set a
  // level of their own.
  [[nodiscard]] std::vector<Micros> alike_to(Micros start) const {
    std::vector<Micros> alike;
    if (window_.every > Period::day) return alike;
    for (const int days : {1, 7, 14, 21, 28})
      if ((days != 1 || window_.every == Period::hour) && precedents_.contains(start - (days * day)))
        alike.push_back(start - (days * day));
    return alike;
  }

  // One waived window changes nothing for the next. Enough of them in a row are the new normal.
  void learn_from(Micros start, const ledger::Verdict& verdict) {
    const bool is_waived = waivers_.cover(verdict.result.findings);
    const bool is_excused = verdict.result.findings.empty() && !verdict.result.message.empty();
    if (is_waived || is_excused || recent_.size() < check_.min_history_) precedents_.insert(start);
    if (!verdict.has_rows || is_excused) return;
    if (is_waived) {
      waived_.push_back(start);
      if (waived_.size() >= check_.min_history_) recent_ = std::exchange(waived_, {});
      return;
    }
    waived_.clear();
    if (verdict.result.findings.empty()) recent_.push_back(start);
    if (recent_.size() > check_.history_) recent_.erase(recent_.begin());
  }

  const WindowCheck& check_;
  const CheckContext& context_;
  const Window& window_;
  std::string reader_;
  WindowSet changed_;
  ledger::Verdicts kept_;  // that have not been passed yet
  ledger::Waivers waivers_;
  std::vector<Micros> recent_;
  std::vector<Micros> waived_;
  std::set<Micros> precedents_;  // the first few, the waived ones, and those that were like one of these
  std::map<Micros, Measures> measured_;
};

WindowCheck::WindowCheck(Heading heading, const Setting& entry, const Subject& subject, const Setting* by,
                         Expr measure)
    : Check(std::move(heading)), measure_(std::move(measure)) {
  if (!subject.window)
    entry.fail(fmt::format("this check compares windows, and {} has none", subject.name),
               "give the table a window; in a model, keep window in each group");
  for (const Setting& item : by != nullptr ? by->items() : std::span<const Setting>()) {
    const Expr column = Scope{subject.columns}.resolve(item.text(), item.place());
    if (column.index == subject.window->column) item.fail("this column differs from one window to the next");
    by_.push_back(subject.columns[column.index]);
  }
  if (const Setting* count = entry.find("history")) history_ = static_cast<std::size_t>(count->count());
  min_history_ = std::min(min_history_, history_);
  if (const Setting* count = entry.find("min_history"))
    min_history_ = static_cast<std::size_t>(count->count());
  if (entry.find("history") == nullptr) history_ = std::max(history_, min_history_);
  if (min_history_ < 1 || min_history_ > history_)
    entry.fail("min_history must be at least 1, and at most history");
}

std::string WindowCheck::measure_sql(const CheckContext& context, const WindowSet& windows) const {
  const Dialect& dialect = context.transaction.dialect();
  const std::string groups = quote_names(by_);
  return fmt::format(
      "SELECT {}{} FROM {} WHERE {} {}", by_.empty() ? "" : groups + ", ", dialect.sql(measure_),
      context.rows(),
      dialect.sql(typing::in_windows(context.subject.columns, *context.subject.window, windows)),
      by_.empty() ? "HAVING count(*) > 0" : "GROUP BY " + groups);
}

std::vector<CheckResult> WindowCheck::evaluate(const CheckContext& context) const {
  ledger::Reader place =
      reader(context, fmt::format("{} {} {} {}", measure_sql(context, WindowSet::everything()), history_,
                                  min_history_, settings()));
  std::vector<CheckResult> results = Walk(*this, context, place).run();
  place.catch_up();
  return results;
}

}  // namespace elek
