#include "batch/gate/history_writer.h"

#include <fmt/format.h>

#include <ranges>

#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

StoredRow pack_version(std::string_view key, const Version& version, Arena& arena) {
  char* start = arena.allocate(version.row.packed.size() + (2 * packed_overhead_max));
  char* out = pack_exact(std::ranges::copy(key, start).out, version.from);
  out = std::ranges::copy(version.row.packed.substr(key.size()), out).out;
  return {{start, pack(out, version.to ? Value::exact(*version.to) : Value{}, Storage::exact)},
          version.row.batch,
          version.row.line};
}

}  // namespace

RowLayout layout_of_history(const TableSettings& table) {
  const std::size_t from = table.subject.columns.size();
  std::vector<std::size_t> key = table.input.contract.key;
  std::vector<std::size_t> last = table.input.ignored;
  key.push_back(from);
  last.push_back(from + 1);
  return {table.history->columns, key, last};
}

Version unpack_version(const RowLayout& table_layout, const StoredRow& stored, Arena& arena) {
  const std::string_view key = table_layout.prefix(stored.packed, table_layout.key().size());
  Value from;
  const std::string_view rest(unpack(key.end(), Storage::exact, from), stored.packed.end());
  const std::string_view joined = arena.keep(std::string(key).append(rest));
  const std::string_view row = table_layout.prefix(joined, table_layout.slots().size());
  Value to;
  unpack(row.end(), Storage::exact, to);
  return {{row, stored.batch, stored.line},
          from.integer(),
          to.is_null() ? std::nullopt : std::optional(to.integer())};
}

void HistoryWriter::begin(const Write& write) {
  is_late_ = write.policy.is_shared && write.kind == Write::Kind::load &&
             ledger::has_later_sender(log_.transaction, log_.batches[write.batch_id]);
  if (write.coverage == Write::Coverage::part) return;
  // Among senders, the table does not show which keys a file or a snapshot has had.
  if (write.policy.is_shared && write.coverage == Write::Coverage::swept)
    refolds_all_ = refolds_all_ || is_late_ || log_.batches[write.batch_id].is_mended();
  // A late snapshot speaks of every key, and a mended file takes back all that it had said.
  if (write.policy.replace == Replace::table) {
    refolds_all_ = refolds_all_ || write.coverage == Write::Coverage::whole;
    return;
  }
  if (const ledger::Batch& batch = log_.batches[write.batch_id]; batch.is_mended())
    scan_keys(log_.transaction,
              fmt::format("{} WHERE _elek_batch IN ({})",
                          log_.transaction.dialect().table(table_.settings.history->target),
                          ledger::versions_query(batch.file_id)),
              table_.layout, [&](std::string_view key) { refold(key); });
}

void HistoryWriter::note(std::string_view key, const std::optional<StoredRow>& before,
                         std::span<const Event> events) {
  if (refolds_all_ ||
      (events.size() == 1 && events[0].kind == Event::Kind::repeat && !events[0].outcome.writes))
    return;
  if (is_late_ || !history_.come_last(before, events)) return refold(key);
  for (const Event& event : events)
    if (event.outcome.writes)
      states_.add({event.place(), event.arrival, event.is_row(), false}, key,
                  event.is_row() ? event.row.packed.substr(key.size()) : "");
}

void HistoryWriter::write_difference(std::string_view key, std::vector<StoredRow>& stored,
                                     std::span<const Version> versions, TableGate& gate) {
  const auto key_of = [&](const StoredRow& row) { return layout_.prefix(row.packed, layout_.key().size()); };
  std::ranges::sort(stored, {}, &StoredRow::packed);
  auto old = stored.begin();
  for (const Version& version : versions) {
    const StoredRow row = pack_version(key, version, bytes_);
    for (; old != stored.end() && key_of(*old) < key_of(row); ++old) gate.change(key_of(*old), *old, {});
    gate.change(key_of(row),
                old != stored.end() && key_of(*old) == key_of(row) ? std::optional(*old++) : std::nullopt,
                row);
  }
  for (; old != stored.end(); ++old) gate.change(key_of(*old), *old, {});
}

void HistoryWriter::extend(std::span<const Group> groups, TableGate& gate, ledger::WantedKeys& refolded) {
  std::vector<std::string_view> keys(groups.size());
  std::ranges::transform(groups, keys.begin(), &Group::key);
  std::vector<std::vector<StoredRow>> last(keys.size());
  if (gate.state.fingerprint.rows != 0)
    gate.rows().lookup_starts(keys, true, [&](std::size_t index, const StoredRow& row) {
      last[index] = {{bytes_.keep(row.packed), row.batch, row.line}};
    });
  std::vector<Version> versions;
  for (const auto [group, stored] : std::views::zip(groups, last)) {
    versions.clear();
    if (!stored.empty()) versions.push_back(unpack_version(table_.layout, stored[0], bytes_));
    // It is not known which deletion has closed the last version, nor what came before that version.
    bool is_known = versions.empty() || !versions[0].to;
    const StoredRow first = versions.empty() ? StoredRow{} : versions[0].row;
    for (const auto& [state, row] : group.items) {
      is_known = is_known && !state.is_unknown;
      if (is_known)
        history_.add(versions, group.key, {state.has_row ? row : "", state.place.batch, state.place.line},
                     state.place.batch, state.arrival);
    }
    if (is_known && (stored.empty() || versions[0].row == first)) {
      write_difference(group.key, stored, versions, gate);
    } else {
      refolded.add(group.key);
    }
  }
  gate.write();
  bytes_.clear();
}

void HistoryWriter::write_refolded(ledger::WantedKeys& keys, TableReader& table_rows, TableGate& gate) {
  const bool is_empty = refolds_all_ && gate.state.fingerprint.rows == 0;
  std::vector<std::string_view> block;
  std::vector<std::vector<Version>> versions;
  const auto fold = [&](Past& past) {
    block.push_back(past.first.key);
    versions.push_back(history_.versions_of(past));
  };
  ledger::PastReader(log_, table_rows).read(keys, fold, [&] {
    std::vector<std::vector<StoredRow>> stored(block.size());
    if (!is_empty)
      gate.rows().lookup_starts(block, false, [&](std::size_t index, const StoredRow& row) {
        stored[index].push_back({bytes_.keep(row.packed), row.batch, row.line});
      });
    for (const auto [key, old, own] : std::views::zip(block, stored, versions))
      write_difference(key, old, own, gate);
    gate.write();
    block.clear();
    versions.clear();
    bytes_.clear();
  });
}

void HistoryWriter::finish(TableReader& table_rows) {
  if (states_.empty() && !refolds_all_) return;
  TableGate gate(log_.transaction, *table_.settings.history, layout_, true);
  ledger::WantedKeys refolded(log_);
  if (refolds_all_) {
    refolded.add_stored("true");
    refolded.add_logged();
  } else {
    states_.read(gate.rows().block_bytes(), [&](auto groups) { extend(groups, gate, refolded); });
  }
  if (!refolded.empty()) write_refolded(refolded, table_rows, gate);
  gate.finish();
}

}  // namespace elek
