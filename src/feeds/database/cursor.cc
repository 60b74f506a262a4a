#include "feeds/database/cursor.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek::database {
namespace {

// More rows than this that are read twice count as duplicates.
constexpr std::size_t remembered_max = 200'000;
constexpr std::size_t tail_size = 200;
constexpr long double unranked = std::numeric_limits<long double>::max();

// An hour, if the number may be a Unix time in seconds or in a fraction of them, and else 0.
std::int64_t hour_in_unix_time(long double number) {
  for (std::int64_t unit = 1; unit <= 1'000'000'000; unit *= 1000)
    if (const long double seconds = number / static_cast<long double>(unit);
        seconds > 1.4e9L && seconds * second < static_cast<long double>(now() + day))
      return 3600 * unit;
  return 0;
}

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
    : client_(client), index_(find_cursor(settings, input, columns)), name_(columns[index_].spelt.name) {
  const SourceColumn& column = columns[index_];
  const std::size_t target = input.flattener->names().find(column.spelt.name);
  const Field* field = target < input.sent.fields.size() ? &input.sent.fields[target] : nullptr;
  is_sensitive_ = input.masking.is_private;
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
  server_start_ = horizon.server_start;
  is_on_new_server_ = earlier.value("server_start", server_start_) != server_start_;
  known_ = earlier.value("known", known_);
  last_ = earlier.value("last", "");
  tail_ = earlier.value("tail", tail_);
  start_ = highest_ = rank_of(last_);
  // A source with a horizon tells of its late commits by itself.
  const bool looks_back = horizon.number == 0 && !settings.lookback;
  if (looks_back && !is_moment_) gaps_.emplace(earlier.value("gaps", nlohmann::json::array()));
  if (!highest_) return;
  std::int64_t usual = looks_back && !is_moment_ ? hour_in_unix_time(*highest_) : 0;
  if (looks_back && is_moment_) {
    // Where the clocks go back, a later row has an earlier time.
    const auto stand = static_cast<Micros>(*highest_);
    const auto offset_at = [&](Micros instant) { return zone.wall(instant) - instant; };
    const Micros shift = column.spelt.spelling == Extract::Spelling::instant
                             ? 0
                             : std::abs(offset_at(stand - day) - offset_at(stand + day));
    usual = (column.type.kind == Kind::date || (field != nullptr && field->column.type.kind == Kind::date)
                 ? day
                 : hour) +
            shift;
  }
  condition_ = client.at_or_past(name_, lower_bound(settings.lookback, usual), is_moment_) +
               (horizon.condition.empty() ? "" : " OR " + horizon.condition) +
               (gaps_ ? gaps_->condition(client.quoted(name_)) : "");
}

std::string Cursor::text_of(long double rank) const {
  return is_moment_ ? timestamp_text(std::max(static_cast<Micros>(rank), earliest_moment))
                    : number_text(rank);
}

std::string Cursor::lower_bound(const std::optional<Setting>& lookback, std::int64_t usual) const {
  if (!is_moment_)
    return lookback || usual != 0 ? fmt::format("{} - {}", last_, lookback ? lookback->count() : usual)
                                  : last_;
  return text_of(*highest_ - static_cast<long double>(lookback ? lookback->duration() : usual));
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
  seen_.emplace_back(rank.value_or(unranked), hash);
  if (seen_.size() == 2 * remembered_max) keep_the_latest();
  const bool is_known = std::ranges::binary_search(known_, hash);
  if (rank && rank >= top_) knows_top_ = is_known || (knows_top_ && rank == top_);
  top_ = std::max(top_, rank);
  has_found_its_place_ = has_found_its_place_ || (is_known && rank == start_);
  if (is_known) return false;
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

void Cursor::step_back(bool to_the_start) {
  condition_ =
      to_the_start || tail_.empty() ? "" : client_.at_or_past(name_, text_of(tail_[0].first), is_moment_);
  std::ranges::copy(std::views::values(tail_), std::back_inserter(known_));
  std::ranges::sort(known_);
  seen_.clear();
  top_.reset();
}

std::optional<std::string> Cursor::settle_at_the_end() {
  if (!is_past_the_end()) return std::nullopt;
  const bool remembers = !tail_.empty();
  const auto gone = std::erase_if(tail_, [&](const auto& row) { return row.first > top_; });
  std::optional<std::string> how;
  if (top_ && remembers && (gone >= 10 || (gone >= 2 && !knows_top_)))
    how = is_sensitive_ ? fmt::format("its highest {} is lower than before", name_)
                        : fmt::format("its highest {} is {}, where it was {}", name_, text_of(*top_), last_);
  start_ = highest_ = top_;
  last_ = top_ ? text_of(*top_) : "";
  furthest_row_.clear();
  return how;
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
  std::erase_if(seen_, [&](const auto& row) { return row.first > highest_; });
  std::ranges::sort(seen_);
  for (const auto& [rank, hash] : std::span(seen_).last(std::min(seen_.size(), tail_size)))
    tail_.emplace_back(rank, hash);
  std::ranges::sort(tail_);
  tail_.erase(std::ranges::unique(tail_).begin(), tail_.end());
  if (tail_.size() > tail_size) tail_.erase(tail_.begin(), tail_.end() - tail_size);
  nlohmann::json state{{"last", last_},
                       {"horizon", horizon_},
                       {"server_start", server_start_},
                       {"known", hashes},
                       {"tail", tail_}};
  if (!gaps_) return state;
  const auto ranks = std::views::keys(seen_);
  gaps_->add(seen_.size() < remembered_max ? start_ : std::nullopt, std::vector(ranks.begin(), ranks.end()),
             started_);
  state["gaps"] = gaps_->state();
  return state;
}

}  // namespace elek::database
