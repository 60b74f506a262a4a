#include "ledger/positions/files.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <ranges>
#include "ledger/totals.h"

namespace elek::ledger {
namespace {

constexpr std::string_view select_positions =
    "SELECT f.name, f.id, f.stamp, f.settled_id, settled.digest, f.stopped_id, stopped.digest, "
    "stopped.halted_at FROM _elek_files f LEFT JOIN _elek_batches settled ON settled.id = f.settled_id LEFT "
    "JOIN _elek_batches stopped ON stopped.id = f.stopped_id WHERE f.source_id = ?";

FilePosition to_position(SqlRow row) {
  return {row[1].integer(), row[2].text(), row[3].integer(), row[4].text(),
          row[5].integer(), row[6].text(), !row[7].is_null()};
}

void drop_known(LedgerPort& transaction, std::string_view owned_rows, std::string_view column,
                SqlValue owner_id, std::set<std::string>& texts) {
  std::vector<std::string> known;
  for (const auto some : std::views::chunk(texts, 500)) {
    std::vector<SqlValue> parameters{owner_id};
    std::ranges::copy(some, std::back_inserter(parameters));
    transaction.run(fmt::format("SELECT DISTINCT {1} FROM {0} = ? AND {1} IN ({2})", owned_rows, column,
                                placeholders(parameters.size() - 1)),
                    parameters, [&](SqlRow row) { known.push_back(row[0].text()); });
  }
  for (const std::string& text : known) texts.erase(text);
}

}  // namespace

FilePositions file_positions(LedgerPort& transaction, SourceId source_id) {
  FilePositions positions;
  transaction.query(select_positions, {source_id},
                    [&](SqlRow row) { positions.emplace(row[0].text(), to_position(row)); });
  return positions;
}

FilePositions file_positions(LedgerPort& transaction, SourceId source_id,
                             std::span<const std::string_view> names) {
  constexpr std::int64_t per_query = 500;
  if (std::ssize(names) > per_query &&
      4 * std::ssize(names) > transaction.integer("SELECT max(id) FROM _elek_files"))
    return file_positions(transaction, source_id);
  FilePositions positions;
  for (const auto some : std::views::chunk(names, per_query)) {
    std::vector<SqlValue> parameters{source_id};
    std::ranges::copy(some, std::back_inserter(parameters));
    transaction.run(
        fmt::format("{} AND f.name IN ({})", select_positions, placeholders(parameters.size() - 1)),
        parameters, [&](SqlRow row) { positions.emplace(row[0].text(), to_position(row)); });
  }
  return positions;
}

std::set<SourceId> sources_with_news(LedgerPort& transaction, const std::map<SourceId, FileStamps>& listed) {
  std::map<SourceId, std::size_t> unseen;
  std::vector<std::int64_t> ids;
  std::size_t rows_max = 10'000;  // as the ledger may know many files that have been archived
  for (const auto& [source, files] : listed) {
    if (files.empty()) continue;
    unseen[source] = files.size();
    ids.push_back(std::to_underlying(source));
    rows_max += 4 * files.size();
  }
  if (ids.empty()) return {};
  std::size_t rows = 0;
  transaction.query(
      fmt::format("SELECT source_id, name, stamp FROM _elek_files WHERE source_id IN ({}) LIMIT {}",
                  fmt::join(ids, ","), rows_max),
      {}, [&](SqlRow row) {
        ++rows;
        const SourceId source{row[0].integer()};
        const FileStamps& files = listed.at(source);
        if (const auto file = files.find(row[1].text());
            file != files.end() && !file->second.empty() && file->second == row[2].bytes())
          --unseen[source];
      });
  const auto has_news = [&](SourceId source) {
    const FileStamps& files = listed.at(source);
    const auto names = std::views::keys(files);
    FilePositions known =
        file_positions(transaction, source, std::vector<std::string_view>(names.begin(), names.end()));
    return std::ranges::any_of(files, [&](const auto& file) {
      return file.second.empty() || known[file.first].stamp != file.second;
    });
  };
  std::set<SourceId> found;
  for (const auto& [source, count] : unseen)
    if (count != 0 && (rows < rows_max || has_news(source))) found.insert(source);
  return found;
}

FilePosition file_position(LedgerPort& transaction, SourceId source_id, const std::string& name) {
  FilePosition position;
  transaction.query(fmt::format("{} AND f.name = ?", select_positions), {source_id, name},
                    [&](SqlRow row) { position = to_position(row); });
  return position;
}

void drop_known_names(LedgerPort& transaction, SourceId source_id, std::set<std::string>& names) {
  drop_known(transaction, "_elek_files WHERE source_id", "name", source_id, names);
}

void drop_known_digests(LedgerPort& transaction, std::int64_t table_id, std::set<std::string>& digests) {
  drop_known(transaction, "_elek_batches WHERE table_id", "digest", table_id, digests);
}

std::optional<std::pair<std::string, std::string>> find_file_of_another(LedgerPort& transaction,
                                                                        std::int64_t table_id,
                                                                        SourceId source_id,
                                                                        std::span<const std::string> names) {
  std::optional<std::pair<std::string, std::string>> found;
  for (const auto some : std::views::chunk(names, 500)) {
    std::vector<SqlValue> parameters{table_id, source_id};
    std::ranges::copy(some, std::back_inserter(parameters));
    transaction.run(
        fmt::format("SELECT f.name, s.name FROM _elek_sources s JOIN _elek_files f ON f.source_id = s.id "
                    "JOIN _elek_batches b ON b.id = f.settled_id WHERE s.table_id = ? AND s.id <> ? AND "
                    "b.state = 'committed' AND f.name IN ({}) LIMIT 1",
                    placeholders(some.size())),
        parameters, [&](SqlRow row) { found = {row[0].text(), row[1].text()}; });
  }
  return found;
}

std::int64_t add_file(LedgerPort& transaction, SourceId source_id, const std::string& name) {
  return transaction.insert_numbered("_elek_files", {{"source_id", source_id}, {"name", name}});
}

void move_file(LedgerPort& transaction, std::int64_t file_id, const std::string& from, const std::string& to,
               const std::string& stamp) {
  transaction.execute("UPDATE _elek_files SET name = ?, stamp = ? WHERE id = ?", {to, stamp, file_id});
  const std::set<std::int64_t> versions = transaction.integers(versions_query(file_id));
  change_batches(transaction, versions, [&] {
    transaction.execute(
        "UPDATE _elek_batches SET place_name = coalesce(place_name, name), name = ?, revision = revision + 1 "
        "WHERE file_id = ?",
        {to, file_id});
  });
  transaction.execute("UPDATE _elek_incident_batches SET batch = ? WHERE batch = ?", {to, from});
}

bool has_file_under(LedgerPort& transaction, SourceId source_id, const std::string& folder) {
  return transaction.integer(
             "SELECT 1 FROM _elek_files WHERE source_id = ? AND substr(name, 1, length(?)) = ? LIMIT 1",
             {source_id, folder, folder}) != 0;
}

void settle_file(LedgerPort& transaction, const Batch& batch, const std::string& stamp) {
  transaction.update_numbered("_elek_files", batch.file_id,
                              {{"stamp", stamp}, {"settled_id", batch.id}, {"stopped_id", {}}});
}

void confirm_unchanged(LedgerPort& transaction, const FilePosition& position, const std::string& stamp) {
  if (position.stopped_id != 0) supersede_stopped(transaction, position.stopped_id);
  transaction.execute("UPDATE _elek_files SET stamp = ?, stopped_id = NULL WHERE id = ?",
                      {stamp, position.id});
}

}  // namespace elek::ledger
