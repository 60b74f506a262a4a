#include "feeds/database/cursor.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek::database {
namespace {

// More rows than this that are read twice count as duplicates.
constexpr std::size_t remembered_max = 200'000;

std::size_t find_cursor(const DatabaseSettings& settings, const Input& input,
                        std::span<const SourceColumn> columns) {
  std::vector<std::string_view> names;
  for (const SourceColumn& column : columns) names.emplace_back(column.spelt.name);
  const ColumnNames& known = input.flattener->names();
  auto found = std::ranges::find(names, settings.cursor);
  if (found == names.end())
    found = std::ranges::find_if(names, [&](std::string_view name) {
      return equal_ignoring_case(name, settings.cursor) ||
             (known.find(name) != ColumnNames::none && known.find(name) == known.find(settings.cursor));
    });
  if (found == names.end())
    throw Error(ErrorKind::usage, "the source has no column for the cursor " + in_quotes(settings.cursor),
                settings.place, suggest(settings.cursor, names));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace

Cursor::Cursor(const DatabaseSettings& settings, const Input& input, std::span<const SourceColumn> columns,
               Client& client, const nlohmann::json& earlier)
    : index_(find_cursor(settings, input, columns)) {
  const SourceColumn& column = columns[index_];
  const std::size_t target = input.flattener->names().find(column.spelt.name);
  const Field* field = target < input.sent.fields.size() ? &input.sent.fields[target] : nullptr;
  Type type = column.type;
  if (client.is_loosely_typed() && !type.is_numeric())
    type = field != nullptr && field->column.type.is_numeric() ? field->column.type : Type{Kind::timestamp};
  is_moment_ = type.kind == Kind::date || type.kind == Kind::timestamp;
  if (!is_moment_ && !type.is_numeric())
    throw Error(ErrorKind::usage,
                fmt::format("the cursor {} is no number, date or timestamp in the source",
                            in_quotes(column.spelt.name)),
                settings.place, "name another column, or cast this one in a query");
  // Wall clocks are compared as they are, and a zone's may be behind that of UTC.
  const Zone zone = input.spelling.zone.value_or(field != nullptr ? field->zone.value_or(Zone{}) : Zone{});
  present_ = column.spelt.spelling == Extract::Spelling::instant ? now() : zone.wall(now());

  const Client::Horizon horizon = client.horizon(earlier.value("horizon", std::int64_t{0}));
  horizon_ = horizon.number;
  known_ = earlier.value("known", known_);
  last_ = earlier.value("last", "");
  highest_ = rank_of(last_);
  const std::string from = lower_bound(settings.lookback);
  if (highest_)
    condition_ = client.at_or_past(column.spelt.name, from, is_moment_) +
                 (horizon.condition.empty() ? "" : " OR " + horizon.condition);
}

std::string Cursor::lower_bound(const std::optional<Setting>& lookback) const {
  if (!is_moment_) return lookback ? fmt::format("{} - {}", last_, lookback->count()) : last_;
  return timestamp_text(std::max(
      static_cast<Micros>(highest_.value_or(0)) - (lookback ? lookback->duration() : 0), earliest_moment));
}

std::optional<long double> Cursor::rank_of(std::string_view cell) {
  if (!is_moment_)
    return is_json_number(cell) ? std::optional(std::strtold(std::string(cell).c_str(), nullptr))
                                : std::nullopt;
  if (cell.ends_with("+00")) cell.remove_suffix(3);
  if (cell.size() > moment_text_max && is_digit(cell.back()) && cell.find_last_of("+-") < 10)
    cell = cell.substr(0, moment_text_max);
  Micros moment = 0;
  if (bool in_utc = false; !quick::read_timestamp(cell, dates_, moment, in_utc)) {
    const bool is_date = cell.size() == 10;
    const Parsed parsed = parse_moment(cell, is_date ? Kind::date : Kind::timestamp, {});
    if (!parsed || cell.find('-') != 4) return std::nullopt;
    moment = parsed->value.integer() * (is_date ? day : 1);
  }
  // One row that is dated in the future would otherwise hide all that come until then.
  return moment <= present_ ? std::optional(static_cast<long double>(moment)) : std::nullopt;
}

bool Cursor::is_new(std::string_view cells) {
  CellLine::split(cells, cells_);
  const std::optional<long double> rank = rank_of(cells_[index_]);
  const std::uint64_t hash = hash_of(cells);
  seen_.emplace_back(static_cast<double>(rank.value_or(std::numeric_limits<double>::max())), hash);
  if (seen_.size() == 2 * remembered_max) keep_the_latest();
  if (std::ranges::binary_search(known_, hash)) return false;
  if (rank > std::max(highest_, furthest_)) {
    furthest_ = rank;
    furthest_row_ = cells;
  }
  return true;
}

void Cursor::move_to(std::string_view cells) {
  CellLine::split(cells, cells_);
  if (const std::optional<long double> rank = rank_of(cells_[index_]); rank > highest_) {
    highest_ = rank;
    if (!is_moment_) last_ = cells_[index_];
  }
}

void Cursor::keep_the_latest() {
  if (seen_.size() <= remembered_max) return;
  std::ranges::nth_element(seen_, seen_.begin() + remembered_max, std::greater());
  seen_.resize(remembered_max);
}

nlohmann::json Cursor::state() {
  keep_the_latest();
  std::vector<std::uint64_t> hashes(seen_.size());
  std::ranges::transform(seen_, hashes.begin(), [](const auto& row) { return row.second; });
  std::ranges::sort(hashes);
  if (is_moment_) last_ = highest_ ? timestamp_text(static_cast<Micros>(*highest_)) : "";
  return {{"last", last_}, {"horizon", horizon_}, {"known", hashes}};
}

}  // namespace elek::database
