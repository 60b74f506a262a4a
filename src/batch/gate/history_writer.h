// Keeps a table's history in step with its writes. Mostly a change comes last, and only closes the open
// version. Otherwise the key's past is folded again, and the versions that differ are written.
#pragma once

#include "batch/gate/table_gate.h"
#include "batch/table/loaded_table.h"
#include "ledger/past/past_reader.h"
#include "merge/history.h"

namespace elek {

// A packed version is the key, valid_from, the rest of the row, and valid_to.
RowLayout layout_of_history(const TableSettings& table);
// The version views the arena.
Version unpack_version(const RowLayout& table_layout, const StoredRow& stored, Arena& arena);

class HistoryWriter {
 public:
  HistoryWriter(ledger::KeyLog& log, const LoadedTable& table) : log_(log), table_(table) {}

  void begin(const Write& write);
  // What that write has done with a key.
  void note(std::string_view key, const std::optional<StoredRow>& before, std::span<const Event> events);
  void refold(std::string_view key) { states_.add({.is_unknown = true}, key); }
  void refold_all() { refolds_all_ = true; }
  // Once the table and the log have all that.
  void finish(TableReader& table_rows);

 private:
  struct State {
    RowPlace place;
    Micros arrival;
    bool has_row;
    bool is_unknown;
  };
  using Group = KeyGroups<State>::Group;

  void extend(std::span<const Group> groups, TableGate& gate, ledger::WantedKeys& refolded);
  void write_refolded(ledger::WantedKeys& keys, TableReader& table_rows, TableGate& gate);
  // `stored` are versions of the key as the history has them.
  void write_difference(std::string_view key, std::vector<StoredRow>& stored,
                        std::span<const Version> versions, TableGate& gate);

  ledger::KeyLog& log_;
  const LoadedTable& table_;
  RowLayout layout_ = layout_of_history(table_.settings);
  History history_{log_.fold, table_.settings.subject.window, table_.entry.history_from.value_or(0)};
  KeyGroups<State> states_{log_.resources.sixteenths(2)};
  bool refolds_all_ = false;
  bool is_late_ = false;  // the write at hand, among other senders' batches
  Arena bytes_;           // of the block at hand
};

}  // namespace elek
