// Columns that are gone, and how to tell of one whose unit has changed.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/profile/signs_of_change.h"

namespace elek {
namespace {

// Returns those that it has not had before.
std::vector<std::string_view> learn_unknown_names(const Outline& outline, Profile& profile) {
  constexpr std::size_t names_max = 2000;
  std::vector<std::string_view> names;
  for (const std::string& name : outline.unknown)
    if (profile.unknown_names.size() < names_max &&
        profile.unknown_names.insert(static_cast<std::uint32_t>(hash_of(name))).second)
      names.emplace_back(name);
  return names;
}

std::optional<std::string_view> lookalike(const std::string& column,
                                          std::span<const std::string_view> names) {
  const std::string own = to_lower(column);
  const auto overlaps = [&](std::string_view name) {
    const std::string other = to_lower(name);
    return std::min(own.size(), other.size()) > 2 && (own.contains(other) || other.contains(own));
  };
  const auto found = std::ranges::find_if(names, overlaps);
  return found != names.end() ? *found : nearest(column, names);
}

// One column of one batch.
struct Filling {
  const Inspection::Batch& batch;
  const Profile::Column& usual;
  const Observations::Column& seen;
  bool is_named;  // by the header, or by any record
  bool has_a_new_name;
  bool has_a_lookalike;

  [[nodiscard]] double rate() const { return usual.filled / (usual.rows + 1); }
  // That so many rows in a row would lack it.
  [[nodiscard]] double chance() const {
    return std::pow(1 - rate(), static_cast<double>(seen.rows_since + usual.rows_since));
  }

  // Where a record may leave out what is null, only the number of rows without the column tells.
  [[nodiscard]] bool is_gone() const {
    const bool is_a_file = batch.entry.kind == BatchKind::file;
    const bool has_header = batch.judgement.outline.has_header;
    if (seen.has_a_value) return !is_a_file && !has_header && has_stopped_midway();
    if (usual.filled == 0) return false;
    if (is_named) return has_a_new_name && chance() < 1e-3 && (has_a_lookalike || rate() > 0.9);
    if (has_header || has_a_lookalike) return true;
    if (has_a_new_name || usual.may_be_renamed)
      return chance() < (has_a_new_name && usual.filled > 0.9 * usual.rows ? 0.1 : 1e-4);
    return rate() >= (is_a_file ? 0.9 : 0.98) && chance() < 1e-6;
  }

