#include "batch/privacy/row_eraser.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/gate/fingerprint.h"
#include "ledger/publishing/changes.h"
#include "store/table_sql.h"

namespace elek {

RowEraser::RowEraser(Transaction& transaction, const LoadedTable& table, StoredCells cells,
                     std::vector<std::string> blanked, const Resources& resources)
    : transaction_(transaction),
      table_(table),
      cells_(std::move(cells)),
      blanked_(std::move(blanked)),
      resources_(resources) {
  ledger::verify_current(transaction, table.entry);
  if (!ledger::definition_of(transaction, history_).starts_with("history") ||
      !transaction.has_table(history_))
    history_.clear();
}

bool RowEraser::matches(std::string_view row) { return static_cast<bool>(tester_->duty_for(cells_.of(row))); }

void RowEraser::note_row(std::set<std::string>& noted, std::string_view key, std::string_view row) {
  constexpr std::size_t keys_max = 100'000;
  noted.emplace(key);
  found_rows.emplace(row);
  if (noted.size() > keys_max)
    throw Error(ErrorKind::usage,
                fmt::format("more than {} rows of {} have this value, so nothing was erased",
                            grouped(keys_max), target_),
                {}, "forget is for the rows of one person; narrow it with another --where");
}

void RowEraser::find(const ForgottenValues& sought, const std::set<std::string>& rejected) {
  tester_.emplace(sought);
  ledger::Fingerprint counted;
  scan_rows(transaction_, transaction_.dialect().table(target_), table_.layout,
            [&](const StoredRow& row, std::string_view key) {
              counted = {counted.rows + 1, counted.sum + row_hash(row)};
              if (!matches(row.packed)) return;
              note_row(keys, key, row.packed);
              stored_[std::string(key)] = {std::string(row.packed), row.batch, row.line};
            });
  is_changed_by_hand_ = counted != ledger::read_subject(transaction_, target_).fingerprint;
  find_in_the_past(rejected);
}

void RowEraser::find_in_the_past(std::set<std::string> rejected) {
  std::set<std::string> once;
  Arena bytes;
  const RowConverter only_key({}, table_.layout);
  const auto look_at = [&](std::string_view key, std::string_view row) {
    if (keys.contains(std::string(key))) {
      found_rows.emplace(row);
    } else if (matches(row)) {
      note_row(once, key, row);
    } else if (rejected.contains(std::string(key)) && row != only_key.convert(key, "", bytes)) {
      rejected.erase(std::string(key));  // someone else has had the key
    }
  };
  ledger::KeyLog(transaction_, table_.logged(), resources_, 0).scan_rows(look_at);
  // These two may have a row that was deleted by hand, of which the key log knows nothing.
  if (table_.settings.history)
    scan_rows(transaction_, transaction_.dialect().table(history_), table_.layout,
              [&](const StoredRow& row, std::string_view key) { look_at(key, row.packed); });
  if (const std::string witness = ledger::read_subject(transaction_, target_).witness_key; !witness.empty())
    look_at(witness, only_key.convert(witness, "", bytes));

  std::set<std::string> unsure = once;
  std::ranges::set_difference(rejected, keys, std::inserter(unsure, unsure.end()));
  std::vector<std::string_view> sought;
  sought.reserve(unsure.size());
  for (const std::string& key : unsure) sought.push_back(bytes.keep(key));
  transaction_.read_rows(target_, table_.layout)->lookup(sought, [&](std::size_t index, const StoredRow&) {
    const std::string key(sought[index]);
    unsure.erase(key);
    if (once.contains(key)) living_keys.insert(key);
  });
  keys.merge(unsure);
}

std::int64_t RowEraser::count_versions() {
  if (history_.empty()) return 0;
  std::int64_t count = 0;
  const std::string relation = transaction_.dialect().table(history_);
  if (table_.settings.history) {
    scan_rows(transaction_, relation, table_.layout, [&](const StoredRow& row, std::string_view key) {
      const std::string own(key);
      count += keys.contains(own) || (living_keys.contains(own) && matches(row.packed)) ? 1 : 0;
    });
  } else {
    scan_keys(transaction_, relation, table_.layout, [&](std::string_view key) {
      count += keys.contains(std::string(key)) || living_keys.contains(std::string(key)) ? 1 : 0;
    });
  }
  return count;
}

void RowEraser::erase() {
  // Models and exports may still have rows that someone has deleted by hand.
  if (is_changed_by_hand_) ledger::note_changes(transaction_, target_, WindowSet::everything());
  if (keys.empty() && living_keys.empty()) return;
  rows = std::ssize(stored_);
  versions = count_versions();
  {
    Gate gate(transaction_, table_, resources_);
    erase_stored_rows(gate);
    erase_the_past(gate);
    gate.finish();
  }
  std::vector<std::string> left = blanked_;
  for (const RowLayout::Slot& slot : table_.layout.slots()) std::erase(left, to_lower(slot.column.name));
  TableGate::blank_columns(transaction_, target_, table_.layout, keys, left);
  // The columns of a history that is no longer kept may be others by now, so no version of a key can be told
  // apart.
  if (history_.empty() || table_.settings.history) return;
  for (const auto* each : {&keys, &living_keys})
    TableGate::erase_keys(transaction_, history_, table_.layout, *each, blanked_);
  ledger::define(transaction_, history_, "history that is no longer kept");
}

void RowEraser::erase_stored_rows(Gate& gate) {
  std::vector<Column> columns;
  for (const RowLayout::Slot& slot : table_.layout.slots()) columns.push_back(slot.column);
  Arena bytes;
  for (const auto& [key, place] : stored_) {
    const StoredRow before{bytes.keep(place.row), place.batch, place.line};
    gate.pass_unlogged(bytes.keep(key), before,
                       blanked_.empty()
                           ? std::nullopt
                           : std::optional(StoredRow{bytes.keep(with_nulls(before.packed, columns, blanked_)),
                                                     place.batch, place.line}));
  }
  gate.write_block();
}

// The history of a key that stays then has a gap, or nulls, for as long as it had the values.
void RowEraser::erase_the_past(Gate& gate) {
  const auto is_theirs = [&](std::string_view key) { return keys.contains(std::string(key)); };
  if (blanked_.empty()) {
    logged = gate.log.erase_keys(is_theirs);
    if (is_theirs(gate.rows_gate.state.witness_key)) gate.rows_gate.state.witness_key.clear();
  }
  if (!blanked_.empty() || !living_keys.empty())
    logged += gate.log.erase_rows(
        [&](std::string_view key, std::string_view row) { return is_theirs(key) || matches(row); }, blanked_);
  for (const auto* each : {&keys, &living_keys})
    for (const std::string& key : *each) gate.touch(key);
}

}  // namespace elek
