#include "ledger/moving/ledger_copy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/buffer.h"
#include "base/interrupt.h"
#include "base/quick_hash.h"
#include "ledger/format.h"
#include "ledger/schema.h"
#include "ledger/subjects.h"

namespace elek::ledger {
namespace {

// SQLite takes any kind of value in any column.
SqlValue as_declared(const SqlValue& cell, std::string_view type, Arena& bytes) {
  if (cell.is_null()) return {};
  if (type == "{blob}") return Blob{bytes.keep(cell.bytes())};
  if (type == "TEXT") return bytes.keep(cell.text());
  return type == "DOUBLE" ? SqlValue(cell.number()) : SqlValue(cell.integer());
}

std::uint64_t hash_of_cells(SqlRow row) {
  std::uint64_t hash = 0;
  for (const SqlValue& cell : row) {
    const std::string number = cell.bytes().empty() ? cell.text() : "";
    const std::string_view bytes = number.empty() ? cell.bytes() : number;
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash + cell.variant().index());
  }
  return hash;
}

// Hands out the rows in blocks, one after another in a list.
Fingerprint read_blocks(LedgerPort& transaction, const LedgerTable& table, std::size_t block_bytes,
                        const std::function<void(SqlRow)>& visit) {
  const auto columns = table.names_and_types();
  Fingerprint fingerprint;
  std::vector<SqlValue> values;
  Arena bytes;
  std::size_t size = 0;
  const auto hand_out = [&] {
    stop_if_interrupted();
    if (!values.empty()) visit(values);
    values.clear();
    bytes.clear();
    size = 0;
  };
  transaction.query(fmt::format("SELECT {} FROM {}", fmt::join(std::views::keys(columns), ", "), table.name),
                    {}, [&](SqlRow row) {
                      for (const auto [cell, column] : std::views::zip(row, columns))
                        size += values.emplace_back(as_declared(cell, column.second, bytes)).bytes().size() +
                                sizeof(SqlValue);
                      fingerprint = {fingerprint.rows + 1,
                                     fingerprint.sum + hash_of_cells(SqlRow(values).last(row.size()))};
                      if (size >= block_bytes) hand_out();
                    });
  hand_out();
  return fingerprint;
}

// So that the store gives none of them out again.
void use_up_ids(LedgerPort& transaction, std::string_view table) {
  constexpr std::int64_t at_once = 100'000;
  const std::int64_t last = transaction.integer(fmt::format("SELECT max(id) FROM {}", table));
  for (std::int64_t reached = 0, count = std::min<std::int64_t>(last, 1); count > 0;
       count = std::min(last - reached, at_once))
    reached = transaction.reserve_ids(table, static_cast<std::size_t>(count)).back();
}

}  // namespace

void copy_ledger(LedgerPort& from, LedgerPort& to, const Resources& resources,
                 const std::function<void(std::uint64_t, std::uint64_t)>& on_progress) {
  const std::size_t block_bytes = std::min(resources.sixteenths(1) / 2, 4 * mebibyte);
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const LedgerTable& table : declared_tables())
    total += static_cast<std::uint64_t>(from.integer(fmt::format("SELECT count(*) FROM {}", table.name)));
  create_empty(to);
  for (const LedgerTable& table : declared_tables()) {
    const auto columns = table.names_and_types();
    const std::vector names(std::views::keys(columns).begin(), std::views::keys(columns).end());
    const Fingerprint sent = read_blocks(from, table, block_bytes, [&](SqlRow values) {
      to.insert(table.name, names, values);
      on_progress(done += values.size() / names.size(), total);
    });
    if (read_blocks(to, table, block_bytes, [](SqlRow) {}) != sent)
      throw Error(ErrorKind::usage,
                  fmt::format("the new store gives {} back otherwise than it was written", table.name), {},
                  "move to another kind of store");
    if (columns[0].second == "{serial}") use_up_ids(to, table.name);
  }
}

}  // namespace elek::ledger
