#include "commands/answers/entry_keys.h"

#include <ranges>

#include "base/interrupt.h"
#include "judge/protect.h"

namespace elek {
namespace {

// Judges records of one batch many at a time.
class KeyReader {
 public:
  KeyReader(const Input& input, Doubts doubts) : input_(input), judge_(input, doubts) { clear(); }

  void add(const RecordCells& cells) {
    append_row(chunk_, static_cast<std::int64_t>(chunk_.rows()) + 1, cells);
  }
  std::vector<std::string> take(const ledger::Batch& batch, RecordKind kind) {
    chunk_.has_stored_rows = kind == RecordKind::stored;
    judge_.judge(chunk_, verdict_, {batch.name, batch.file_date});
    protect(input_, chunk_);
    std::vector<std::string> keys(chunk_.rows());
    for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = key_in(chunk_, row, layout_);
    clear();
    return keys;
  }

 private:
  void clear() {
    chunk_.reset(input_.labels.size());
    for (Cells& column : chunk_.columns) column.values.clear();
  }

  const Input& input_;
  const RowLayout layout_ = input_.layout();
  RowJudge judge_;
  Chunk chunk_;
  Verdict verdict_;
};

class EntrySearch {
 public:
  EntrySearch(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
              const SoughtKey& sought)
      : table_(table), sought_(sought) {
    for (ledger::Batch& batch : ledger::batches_of_table(transaction, table_id))
      batches_[batch.id] = std::move(batch);
  }

  void look_at(const ledger::Entry& entry) {
    if (batch_ == nullptr || batch_->id != entry.batch_id || entry.kind != kind_ ||
        waiting_.size() >= Chunk::rows_fitting(table_.input.labels.size()))
      turn_to(batches_.at(entry.batch_id), entry.kind);
    ledger::Entry as_sent = entry;
    if (entry.kind != RecordKind::stored) as_sent.fixed = {};
    add(as_sent);
    if (as_sent.fixed != entry.fixed) add(entry);
  }

  EntriesWithKey finish() {
    judge_waiting();
    return std::move(found_);
  }

 private:
  void turn_to(const ledger::Batch& batch, RecordKind kind) {
    judge_waiting();
    if (batch_ == nullptr || std::tie(batch.sender, batch.header, batch.doubts) !=
                                 std::tie(batch_->sender, batch_->header, batch_->doubts)) {
      const Input& input = table_.sender_or_first(batch.sender).input;
      records_.emplace(input, batch);
      reader_.emplace(input, batch.doubts);
    }
    batch_ = &batch;
    kind_ = kind;
  }

  void add(const ledger::Entry& entry) {
    const bool is_in_text = entry.kind == RecordKind::row && sought_.may_be_in(records_->raw_of(entry));
    if (const auto cells = records_->cells_of(entry)) {
      reader_->add(*cells);
      waiting_.emplace_back(entry.id, is_in_text && entry.fixed.empty());
    } else if (is_in_text) {
      found_.emplace(entry.id, "");
    }
  }

  void judge_waiting() {
    if (waiting_.empty()) return;
    stop_if_interrupted();
    for (const auto [entry, key] :
         std::views::zip(std::exchange(waiting_, {}), reader_->take(*batch_, kind_)))
      if (key.empty() ? entry.second : std::ranges::contains(sought_.readings, key))
        found_[entry.first] = key;
  }

  const TableSettings& table_;
  const SoughtKey& sought_;
  std::map<std::int64_t, ledger::Batch> batches_;
  const ledger::Batch* batch_ = nullptr;  // of those that wait, like their kind
  RecordKind kind_ = RecordKind::row;
  std::optional<KeptRecords> records_;
  std::optional<KeyReader> reader_;
  std::vector<std::pair<std::int64_t, bool>> waiting_;  // each id, and whether its text has the key
  EntriesWithKey found_;
};

}  // namespace

std::string key_of_entry(const Input& input, const ledger::Batch& batch, KeptRecords& records,
                         const ledger::Entry& entry) {
  const auto cells = input.contract.key.empty() || entry.raw.empty() ? std::nullopt : records.cells_of(entry);
  if (!cells) return "";
  KeyReader reader(input, batch.doubts);
  reader.add(*cells);
  return reader.take(batch, entry.kind)[0];
}

EntriesWithKey find_entries(LedgerPort& transaction, const TableSettings& table, std::int64_t table_id,
                            const SoughtKey& sought) {
  EntrySearch search(transaction, table, table_id, sought);
  ledger::scan_entries(transaction, table_id, [&](const ledger::Entry& entry) { search.look_at(entry); });
  return search.finish();
}

}  // namespace elek
