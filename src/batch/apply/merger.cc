#include "batch/apply/merger.h"

#include <fmt/format.h>

#include <numeric>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "batch/apply/block_merger.h"
#include "batch/apply/missing_keys.h"
#include "ledger/privacy/forgotten.h"
#include "merge/ranker.h"
#include "types/packing.h"

namespace elek {
namespace {

// Wraps a record in another, whose key is its line.
void put_off(const Record& record, bool first_of_key, RowSorter::Writer& writer) {
  char* start = writer.room(packed_overhead_max + record.size());
  char* key_end = pack_exact(start, record.header.line);
  const char* end = std::ranges::copy(record.bytes(), store(key_end, first_of_key)).out;
  writer.add({.row_size = static_cast<std::uint32_t>(end - start),
              .key_size = static_cast<std::uint32_t>(key_end - start)});
}

// Walks the staged rows in key order, and deals them out in blocks.
class Merger {
 public:
  Merger(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch, StagedBatch& staged,
         const Judgement& judgement, const MergeScope& scope, Session& session)
      : transaction_(transaction),
        table_(table),
        batch_(batch),
        staged_(staged),
        judgement_(judgement),
        scope_(scope),
        session_(session) {}

  Merged run() {
    if (rules_.needs_survey()) survey_unique_values();
    find_missing_keys();
    std::uint64_t done = 0;
    const auto good = static_cast<std::uint64_t>(judgement_.received - judgement_.quarantined -
                                                 judgement_.unverified - judgement_.forgotten);
    read_blocks([&](std::span<const Record> block) {
      merge_block(block);
      session_.observer.progress("writing", batch_.name, done += block.size(), good);
    });
    if (missing_) {
      missing_->finish();
      merged_.replaceable = missing_->stored();
    }
    if (contested_) merge_contested();
    blocks_.finish();
    recorder_.finish(merged_);
    quarantine_the_rest();
    Counts& counts = merged_.counts;
    counts.received = scope_.first_line == 0 ? judgement_.received + merged_.swept
                                             : std::reduce(counts.fates.begin(), counts.fates.end());
    counts.lost = judgement_.lost;
    merged_.reasons.add(judgement_.reasons);
    return std::move(merged_);
  }

 private:
  [[nodiscard]] bool sweeps() const {
    return !merged_.newer_snapshot && scope_.is_complete() &&
           (replace_ == Replace::table || (replace_ == Replace::file && batch_.version > 1));
  }

  [[nodiscard]] ledger::JournalStep journal_step() const {
    constexpr std::int64_t worth_asking = 500;
    ledger::JournalStep step{.swept = sweeps()};
    if (table_.settings.undo_for == 0) return step;
    step.fills = judgement_.received > worth_asking &&
                 transaction_.integer(fmt::format("SELECT 1 FROM {} LIMIT 1", target_)) == 0;
    if (step.swept && replace_ == Replace::file)
      step.earlier = ledger::last_committed(transaction_, batch_.table_id, batch_.file_id).id;
    if (step.swept && replace_ == Replace::table)
      if (const auto latest = ledger::latest_batches(transaction_, batch_.table_id); !latest.empty())
        step.earlier = std::ranges::max_element(latest, [](const auto& a, const auto& b) {
                         return compare_arrival(a, b) < 0;
                       })->id;
    return step;
  }

  [[nodiscard]] bool in_scope(const Record& record) const {
    return !record.header.key_only && record.header.line >= scope_.first_line &&
           record.header.line <= scope_.last_line;
  }

  [[nodiscard]] std::optional<std::string> newer_snapshot() const {
    std::optional<std::string> name;
    if (replace_ == Replace::table)
      for (const ledger::Batch& other : ledger::latest_batches(transaction_, batch_.table_id))
        if (compare_arrival(other, batch_) > 0) name = other.name;
    return name;
  }

  void survey_unique_values() {
    read_blocks([&](std::span<const Record> block) {
      records_.clear();
      std::ranges::copy_if(block, std::back_inserter(records_),
                           [&](const Record& record) { return in_scope(record); });
      rules_.survey(records_);
    });
    rules_.finish_survey();
    contested_.emplace(session_.resources.sixteenths(1), 1);
  }

