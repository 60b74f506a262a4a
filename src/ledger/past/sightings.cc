#include "ledger/past/sightings.h"

#include <fmt/format.h>

#include <ranges>

#include "ledger/batches.h"

namespace elek::ledger {
namespace {

void for_some_keys(std::span<const std::string_view> keys, const auto& use) {
  for (const auto some : std::views::chunk(keys, 5000)) {
    std::vector<SqlValue> parameters;
    for (const std::string_view key : some) parameters.emplace_back(Blob{key});
    use(fmt::format("row_key IN ({})", placeholders(some.size())), parameters);
  }
}

}  // namespace

SightingLog::SightingLog(LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
                         std::int64_t layout_id)
    : transaction_(transaction),
      table_id_(table_id),
      layout_id_(layout_id),
      layouts_(read_layouts(transaction, table_id, layout)) {}

bool SightingLog::empty() const {
  return transaction_.integer("SELECT 1 FROM _elek_sightings WHERE table_id = ? LIMIT 1", {table_id_}) == 0;
}

void SightingLog::read(const std::string& condition, SqlRow parameters, const Visit& visit) {
  Arena arena;
  Buffer content;
  std::size_t count = 0;
  transaction_.run(
      "SELECT batch_id, line, arrived, is_deletion, row_key, layout_id, content FROM _elek_sightings WHERE " +
          condition,
      parameters, [&](SqlRow row) {
        const Sighting sighting{row[0].integer(), row[1].integer(), row[2].integer(), row[3].integer() != 0};
        const std::string_view key = row[4].bytes();
        if (++count % 16 == 0) arena.clear();
        content.clear();
        content.append(row[6].bytes());
        visit(sighting, key,
              sighting.is_deletion
                  ? arena.keep(key)
                  : layouts_.at(row[5].integer()).converter.convert(key, content.view(), arena));
      });
}

void SightingLog::read_all(const Visit& visit) { read(fmt::format("table_id = {}", table_id_), {}, visit); }

void SightingLog::read_keys(std::span<const std::string_view> keys, const Visit& visit) {
  for_some_keys(keys, [&](const std::string& condition, SqlRow parameters) {
    read(fmt::format("table_id = {} AND {}", table_id_, condition), parameters, visit);
  });
}

void SightingLog::read_file(std::int64_t file_id, const Visit& visit) {
  read(fmt::format("batch_id IN ({})", versions_query(file_id)), {}, visit);
}

void SightingLog::read_batch(std::int64_t batch_id, const Visit& visit) {
  read(fmt::format("batch_id = {}", batch_id), {}, visit);
}

void SightingLog::add(const Sighting& sighting, std::string_view key, std::string_view row) {
  row = added_bytes_.keep(row);
  added_.insert(added_.end(),
                {table_id_, Blob{row.substr(0, key.size())}, sighting.batch, sighting.line, sighting.arrived,
                 layout_id_, sighting.is_deletion, Blob{row.substr(key.size())}});
}

void SightingLog::flush() {
  constexpr std::array<std::string_view, 8> columns{"table_id", "row_key",   "batch_id",    "line",
                                                    "arrived",  "layout_id", "is_deletion", "content"};
  if (!added_.empty()) transaction_.insert("_elek_sightings", columns, added_);
  added_.clear();
  added_bytes_.clear();
}

void SightingLog::remove_keys(std::span<const std::string_view> keys) {
  for_some_keys(keys, [&](const std::string& condition, SqlRow parameters) {
    transaction_.run(
        fmt::format("DELETE FROM _elek_sightings WHERE table_id = {} AND {}", table_id_, condition),
        parameters, {});
  });
}

void SightingLog::remove_all() {
  transaction_.execute("DELETE FROM _elek_sightings WHERE table_id = ?", {table_id_});
}

void SightingLog::remove_rejected(std::int64_t batch_id) {
  transaction_.execute(
      "DELETE FROM _elek_sightings WHERE batch_id = ? AND line IN (SELECT line FROM _elek_quarantine WHERE "
      "batch_id = ? AND state <> 'replayed')",
      {batch_id, batch_id});
}

}  // namespace elek::ledger