  [[nodiscard]] bool has_stopped_midway() const {
    const double before = batch.observations.sampled - static_cast<double>(seen.rows_since);
    const double rate = (usual.filled + seen.filled) / (usual.rows + static_cast<double>(usual.rows_since) +
                                                        std::max(before, seen.filled) + 1);
    return (has_a_lookalike || (has_a_new_name && usual.rows != 0)) && rate > 0.9 &&
           std::pow(1 - rate, static_cast<double>(seen.rows_since)) < 0.01;
  }
};

void learn_filling(const Inspection::Batch& batch, const Observations::Column& seen, Profile::Column& usual) {
  constexpr double rows_kept = 5000;
  const ledger::Batch& entry = batch.entry;
  const bool is_snapshot = batch.table.settings.merge.replace == Replace::table;
  if (is_snapshot) usual.rows = usual.filled = 0;
  if (!seen.has_a_value) {
    usual.rows_since = is_snapshot ? 0 : usual.rows_since + seen.rows_since;
    usual.steady_since = latest_moment;
    return;
  }
  const std::int64_t open = entry.kind == BatchKind::file ? 0 : seen.rows_since;
  const double filled = std::max(seen.filled, 1.0);
  usual.rows += static_cast<double>(std::exchange(usual.rows_since, open)) +
                std::max(batch.observations.sampled - static_cast<double>(open), filled);
  usual.filled += filled;
  if (usual.rows > rows_kept) usual.filled *= rows_kept / std::exchange(usual.rows, rows_kept);
  usual.may_be_renamed = false;
  usual.wiped = 0;
  usual.steady_since = std::min(usual.steady_since, entry.arrival);
  usual.first_date = std::min(usual.first_date, entry.file_date.value_or(earliest_moment));
}

std::string describe_missing(const std::string& name, const Filling& filling,
                             std::span<const std::string_view> new_names, Secrecy secrecy) {
  const std::vector<std::string>& unknown = filling.batch.judgement.outline.unknown;
  std::optional<std::string_view> heir = lookalike(name, new_names).or_else([&] {
    return lookalike(name, std::vector<std::string_view>(unknown.begin(), unknown.end()));
  });
  if (!heir && new_names.size() == 1) heir = new_names[0];
  const std::string seen =
      filling.seen.has_a_value
          ? fmt::format("its last {} no {}", counted(filling.seen.rows_since, "row has", "rows have"), name)
      : filling.is_named ? fmt::format("its column {} is empty", name)
                         : fmt::format("it lacks the column {}", name);
  const double share = filling.usual.filled != 0 ? filling.usual.filled / filling.usual.rows : 1;
  return fmt::format(
      "{}, which {:.3g}% of earlier rows filled; if that is now called {}, add columns: {{{}: {}}} to the "
      "source, and if it may be left out, release the batch",
      seen, 100 * share, heir ? shown_name(*heir, secrecy) : "otherwise", name,
      heir ? shown_name(*heir, secrecy) : "NAME");
}

std::string describe_factor(double factor) {
  const double size = std::max(factor, 1 / factor);
  const double power = std::pow(10, std::round(std::log10(size)));
  const bool is_round = size / power > 0.5 && size / power < 2;
  const char* guess = !is_round ? "" : power == 100 ? ": cents?" : power == 1000 ? ": another unit?" : "";
  return fmt::format("about {}{:.0f}x{}", factor < 1 ? "1/" : "", is_round ? power : size, guess);
}

}  // namespace

std::vector<Surprise> find_missing_columns(const Inspection::Batch& batch, Profile& profile,
                                           std::map<std::size_t, Surprise>& doubtful) {
  constexpr Micros steady_for_good = 35 * day;
  const Input& input = batch.table.input;
  const Outline& outline = batch.judgement.outline;
  std::vector<Surprise> found;
  if (batch.observations.rows == 0) return found;
  const std::vector<std::string_view> new_names = learn_unknown_names(outline, profile);
  for (std::size_t column = 0; column < input.contract.fields.size(); ++column) {
    const Field& field = input.contract.fields[column];
    const std::size_t sent = input.protection.in_contract(column);
    if (field.required || input.shaping.derivation_of(sent) != nullptr) continue;
    const std::string name = to_lower(field.column.name);
    Profile::Column& usual = profile.columns[name];
    const Observations::Column& seen = batch.observations.columns[column];
    // A late file may be from before the column's time.
    if (!seen.has_a_value && usual.filled != 0 &&
        batch.entry.file_date.value_or(latest_moment) < usual.first_date)
      continue;
    const Filling filling{batch,
                          usual,
                          seen,
                          sent >= outline.present.size() || outline.present[sent],
                          !new_names.empty(),
                          seen.rows_since != 0 && lookalike(name, new_names)};
    const auto surprise = [&] {
      return Surprise{Sign::missing_column,
                      describe_missing(field.column.name, filling, new_names, field.column.secrecy), name};
    };
    // A column that has been back for long is missed again, and so is one that gives way to a new name.
    if (usual.steady_since != latest_moment && (batch.entry.arrival - usual.steady_since > steady_for_good ||
                                                (!seen.has_a_value && filling.has_a_new_name)))
      std::erase_if(profile.answers, [&](const Profile::Answer& answer) {
        return answer.sign == name_of(Sign::missing_column) && answer.subject == name;
      });
    if (filling.is_gone()) {
      found.push_back(surprise());
    } else if (!seen.has_a_value && usual.filled != 0 && filling.chance() < 1e-6) {
      doubtful.emplace(batch.table.layout.slot_of(column), surprise());
    }
    usual.may_be_renamed = usual.may_be_renamed || (!filling.is_named && filling.has_a_new_name);
    learn_filling(batch, seen, usual);
  }
  return found;
}

Surprise describe_move(const Inspection::Batch& batch, std::size_t column, const Scale::Move& move,
                       std::string_view noun) {
  const Column& moved = batch.table.settings.subject.columns[column];
  std::map<std::int64_t, Value> by_line;
  for (const auto& [bin, example] : batch.observations.columns[column].examples)
    if (move.far.has(bin)) by_line[example.line] = example.value;
  std::vector<std::string> examples;
  for (const auto& [line, value] : std::views::take(by_line, 3))
    examples.push_back(
        fmt::format("{} in {} {}", shown(value, moved), traits_of(batch.entry.kind).row_place, line));
  return {
      Sign::scale,
      fmt::format(
          "{} has changed its scale ({}): {} of {} lie over tenfold {} the usual {}{}{}{}; if they are "
          "right, release the batch",
          moved.name, describe_factor(move.factor), grouped(std::llround(move.far.count())),
          counted(std::llround(move.of), noun), move.is_up ? "above" : "below",
          moved.secrecy == Secrecy::sums ? "level"
                                         : fmt::format("{:g}", std::stod(fmt::format("{:.2g}", move.usual))),
          examples.empty() ? "" : ", such as ", fmt::join(examples, ", "),
          move.has_earlier_batches ? ", counting the last few batches, which are loaded and may need an undo"
                                   : "")};
}

}  // namespace elek
