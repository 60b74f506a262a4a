#include "batch/gate/table_gate.h"

#include <fmt/format.h>

#include "batch/gate/fingerprint.h"
#include "ledger/publishing/changes.h"
#include "store/table_sql.h"

namespace elek {

TableGate::TableGate(Transaction& transaction, const Subject& subject, const RowLayout& layout,
                     bool is_exported)
    : state(ledger::read_subject(transaction, subject.target)),
      transaction_(transaction),
      target_(subject.target),
      layout_(layout),
      changed_(layout, subject.window, is_exported) {}

void TableGate::make_anew(Transaction& transaction, const std::string& target, const RowLayout& layout,
                          std::int64_t layout_id) {
  transaction.has_table(target) ? transaction.rebuild_table(target, layout)
                                : transaction.create_table(target, layout);
  if (layout_id != 0) ledger::write_subject(transaction, target, {.layout_id = layout_id});
  ledger::note_changes(transaction, target, WindowSet::everything());
}

void TableGate::blank_columns(Transaction& transaction, const std::string& target, const RowLayout& layout,
                              const std::set<std::string>& keys, std::span<const std::string> columns) {
  const TableShape shape = transaction.describe(target);
  std::string changes;
  for (const std::string& name : columns)
    if (const TableShape::Column* column = shape.find(name))
      changes += fmt::format("{}{} = NULL", changes.empty() ? "" : ", ", quote_name(column->name));
  if (changes.empty()) return;
  for (const std::string& key : keys)
    transaction.execute(fmt::format("UPDATE {} SET {} WHERE {}", transaction.dialect().table(target), changes,
                                    key_condition(transaction.dialect(), layout, key)));
}

void TableGate::erase_keys(Transaction& transaction, const std::string& target, const RowLayout& layout,
                           const std::set<std::string>& keys, std::span<const std::string> columns) {
  blank_columns(transaction, target, layout, keys, columns);
  if (columns.empty())
    for (const std::string& key : keys)
      transaction.execute(fmt::format("DELETE FROM {} WHERE {}", transaction.dialect().table(target),
                                      key_condition(transaction.dialect(), layout, key)));
  ledger::write_subject(transaction, target, {});
  ledger::note_changes(transaction, target, WindowSet::everything());
}

void TableGate::change(std::string_view key, const std::optional<StoredRow>& before,
                       const std::optional<StoredRow>& after) {
  if (before == after) return;
  const bool only_moves = before && after && before->packed == after->packed;
  if (before) {
    delta_ = {delta_.rows - 1, delta_.sum - row_hash(*before)};
    changed_.note(*before, only_moves);
  }
  if (!after) return removed_.push_back(key);
  delta_ = {delta_.rows + 1, delta_.sum + row_hash(*after)};
  changed_.note(*after, only_moves);
  (before ? replaced_ : appended_).push_back(*after);
}

void TableGate::write() {
  const auto key_of = [&](const StoredRow& row) { return layout_.prefix(row.packed, layout_.key().size()); };
  if (!removed_.empty()) rows_->remove(removed_);
  rows_->replace(replaced_);
  rows_->append(appended_);
  if (!appended_.empty()) finder_.filled(key_of(appended_.back()));
  if (const auto& written = appended_.empty() ? replaced_ : appended_; !written.empty()) {
    state.witness_key = key_of(written.back());
    state.witness_batch = written.back().batch;
    needs_a_witness_ = false;
  } else if (std::ranges::binary_search(removed_, state.witness_key)) {
    needs_a_witness_ = true;
  }
  removed_.clear();
  replaced_.clear();
  appended_.clear();
}

void TableGate::finish() {
  write();
  if (std::exchange(needs_a_witness_, false)) {
    state.witness_key.clear();
    scan_rows(transaction_, transaction_.dialect().table(target_) + " LIMIT 1", layout_,
              [&](const StoredRow& row, std::string_view key) {
                state.witness_key = key;
                state.witness_batch = row.batch;
              });
  }
  const ledger::Fingerprint delta = std::exchange(delta_, {});
  if (state.layout_id != 0)
    state.fingerprint = {state.fingerprint.rows + delta.rows, state.fingerprint.sum + delta.sum};
  ledger::write_subject(transaction_, target_, state);
  ledger::note_changes(transaction_, target_, changed_.windows, changed_.slices);
}

}  // namespace elek
