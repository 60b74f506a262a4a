#include "batch/merging/merger.h"

#include <fmt/format.h>

#include <numeric>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "batch/merging/block_merger.h"
#include "batch/merging/missing_keys.h"
#include "batch/merging/record_replacer.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/quarantine/succession.h"
#include "merge/ranker.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

// Wraps a record in another, whose key is its line.
void put_off(const Record& record, RowSorter::Writer& writer) {
  char* start = writer.room(packed_overhead_max + record.size());
  char* key_end = pack_exact(start, record.header.line);
  // The copy of the header says whether the record is alone.
  const char* end = std::ranges::copy(record.row(), store(key_end, record.header)).out;
  writer.add({.row_size = static_cast<std::uint32_t>(end - start),
              .key_size = static_cast<std::uint32_t>(key_end - start)});
}

// Walks the staged rows in key order, and deals them out in blocks.
class Merger {
 public:
  Merger(Gate& gate, IncomingBatch& batch, StagedBatch& staged, const Judgement& judgement,
         const MergeScope& scope, Session& session)
      : gate_(gate),
        incoming_(batch),
        staged_(staged),
        judgement_(judgement),
        scope_(scope),
        session_(session) {}

  Merged run() {
    if (!write_.into_empty_table)
      for (const std::size_t slot : scope_.measured) merged_.changes[slot];
    if (rules_.needs_survey()) survey_unique_values();
    if (table_.settings.replaces_records()) replace_records();
    if (write_.coverage != Write::Coverage::part || (table_.layout.keyless() && scope_.is_complete()))
      landmarks_.emplace(transaction_, table_, replaced_, judgement_);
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
    if (batch_.extras.mended_batch != 0 && scope_.is_complete()) delete_cut_row();
    blocks_.finish();
    if (landmarks_) merged_.landmarks = landmarks_->finish(staged_);
    if (replace_ == Replace::table && replaced_.id != 0) {
      const Counts& changes = merged_.counts;
      if (changes[Fate::loaded] + changes[Fate::updated] + changes[Fate::stale] + changes.deleted != 0 ||
          (merged_.newer_snapshot &&
           changes[Fate::duplicate] < replaced_.counts.received - replaced_.counts.rejected()))
        (merged_.newer_snapshot ? merged_.lost_to : merged_.won_over).insert(replaced_.id);
    }
    quarantine_the_rest();
    Counts& counts = merged_.counts;
    counts.received = scope_.first_line == 0 ? judgement_.received + merged_.swept
                                             : std::reduce(counts.fates.begin(), counts.fates.end());
    counts.lost = judgement_.lost;
    merged_.reasons.add(judgement_.reasons);
    return std::move(merged_);
  }

 private:
  const Write& begin_write() {
    Write write{.batch_id = batch_.id};
    if (scope_.first_line != 0) write.kind = Write::Kind::resumption;
    if (scope_.is_retry())
      write.kind = scope_.rows == MergeScope::Rows::overwriting ? Write::Kind::overwrite : Write::Kind::retry;
    if (scope_.is_complete() && replace_ != Replace::none)
      write.coverage = !merged_.newer_snapshot && (replace_ == Replace::table || batch_.version > 1)
                           ? Write::Coverage::swept
                           : Write::Coverage::whole;
    write.into_empty_table = write.kind == Write::Kind::load && judgement_.received != 0 && gate_.is_empty();
    gate_.log.batches.assume(batch_);
    return gate_.begin(write);
  }

  [[nodiscard]] bool in_scope(const Record& record) const {
    return !record.header.key_only && record.header.line >= scope_.first_line &&
           record.header.line <= scope_.last_line;
  }

  [[nodiscard]] ledger::Batch replaced_batch() const {
    return replace_ == Replace::table || batch_.version > 1
               ? ledger::newest_whole(transaction_, batch_, replace_)
               : ledger::Batch();
  }

  [[nodiscard]] std::optional<std::string> newer_snapshot() const {
    return replace_ == Replace::table && replaced_.id != 0 && compare_arrival(replaced_, batch_) > 0
               ? std::optional(replaced_.name)
               : std::nullopt;
  }

  void replace_records() {
    replacer_ = RecordReplacer::make(gate_, write_, scope_, staged_);
    if (!replacer_) return;
    read_blocks([&](std::span<const Record> block) {
      for (const Record& record : block)
        if (record.header.line >= scope_.first_line && record.header.line <= scope_.last_line)
          replacer_->add(record);
    });
    replacer_->settle([&](std::span<const Record> tombstones) {
      merged_.swept += std::ssize(tombstones);
      blocks_.merge(tombstones);
    });
  }

