#include "batch/profile/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "batch/merging/landmarks.h"
#include "batch/merging/merged.h"
#include "ledger/batches.h"
#include "ledger/json.h"
#include "ledger/positions/extracts.h"
#include "ledger/tables/sources.h"
#include "store/table_sql.h"

namespace elek {

// Stores have these names, so none may change.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Magnitudes, first, counts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scale::Level, founder, sizes, is_former)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scale, levels, recent, streak, alternates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Column, rows, filled, rows_since, may_be_renamed, first_date,
                                   steady_since, wiped, scale, scale_of_changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Answer, sign, subject, batch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Habits, commas, has_points, day_first, month_first, unsure_points,
                                   unsure_dots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Sample, file, batch, hashes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Topic, keys_alike, keys_unlike, last_tombstones)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Profile, columns, unknown_names, record_columns, answers,
                                                habits, rolling, samples, topic)

namespace {

constexpr int rows_sampled = 2000;

// Returns how many rows it has seen.
std::int64_t learn_from_rows(Transaction& transaction, const LoadedTable& table, const std::string& which,
                             bool counts_filled, Profile& profile) {
  const std::vector<Column>& columns = table.settings.subject.columns;
  std::vector<Magnitudes> sizes(columns.size());
  std::vector<double> filled(columns.size());
  std::int64_t rows = 0;
  transaction.select(
      fmt::format("SELECT {} FROM {} WHERE {} LIMIT {}", quote_names(columns),
                  transaction.dialect().table(table.settings.subject.target), which, rows_sampled),
      types_of(columns), [&](std::span<const Value> row) {
        ++rows;
        for (std::size_t column = 0; column < row.size(); ++column) {
          if (is_blank(row[column], columns[column].type)) continue;
          ++filled[column];
          if (const Type type = columns[column].type; type.is_numeric() && to_double(row[column], type) != 0)
            sizes[column].add(Magnitudes::bin_of(to_double(row[column], type)), 1);
        }
      });
  for (std::size_t column = 0; column < columns.size(); ++column) {
    Profile::Column& usual = profile.columns[to_lower(columns[column].name)];
    if (counts_filled)
      usual = {.rows = static_cast<double>(rows), .filled = filled[column], .first_date = earliest_moment};
    if (has_a_scale(table.settings, column) && !sizes[column].counts.empty())
      usual.scale.learn(sizes[column], 0);
  }
  return rows;
}

Profile shown_by_table(Transaction& transaction, const LoadedTable& table) {
  Profile profile;
  const ledger::Batch last = ledger::last_committed(transaction, table.entry.source_id);
  // The rows that other senders have brought say nothing of this one.
  if (last.id == 0 && (!table.settings.adopt || table.entry.is_shared)) return profile;
  const std::int64_t newest =
      table.settings.merge.replace == Replace::table
          ? 0
          : transaction.integer("SELECT max(_elek_batch) FROM " +
                                transaction.dialect().table(table.settings.subject.target));
  if (learn_from_rows(transaction, table, newest == 0 ? "true" : fmt::format("_elek_batch = {}", newest),
                      true, profile) < 100 &&
      newest != 0)
    learn_from_rows(transaction, table,
                    fmt::format("_elek_batch BETWEEN {} AND {}", newest - 1000, newest - 1), false, profile);
  if (last.doubts.points && last.counts.repaired != 0) profile.habits.commas = {last.id};
  if (table.layout.keyless() && last.file_id != 0)
    profile.samples.push_back({last.file_id, last.id, sample_of_file(transaction, table, last.file_id)});
  // Tombstones have been deleting its rows.
  if (last.kind == BatchKind::range && ledger::has_deleted_rows(transaction, table.entry.id))
    profile.topic.keys_alike = 1;
  return profile;
}

}  // namespace

bool has_a_scale(const TableSettings& table, std::size_t column) {
  if (std::ranges::contains(table.breaker.scale, column)) return true;
  const Type type = table.subject.columns[column].type;
  const Input& input = table.input;
  return (type.kind == Kind::real || (type.kind == Kind::decimal && type.scale != 0)) &&
         !table.breaker.allows(Sign::scale) && !std::ranges::contains(input.contract.key, column) &&
         !std::ranges::contains(input.ignored, column) && table.merge.version != column;
}

std::optional<Profile> Profile::stored(LedgerPort& transaction, ledger::SourceId source) {
  const std::string text = ledger::read_profile(transaction, source);
  return text.empty() ? std::nullopt : std::optional(nlohmann::json::parse(text).get<Profile>());
}

Profile Profile::read(Transaction& transaction, const LoadedTable& table) {
  std::optional<Profile> known = stored(transaction, table.entry.source_id);
  return known ? *std::move(known) : shown_by_table(transaction, table);
}

void Profile::write(LedgerPort& transaction, ledger::SourceId source) const {
  ledger::write_profile(transaction, source, json_text(*this));
}

bool Profile::accepts(Sign sign, const std::string& subject) const {
  return std::ranges::any_of(answers, [&](const Answer& answer) {
    return answer.sign == name_of(sign) && answer.subject == subject;
  });
}

void Profile::accept(const Surprise& surprise, std::int64_t batch) {
  if (!accepts(surprise.sign, surprise.subject))
    answers.emplace_back(std::string(name_of(surprise.sign)), surprise.subject, batch);
}

void Profile::forget(std::int64_t batch) {
  std::erase_if(answers, [&](const Answer& answer) { return answer.batch == batch; });
  std::erase_if(samples, [&](const Sample& sample) { return sample.batch == batch; });
  for (auto* batches : {&habits.commas, &habits.unsure_points, &habits.unsure_dots})
    std::erase(*batches, batch);
  for (auto& [name, column] : columns)
    for (Scale* scale : {&column.scale, &column.scale_of_changes}) scale->forget(batch);
}

void rename_in_profile(LedgerPort& transaction, std::int64_t table_id, const std::string& from,
                       const std::string& to) {
  for (const ledger::SourceEntry& source : ledger::sources_of(transaction, table_id)) {
    std::optional<Profile> profile = Profile::stored(transaction, source.id);
    if (!profile) continue;
    if (auto column = profile->columns.extract(from))
      profile->columns.emplace(to, std::move(column.mapped()));
    profile->write(transaction, source.id);
  }
}

}  // namespace elek
