#include "batch/apply/merge_recorder.h"
#include <ranges>

namespace elek {

MergeRecorder::MergeRecorder(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                             const MergeScope& scope, ledger::JournalStep step, const Resources& resources)
    : table_(table), batch_(batch), scope_(scope) {
  const Replace replace = table.settings.merge.replace;
  if (step.swept && replace == Replace::file && !table.layout.keyless() &&
      ledger::has_other_files(transaction, batch, std::numeric_limits<std::int64_t>::max()))
    mended_.emplace(transaction, table, batch, resources);
  if (table.settings.history) history_.emplace(transaction, table, resources);
  if (table.settings.undo_for == 0) return;
  step.table_id = table.entry.id;
  step.batch_id = batch.id;
  step.layout_id = table.entry.layout_id;
  step.is_whole = scope.is_complete() && replace != Replace::none;
  step.is_retry = scope.is_retry;
  step.overwrites = scope.overwrite;
  step.is_first = !scope.is_retry && scope.first_line == 0;
  step.logged_at = now();
  journal_.emplace(transaction, step);
}

bool MergeRecorder::is_replaceable(const Planner::Block& block, const StoredRow& stored) const {
  return table_.settings.merge.replace == Replace::table ||
         block.origins.at(stored.batch).file_id == batch_.file_id;
}

void MergeRecorder::log_key(std::span<const Record> records, std::span<const Fate> fates,
                            const std::optional<StoredRow>& before, std::string_view after) {
  const std::string_view key = records[0].key();
  const auto content_of = [&](std::string_view row) {
    return row == after ? JournalEntry::Content() : row.substr(key.size());
  };
  entry_.key = key;
  entry_.before = before.transform([](const StoredRow& row) { return RowPlace{row.batch, row.line}; });
  entry_.before_content = before ? content_of(before->packed) : std::nullopt;
  entry_.lines.clear();
  for (const auto [record, fate] : std::views::zip(records, fates)) {
    const Record::Header& header = record.header;
    const bool repaired =
        header.repaired && !(scope_.repair_was_counted && scope_.repair_was_counted(header.line));
    entry_.lines.push_back({header.line, arrival_of(header.line) - batch_.arrival, content_of(record.row()),
                            repaired, header.removal, fate == Fate::quarantined});
  }
  journal_->add(entry_);
}

void MergeRecorder::record(const Planner::Block& block, const MergePlan& plan) {
  for (std::size_t index = 0; history_ && index < block.records.size(); ++index) {
    const Record& record = block.records[index];
    if (plan.fates[index] == Fate::quarantined) history_->note_presence(record.key());
    if (plan.fates[index] == Fate::conflict || plan.fates[index] == Fate::quarantined) continue;
    history_->see({batch_.id, record.header.line, table_.instant(arrival_of(record.header.line)),
                   record.header.removal},
                  record.key(), record.row());
  }
  if (!journal_) return;
  std::span<const Change> changes = plan.changes;
  std::size_t start = 0;
  for (const Planner::Key& key : block.keys) {
    const auto records = block.records.subspan(start, key.end - start);
    const auto fates = std::span(plan.fates).subspan(std::exchange(start, key.end), records.size());
    std::string_view after = key.stored ? key.stored->packed : "";
    if (!changes.empty() && changes[0].key.data() == records.back().key().data()) {
      after = changes[0].after.packed;
      changes = changes.subspan(1);
    }
    const bool is_own = key.stored && journal_->step.swept && is_replaceable(block, *key.stored);
    // Its version may have fallen below that of another file's row.
    if (is_own && mended_ && table_.settings.merge.version && after != key.stored->packed)
      mended_->reconsider(records[0].key());
    const bool goes_without_saying = journal_->step.fills ? fates[0] == Fate::loaded
                                                          : is_own && fates[0] == Fate::duplicate &&
                                                                key.stored->packed == records[0].row();
    if (!goes_without_saying || !records[0].header.alone) log_key(records, fates, key.stored, after);
  }
}

void MergeRecorder::record_presence(std::string_view key) {
  if (journal_) journal_->add({key, JournalEntry::Kind::present});
  if (history_) history_->note_presence(key);
}

void MergeRecorder::record_absence(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (journal_)
      journal_->add(change, change.op == Change::Op::remove ? JournalEntry::Kind::merged
                                                            : JournalEntry::Kind::inherited);
    if (mended_) mended_->reconsider(change.key);
  }
}

void MergeRecorder::finish(Merged& merged) {
  if (journal_) journal_->flush();
  if (mended_) mended_->restore(journal_ ? &*journal_ : nullptr, merged);
  if (history_) history_->finish_merge(batch_, scope_);
}

}  // namespace elek