  // It is still there only if the whole row has another key, or is rejected.
  void delete_cut_row() {
    const ledger::Batch& cut = gate_.log.batches[batch_.extras.mended_batch];
    Arena bytes;
    std::vector<std::string_view> keys;
    scan_keys(
        transaction_,
        fmt::format("{} WHERE _elek_batch = {} AND _elek_line = {}", target_, cut.id, cut.extras.last_line),
        table_.layout, [&](std::string_view key) { keys.push_back(bytes.keep(key)); });
    merged_.deletes_a_cut_row = !keys.empty();
    delete_by_tombstones(keys);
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
    incoming_.pick_deleted(transaction_, keys);
    delete_by_tombstones(keys);
  }

  void delete_by_tombstones(std::span<const std::string_view> keys) {
    std::vector<Record> tombstones;
    tombstones.reserve(keys.size());
    for (const std::string_view key : keys) {
      const auto size = static_cast<std::uint32_t>(key.size());
      tombstones.push_back({{.row_size = size, .key_size = size, .removal = true}, key.begin()});
    }
    merged_.swept += std::ssize(keys);
    blocks_.merge(tombstones);
  }

  void find_missing_keys() {
    if (incoming_.deletes_absent_keys() && scope_.is_complete())
      missing_.emplace(transaction_, table_.own_rows(transaction_.dialect()), table_.layout,
                       session_.resources, gate_.rows().block_bytes(),
                       [&](auto keys) { sweep_by_tombstones(keys); });
    if (write_.coverage != Write::Coverage::swept) return;
    std::string rows = table_.own_rows(transaction_.dialect());
    if (replace_ == Replace::file)
      rows = table_.layout.keyless() ? fmt::format("{} WHERE _elek_file = {}", target_, batch_.file_id)
                                     : fmt::format("{} WHERE _elek_batch IN ({})", target_,
                                                   ledger::versions_query(batch_.file_id));
    missing_.emplace(transaction_, rows, table_.layout, session_.resources, gate_.rows().block_bytes(),
                     [&](auto keys) {
                       for (const std::string_view key : keys) landmarks_->note_deleted(key);
                       blocks_.remove(keys);
                     });
  }

  // Rows that come back from quarantine are ranked after their equals. Where a file's versions add up,
  // each version's rows are the same rows again.
  [[nodiscard]] std::int64_t first_free_rank(std::int64_t file_id, std::int64_t hash) const {
    return transaction_.integer(
        fmt::format("SELECT max(_elek_rank) + 1 FROM {} WHERE _elek_file = ? AND _elek_hash = ?{}", target_,
                    replace_ == Replace::none ? fmt::format(" AND _elek_batch = {}", batch_.id) : ""),
        {file_id, hash});
  }

  static void mark_those_alone(std::span<Record> records, bool& differs_from_last,
                               std::string_view next_key) {
    for (std::size_t index = 0; index < records.size(); ++index) {
      const bool differs_from_next =
          records[index].key() != (index + 1 < records.size() ? records[index + 1].key() : next_key);
      records[index].header.followed =
          !differs_from_next && (index + 1 == records.size() || !records[index + 1].header.key_only);
      records[index].header.alone = std::exchange(differs_from_last, differs_from_next) && differs_from_next;
    }
  }

  void read_blocks(const std::function<void(std::span<const Record>)>& visit) {
    RowSorter::Reader reader = staged_.sorter().read(gate_.rows().block_bytes());
    const std::int64_t file_id = table_.entry.owner_of_rows(batch_, replace_);
    const bool asks_store = table_.layout.keyless() && scope_.rows != MergeScope::Rows::sent;
    Ranker ranker(file_id,
                  [&](std::int64_t hash) { return asks_store ? first_free_rank(file_id, hash) : 0; });

    // One thread merges the runs while the other writes.
    struct Block {
      Buffer bytes;
      std::vector<Record> records;
    };
    const std::size_t workers = asks_store ? 1 : std::min<std::size_t>(session_.resources.workers(), 2);
    std::vector<Block> blocks(slots_for(workers));
    bool starts_a_key = true;
    const auto produce = [&](std::size_t slot) {
      Block& block = blocks[slot];
      if (!reader.read(block.bytes)) return false;
      if (table_.layout.keyless()) ranker.rank(block.bytes);
      block.records.clear();
      for_each_record(block.bytes.view(), [&](const Record& record) { block.records.push_back(record); });
      mark_those_alone(block.records, starts_a_key, reader.next_key());
      return true;
    };
    run_stages(workers, {produce, [](std::size_t, std::size_t) {},
                         [&](std::size_t slot) { visit(blocks[slot].records); }});
  }

