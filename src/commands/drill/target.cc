#include "commands/drill/target.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/judging/batch_judge.h"
#include "batch/profile/profile.h"
#include "types/expr/evaluator.h"
#include "types/expr/parser.h"
#include "types/expr/tokens.h"

namespace elek::drill {
namespace {

Setting flag(const char* name, const std::string& value) { return {Setting::Shape::scalar, {name}, value}; }

std::uint64_t draw(std::uint64_t seed, std::int64_t number) {
  return hash_of(fmt::format("{} {}", seed, number));
}

bool mentions(const Setting& setting, const std::string& column) {
  if (setting.shape() == Setting::Shape::scalar)
    return setting.name() != "why" &&
           std::ranges::any_of(tokenize(setting.spelling()),
                               [&](const Token& token) { return equal_ignoring_case(token.text, column); });
  return std::ranges::any_of(setting.shape() == Setting::Shape::map ? setting.entries() : setting.items(),
                             [&](const Setting& child) { return mentions(child, column); });
}

// Only there does a damaged cell reach the table.
bool is_sent_as_stored(const Input& input, std::size_t stored) {
  const std::size_t column = input.protection.in_contract(stored);
  return input.is_sent_plainly(column) && !input.protection.hashes(column);
}

// The columns that models use come first, and then those outside the key.
std::vector<std::size_t> by_interest(const TableSettings& table, const Pipeline& pipeline) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < table.subject.columns.size(); ++column)
    if (!std::ranges::contains(table.input.ignored, column) && is_sent_as_stored(table.input, column))
      columns.push_back(column);
  std::ranges::stable_sort(columns, {}, [&](std::size_t column) {
    const std::string& name = table.subject.columns[column].name;
    const bool identifies = std::ranges::contains(table.input.contract.key, column) ||
                            to_lower(name).ends_with("id") || table.merge.version == column;
    return std::tuple(
        !std::ranges::contains(table.breaker.scale, column), identifies, !has_a_scale(table, column),
        std::ranges::none_of(pipeline.models,
                             [&](const ModelDefinition& model) { return mentions(model.setting, name); }));
  });
  return columns;
}

}  // namespace

// Reads the batch once, on one thread.
class Target::Survey final : public ChunkSink {
 public:
  using Groups = std::map<std::string, Lines>;

  Survey(Target& target, const DrillOptions& options, std::span<const std::size_t> columns)
      : target_(target) {
    const Subject& subject = target.table.subject;
    if (!options.where.empty())
      where_ = parse_condition(flag("--where", options.where), {subject.columns, subject.window});
    if (!options.group.empty()) {
      const std::size_t sign = options.group.find('=');
      if (sign == std::string::npos) flag("--group", options.group).expected("like region=north");
      groups.emplace_back(
          target.table.input.contract.column_named(options.group.substr(0, sign), {"--group"}), Groups());
      value_ = options.group.substr(sign + 1);
      return;
    }
    for (const std::size_t column : columns)
      if (subject.columns[column].type.kind == Kind::text && subject.columns[column].secrecy != Secrecy::sums)
        groups.emplace_back(column, Groups());
  }

  void begin() override {
    target_.good = target_.some = {};
    target_.numbers_.clear();
    target_.sum.reset();
    for (Groups& values : std::views::values(groups)) values.clear();
  }

  void work(const Chunk& chunk, const Verdict& verdict, std::size_t /*slot*/,
            std::size_t /*worker*/) override {
    Evaluator evaluator(chunk.columns);
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (target_.number && chunk.is_of_a_sheet && !verdict.malformed(row))
        add_to_sum(chunk.columns[*target_.number].values[row]);
      if (verdict.rejected(row)) continue;
      const std::int64_t line = chunk.origins[row].line;
      target_.good.push_back(line);
      if (target_.number) target_.numbers_.push_back(chunk.columns[*target_.number].values[row]);
      if (const Value picked = where_ ? evaluator.evaluate(*where_, row) : Value{};
          !picked.is_null() && picked.integer() != 0)
        target_.some.push_back(line);
      for (auto& [column, values] : groups) {
        const Value value = chunk.columns[column].values[row];
        if (value.is_null()) continue;
        const std::string text = to_text(value, target_.table.subject.columns[column].type);
        if (!value_ || text == *value_) values[text].push_back(line);
      }
    }
    std::erase_if(groups, [](const auto& column) { return column.second.size() > groups_max; });
  }

  void consume(std::size_t /*slot*/) override {}

  std::vector<std::pair<std::size_t, Groups>> groups;

 private:
  void add_to_sum(Value value) const {
    const Value sum = target_.sum.value_or(Value::exact(0));
    if (value.is_null()) return;
    target_.sum = target_.table.subject.columns[*target_.number].type.kind == Kind::real
                      ? Value::real(sum.real() + value.real())
                      : Value::exact(static_cast<Int128>(static_cast<UInt128>(sum.exact()) +
                                                         static_cast<UInt128>(value.exact())));
  }

  static constexpr std::size_t groups_max = 50;

  Target& target_;
  std::optional<Expr> where_;
  std::optional<std::string> value_;
};