  void sweep_by_tombstones(std::span<const std::string_view> absent) {
    std::vector<std::string_view> keys(absent.begin(), absent.end());
    scope_.sweep(transaction_, keys);
    std::vector<Record> tombstones;
    tombstones.reserve(keys.size());
    for (const std::string_view key : keys) {
      const auto size = static_cast<std::uint32_t>(key.size());
      tombstones.push_back({{.row_size = size, .key_size = size, .removal = true}, key.begin()});
    }
    merged_.swept += std::ssize(keys);
    blocks_.merge(tombstones, true);
  }

  void find_missing_keys() {
    if (scope_.sweep && scope_.is_complete())
      missing_.emplace(transaction_, target_, table_.layout, session_.resources, blocks_.block_bytes(),
                       [&](auto keys) { sweep_by_tombstones(keys); });
    if (!sweeps()) return;
    std::string rows = target_;
    if (replace_ == Replace::file)
      rows += table_.layout.keyless()
                  ? fmt::format(" WHERE _elek_file = {}", batch_.file_id)
                  : fmt::format(" WHERE _elek_batch IN ({})", ledger::versions_query(batch_.file_id));
    missing_.emplace(transaction_, rows, table_.layout, session_.resources, blocks_.block_bytes(),
                     [&](auto keys) { blocks_.remove(keys); });
  }

  // Rows that come back from quarantine are ranked after their equals. Where a file's versions add up,
  // each version's rows are the same rows again.
  [[nodiscard]] std::int64_t first_free_rank(std::int64_t file_id, std::int64_t hash) const {
    return transaction_.integer(
        fmt::format("SELECT max(_elek_rank) + 1 FROM {} WHERE _elek_file = ? AND _elek_hash = ?{}", target_,
                    replace_ == Replace::none ? fmt::format(" AND _elek_batch = {}", batch_.id) : ""),
        {file_id, hash});
  }

  // The neighbours of a block's first and last record are not known.
  static void mark_those_alone(std::span<Record> records) {
    bool differs_from_last = false;
    for (std::size_t index = 0; index + 1 < records.size(); ++index) {
      const bool differs_from_next = records[index].key() != records[index + 1].key();
      records[index].header.alone = std::exchange(differs_from_last, differs_from_next) && differs_from_next;
    }
  }

  void read_blocks(const std::function<void(std::span<const Record>)>& visit) {
    RowSorter::Reader reader = staged_.sorter().read(blocks_.block_bytes());
    // A snapshot's rows belong to the table, whatever its file is called. Without a file, they are the
    // batch's.
    const std::int64_t file_id = batch_.file_id == 0          ? -batch_.id
                                 : replace_ == Replace::table ? 0
                                                              : batch_.file_id;
    const bool asks_store = table_.layout.keyless() && !scope_.is_whole;
    Ranker ranker(file_id,
                  [&](std::int64_t hash) { return asks_store ? first_free_rank(file_id, hash) : 0; });

    // One thread merges the runs while the other writes.
    struct Block {
      Buffer bytes;
      std::vector<Record> records;
    };
    const std::size_t workers = asks_store ? 1 : std::min<std::size_t>(session_.resources.workers(), 2);
    std::vector<Block> blocks(slots_for(workers));
    const auto produce = [&](std::size_t slot) {
      Block& block = blocks[slot];
      if (!reader.read(block.bytes)) return false;
      if (table_.layout.keyless()) ranker.rank(block.bytes);
      block.records.clear();
      for_each_record(block.bytes.view(), [&](const Record& record) { block.records.push_back(record); });
      mark_those_alone(block.records);
      return true;
    };
    run_stages(workers, {produce, [](std::size_t, std::size_t) {},
                         [&](std::size_t slot) { visit(blocks[slot].records); }});
  }

  void merge_block(std::span<const Record> block) {
    records_.clear();
    bool starts_a_key = true;
    std::string_view last_key = last_key_;
    for (const Record& record : block) {
      if (missing_) missing_->present(record.key());
      if (!record.header.key_only && record.header.line > scope_.last_line) ++merged_.counts[Fate::halted];
      if (!in_scope(record)) {
        if (replace_ != Replace::none) recorder_.record_presence(record.key());
        continue;
      }
      if (!contested_ && !records_.empty()) {
        records_.push_back(record);
        last_key = record.key();
        continue;
      }
      const bool first = record.key() != std::exchange(last_key, record.key());
      last_key_contested_ = (last_key_contested_ && !first) || rules_.contested(record.header.line);
      if (last_key_contested_) {
        put_off(record, first, contested_->writer(0));
      } else {
        if (records_.empty()) starts_a_key = first;
        records_.push_back(record);
      }
    }
    last_key_ = std::string(last_key);
    blocks_.merge(records_, starts_a_key);
  }