  void merge_block(std::span<const Record> block) {
    records_.clear();
    for (const Record& record : block) {
      if (record.header.key_only && record.header.removal) continue;
      if (landmarks_) landmarks_->see(record);
      if (missing_) missing_->present(record.key());
      if (!record.header.key_only && record.header.line > scope_.last_line) ++merged_.counts[Fate::halted];
      if (!in_scope(record)) {
        const bool is_rejected =
            record.header.line >= scope_.first_line && record.header.line <= scope_.last_line;
        if (write_.coverage != Write::Coverage::part || (is_rejected && !scope_.is_retry()))
          blocks_.pass_over(record);
      } else if (replacer_ && replacer_->is_outdated(record.header.line)) {
        ++merged_.counts[Fate::stale];
      } else if (contested_ && (rules_.contested(record.header.line) || record.key() == contested_key_)) {
        contested_key_ = record.key();
        put_off(record, contested_->writer(0));
      } else {
        records_.push_back(record);
      }
    }
    blocks_.merge(records_);
  }

  void merge_contested() {
    RowSorter::Reader reader = contested_->read();
    for (Buffer block; reader.read(block); stop_if_interrupted()) {
      for_each_record(block.view(), [&](const Record& wrapper) {
        records_.assign(1, Record::at(wrapper.key().end()));
        blocks_.merge(records_);
      });
    }
  }

  void keep(std::int64_t line, Fate fate, std::string_view reasons, std::string_view raw, RecordKind kind) {
    quarantine_.add(line, fate, reasons, table_.input.protection.seal(raw), kind);
    incoming_.note_quarantined(line, fate);
  }

  void reject(const Record& record, Fate fate, const std::vector<Reason>& reasons) {
    const std::int64_t line = record.header.line;
    keep(line, fate, to_json(reasons), staged_.raw_of(record, spare_), RecordKind::row);
    merged_.reasons.add_row(reasons, batch_.name, line);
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
    if (counts.forgotten != 0 && batch_.extras.reloaded_batch == 0)
      ledger::count_forgotten_rows(transaction_, table_.entry.id, counts.forgotten);
    if (!judgement_.learnt_keys.empty())
      table_.erasures = ledger::add_learnt_keys(transaction_, table_.entry.id, judgement_.learnt_keys);
    invariant(quarantine_.finish() == counts.rejected() + counts[Fate::unverified],
              "every rejected row is in quarantine");
    if (incoming_.repeats_rejects() && scope_.is_complete() && counts.rejected() != 0)
      merged_.known_rejects = ledger::take_over_entries(transaction_, batch_);
  }

  Gate& gate_;
  Transaction& transaction_ = gate_.transaction;
  const LoadedTable& table_ = gate_.table;
  IncomingBatch& incoming_;
  const ledger::Batch& batch_ = incoming_.entry;
  StagedBatch& staged_;
  const Judgement& judgement_;
  const MergeScope& scope_;
  Session& session_;
  Replace replace_ = table_.settings.merge.replace;
  std::string target_ = transaction_.dialect().table(table_.settings.subject.target);
  const ledger::Batch replaced_ = replaced_batch();
  Merged merged_{.newer_snapshot = newer_snapshot(), .wiped = scope_.wiped};
  ledger::QuarantineWriter quarantine_{transaction_, batch_.id,
                                       scope_.rows != MergeScope::Rows::sent || scope_.first_line != 0};
  StoredRules rules_{transaction_, table_, session_.resources};
  const Write& write_ = begin_write();
  BlockMerger blocks_{gate_, write_, incoming_, rules_, merged_, std::bind_front(&Merger::reject, this)};
  std::optional<RowSorter> contested_;  // by line
  std::optional<MissingKeys> missing_;
  std::optional<LandmarkFinder> landmarks_;
  std::unique_ptr<RecordReplacer> replacer_;
  std::vector<Record> records_;
  std::string spare_;
  std::string contested_key_;  // whose later lines must wait too
};

}  // namespace

Merged merge_batch(Gate& gate, IncomingBatch& batch, StagedBatch& staged, const Judgement& judgement,
                   const MergeScope& scope, Session& session) {
  if (staged.numbers())
    ledger::note_numbers(
        gate.transaction, batch.entry.table_id, staged.numbers()->runs([&](std::int64_t line) {
          return batch.entry.kind == BatchKind::file ? batch.entry.covers_until : batch.arrival_of(line);
        }));
  return Merger(gate, batch, staged, judgement, scope, session).run();
}

}  // namespace elek