Target::Target(const TableSettings& table, const Delivery& delivery, const History& history,
               const DrillOptions& options, Session& session)
    : table(table),
      file(delivery.file.name),
      next(&delivery != &history.of(table.label()).back() ? &delivery + 1 : nullptr),
      narrowed(!options.where.empty() || !options.share.empty()),
      seed_(static_cast<std::uint64_t>(options.seed)) {
  const std::vector<std::size_t> columns = by_interest(table, history.pipeline);
  if (!table.input.flattener->unnest().empty() || columns.empty())
    throw Error(ErrorKind::usage, "the drill damages rows as a file has them, and this table's are computed",
                table.place, "name another table with --table");
  const auto is_numeric = [&](std::size_t column) { return table.subject.columns[column].type.is_numeric(); };
  const auto measure = std::ranges::find_if(columns, [&](std::size_t column) {
    return is_numeric(column) && !std::ranges::contains(table.input.contract.key, column) &&
           !to_lower(table.subject.columns[column].name).ends_with("_id");
  });
  renamed = !options.column.empty()    ? table.input.contract.column_named(options.column, {"--column"})
            : measure != columns.end() ? *measure
                                       : columns.at(0);
  if (!is_sent_as_stored(table.input, renamed))
    flag("--column", options.column).expected("a column that is stored as the files have it");
  if (is_numeric(renamed) && (measure != columns.end() || !options.column.empty())) number = renamed;

  Survey survey(*this, options, columns);
  Resources alone = session.resources;
  alone.threads = 1;
  Report unread;
  Session quiet{alone, session.observer, unread};
  const Judgement judgement =
      BatchJudge(table.input, table.subject.name, quiet)
          .judge_file(files_of(table)->folder->open(file),
                      {file, delivery.file.date.transform([](const auto& date) { return date.start; })},
                      survey);
  if (!judgement.readable || good.empty())
    throw Error(ErrorKind::usage, "it has no good rows to damage", {file}, "name another with --batch");
  const double share = options.share.empty() ? 0.1 : flag("--share", options.share).share();
  if (share <= 0 || share > 1) flag("--share", options.share).expected("above 0% and at most 100%");
  if (options.where.empty())
    some = sample(std::max(std::llround(share * static_cast<double>(good.size())), 1LL));
  if (some.empty())
    throw Error(ErrorKind::usage, "--where picks none of its rows", {file},
                "change the condition, or choose another file with --batch");

  for (auto& [column, values] : survey.groups) {
    if (values.size() < (options.group.empty() ? 2 : 1) ||
        (options.group.empty() && 2 * values.size() > good.size()))
      continue;
    auto& [value, lines] =
        *std::next(values.begin(), static_cast<std::ptrdiff_t>(draw(seed_, -1) % values.size()));
    group = {column, value, std::move(lines)};
    return;
  }
  if (!options.group.empty())
    throw Error(ErrorKind::usage, "none of its rows has " + printable(options.group), {file},
                "choose another --group, or another file with --batch");
}

Lines Target::sample(std::int64_t count) const {
  std::vector<std::pair<std::uint64_t, std::int64_t>> drawn;
  drawn.reserve(good.size());
  for (const std::int64_t line : good) drawn.emplace_back(draw(seed_, line), line);
  const auto end = drawn.begin() + std::min(count, std::ssize(drawn));
  std::ranges::nth_element(drawn, end);
  Lines lines;
  std::transform(drawn.begin(), end, std::back_inserter(lines),
                 [](const auto& entry) { return entry.second; });
  std::ranges::sort(lines);
  return lines;
}

std::string Target::scaled(std::int64_t line, int zeros) const {
  const Value value = numbers_[static_cast<std::size_t>(std::ranges::lower_bound(good, line) - good.begin())];
  const Type type = table.subject.columns[*number].type;
  if (value.is_null()) return {};
  if (type.kind == Kind::real) return fmt::format("{}", value.real() * std::pow(10, zeros));
  const Int128 limit = power_of_ten(decimal_digits_max - zeros) - 1;
  return to_text(Value::exact(std::clamp(value.exact(), -limit, limit) * power_of_ten(zeros)),
                 {Kind::decimal, decimal_digits_max, type.scale});
}

}  // namespace elek::drill
