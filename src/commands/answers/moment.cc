#include "commands/answers/moment.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "ledger/runs.h"
#include "types/spelling/moment.h"

namespace elek {
namespace {

std::optional<Micros> time_in(const std::string& text, OfDay of_day) {
  if (const auto ago = parse_duration(text)) return now() - *ago;
  const Parsed time = parse_moment(text, Kind::timestamp, {});
  if (!time) return std::nullopt;
  const bool is_a_date = !text.contains(':') && time->value.integer() % day == 0;
  return time->value.integer() + (is_a_date && of_day == OfDay::end ? day - 1 : 0);
}

class MomentFinder {
 public:
  MomentFinder(LedgerPort& transaction, const LoadedTable& table)
      : transaction_(transaction),
        table_(table),
        writes_(ledger::select_writes(transaction, table.entry.id, "true")) {
    // A migration rewrites the log, and nothing tells what an accepted change has replaced.
    if (const auto last = std::ranges::find_last(writes_, Write::Kind::overrule, &Write::kind); !last.empty())
      overrule_ = last.front();
  }

  // The last version that came from the source, by its name or the end of its path; or else by its id.
  std::optional<ledger::Batch> batch_called(const std::string& text, const std::string& sender) {
    const std::string name = text.starts_with("./") ? text.substr(2) : text;
    std::vector<ledger::Batch> found = ledger::batches_named(transaction_, table_.entry.id, name);
    const bool is_whole_name = std::ranges::contains(found, name, &ledger::Batch::name);
    std::erase_if(found, [&](const ledger::Batch& batch) {
      return (is_whole_name && batch.name != name) || (!sender.empty() && batch.sender != sender);
    });
    if (std::ranges::any_of(found, [&](const ledger::Batch& batch) {
          return batch.name != found[0].name || batch.source_id != found[0].source_id;
        }))
      throw Error(ErrorKind::usage, "several batches are called " + in_quotes(name), {},
                  "give its whole name, and --source");
    if (!found.empty()) return found.back();
    if (name.size() > 18 || !std::ranges::all_of(name, is_digit)) return std::nullopt;
    const ledger::Batch batch = ledger::read_batch(transaction_, SqlValue(name).integer());
    return batch.table_id == table_.entry.id && batch.was_merged() ? std::optional(batch) : std::nullopt;
  }

  Moment after(const ledger::Batch& batch) {
    const auto is_of = [&](const Write& write, Write::Kind kind) {
      return write.batch_id == batch.first_id() && write.kind == kind;
    };
    const auto last = std::ranges::find_last_if(writes_, [&](const Write& write) {
      return is_of(write, Write::Kind::load) || is_of(write, Write::Kind::resumption);
    });
    if (last.empty() || last.front().id < overrule_.id) {
      const Micros end = batch.file_date ? batch.covers_until - 1 : batch.covers_until;
      const auto& window = table_.settings.subject.window;
      return from_history(window ? window->zone.instants(end).earlier : end, batch.name);
    }
    // Its run may have applied earlier edits to it again.
    const std::string finished =
        ledger::finished_at(transaction_, ledger::read_batch(transaction_, batch.first_id()).run_id);
    const auto next = std::ranges::find_if_not(last.begin() + 1, last.end(), [&](const Write& write) {
      return is_of(write, Write::Kind::retry) && timestamp_text(write.logged_at) <= finished;
    });
    return {"after " + batch.name, next != writes_.end() ? next->id : ledger::present_state};
  }

  Moment at(Micros time) {
    const std::string words = timestamp_text(time / second * second) + " UTC";
    if (time >= now()) return {"at " + words};
    const bool is_before_all = table_.entry.past_from == 0 && !writes_.empty() && time < writes_[0].logged_at;
    if (time < reach() || (is_before_all && table_.settings.history)) return from_history(time, words);
    const auto next =
        std::ranges::find_if(writes_, [&](const Write& write) { return write.logged_at > time; });
    return {fmt::format("at {}{}", words, is_before_all ? ", before its first batch was loaded" : ""),
            next != writes_.end() ? next->id : ledger::present_state};
  }

 private:
  [[nodiscard]] Micros reach() const { return std::max(table_.entry.past_from, overrule_.logged_at); }

  // One that was turned on later lacks the versions that had ended by then.
  [[nodiscard]] Micros reach_of_history() const {
    const auto first =
        std::ranges::lower_bound(writes_, table_.entry.history_from.value_or(0), {}, &Write::id);
    if (first == writes_.end()) return now();
    return first == writes_.begin() && first->into_empty_table ? earliest_moment : first->logged_at;
  }

  [[nodiscard]] Moment from_history(Micros time, const std::string& asked) const {
    if (table_.settings.history && time >= reach_of_history())
      return {fmt::format("at {} UTC, by its history", timestamp_text(time / second * second)), 0, time};
    throw Error(
        ErrorKind::input,
        fmt::format("elek cannot see back to {}, as {}", asked,
                    reach() == latest_moment
                        ? "the table has undo_for: 0"
                        : fmt::format("the past of {} is kept from {} UTC on", table_.settings.name(),
                                      timestamp_text(reach()).substr(0, 19))),
        {}, "it reaches back for undo_for, and to the last migration; history: true keeps all from then on");
  }

  LedgerPort& transaction_;
  const LoadedTable& table_;
  const std::vector<Write> writes_;
  Write overrule_;  // the last one
};

}  // namespace

Moment find_moment(LedgerPort& transaction, const LoadedTable& table, const std::string& text,
                   const std::string& sender, OfDay of_day) {
  if (text.empty()) return {"now"};
  MomentFinder finder(transaction, table);
  if (const auto batch = finder.batch_called(text, sender)) return finder.after(*batch);
  if (const auto time = time_in(text, of_day)) return finder.at(*time);
  throw Error(
      ErrorKind::usage,
      fmt::format("{} is no time, and no batch that {} has loaded", in_quotes(text), table.settings.name()),
      {},
      "give a name from the view elek_batches, a time such as 2026-07-12 or \"2026-07-12 06:00\", or 24h for "
      "so long ago");
}

}  // namespace elek