  void merge_contested() {
    RowSorter::Reader reader = contested_->read();
    for (Buffer block; reader.read(block); stop_if_interrupted()) {
      for_each_record(block.view(), [&](const Record& wrapper) {
        records_.assign(1, Record::at(wrapper.key().end() + 1));
        blocks_.merge(records_, *wrapper.key().end() != 0);
      });
    }
  }

  void keep(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw, RecordKind kind) {
    quarantine_.add(line, fate, reasons, table_.input.protection.seal(raw), kind);
    if (scope_.on_kept) scope_.on_kept(line, fate);
  }

  void reject(const MergePlan::Rejection& row) {
    const std::int64_t line = row.record->header.line;
    keep(line, row.fate, to_json(row.reasons), staged_.raw_of(*row.record, spare_), RecordKind::row);
    merged_.reasons.add_row(row.reasons, batch_.name, line);
    merged_.first_rejected = std::min(line, merged_.first_rejected.value_or(line));
  }

  void quarantine_the_rest() {
    Counts& counts = merged_.counts;
    staged_.for_each_rejected([&](const StagedBatch::Rejected& row) {
      if (row.line < scope_.first_line) return;
      ++counts[row.line > scope_.last_line ? Fate::halted : row.fate];
      if (row.line > scope_.last_line) return;
      if (row.fate == Fate::stale) return void(counts.forgotten += row.is_forgotten ? 1 : 0);
      keep(row.line, row.fate, row.reasons, row.raw, row.kind);
    });
    if (counts.forgotten != 0) ledger::count_forgotten_rows(transaction_, table_.entry.id, counts.forgotten);
    invariant(quarantine_.finish() == counts.rejected() + counts[Fate::unverified],
              "every rejected row is in quarantine");
    if (scope_.rereads && scope_.is_complete() && counts.rejected() != 0)
      merged_.known_rejects = ledger::take_over_entries(transaction_, batch_);
  }

  Transaction& transaction_;
  const LoadedTable& table_;
  const ledger::Batch& batch_;
  StagedBatch& staged_;
  const Judgement& judgement_;
  const MergeScope& scope_;
  Session& session_;
  Replace replace_ = table_.settings.merge.replace;
  std::string target_ = transaction_.dialect().table(table_.settings.subject.target);
  Merged merged_{.newer_snapshot = newer_snapshot()};
  ledger::QuarantineWriter quarantine_{transaction_, batch_.id, !scope_.is_whole || scope_.first_line != 0};
  StoredRules rules_{transaction_, table_, session_.resources};
  MergeRecorder recorder_{transaction_, table_, batch_, scope_, journal_step(), session_.resources};
  BlockMerger blocks_{
      {transaction_, table_, batch_, scope_, rules_, recorder_, merged_,
       [this](const MergePlan::Rejection& row) { reject(row); }},
      {.id = batch_.id,
       .file_id = batch_.file_id,
       .arrival = batch_.arrival,
       .outdated = merged_.newer_snapshot.has_value(),
       .overwrite = scope_.overwrite,
       .some_come_later = judgement_.quarantined + judgement_.unverified != 0 || !scope_.is_complete(),
       .arrival_of = scope_.arrival_of,
       .repair_was_counted = scope_.repair_was_counted}};
  std::optional<RowSorter> contested_;  // by line
  std::optional<MissingKeys> missing_;
  std::vector<Record> records_;
  std::string spare_;
  std::string last_key_;  // of the row before
  bool last_key_contested_ = false;
};

}  // namespace

Merged merge_batch(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch,
                   StagedBatch& staged, const Judgement& judgement, const MergeScope& scope,
                   Session& session) {
  if (staged.numbers())
    ledger::note_numbers(transaction, batch.table_id, staged.numbers()->runs([&](std::int64_t line) {
      return scope.arrival_of ? scope.arrival_of(line) : batch.covers_until;
    }));
  return Merger(transaction, table, batch, staged, judgement, scope, session).run();
}

}  // namespace elek
