#include "load/merger.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "load/ranker.h"
#include "schema/packing.h"

namespace elek {
namespace {

// Wraps a record in another, whose key is its line.
void put_off(const Record& record, bool first_of_key, Spool::Writer& writer) {
  char* start = writer.room(packed_overhead_max + record.size());
  char* key_end = pack_exact(start, record.header.line);
  const char* end = std::ranges::copy(record.bytes(), store(key_end, first_of_key)).out;
  writer.add({.row_size = static_cast<std::uint32_t>(end - start),
              .key_size = static_cast<std::uint32_t>(key_end - start)});
}

}  // namespace

std::strong_ordering compare_arrival(const ledger::Batch& a, const ledger::Batch& b) {
  const std::strong_ordering files = compare_arrival(a.file_date, a.name, b.file_date, b.name);
  return files != 0 ? files : a.version <=> b.version;
}

Merger::Merger(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch, Intake& intake,
               ledger::QuarantineWriter& quarantine, Session& session, MergeScope scope)
    : transaction_(transaction),
      table_(table),
      batch_(batch),
      intake_(intake),
      quarantine_(quarantine),
      session_(session),
      scope_(std::move(scope)),
      policy_(table.settings.merge),
      window_(table.settings.subject.window),
      comparer_(table.layout, table.entry.column_generations, policy_.version),
      rows_(transaction.rows_of(table.settings.subject.target, table.layout)),
      rules_(transaction, table, session.resources) {
  touched_lately_.fill(1);
  if (window_) {
    window_slot_ = table.layout.slot_of(window_->column);
    closed_before_ = window_->closed_before(batch.arrival);
  }
  if (policy_.replace == Replace::file && !table.layout.keyless())
    claims_.emplace(transaction, table.layout, batch);
  if (policy_.replace != Replace::table) return;
  for (const ledger::Batch& other : ledger::latest_batches(transaction, batch.table_id))
    if (compare_arrival(other, batch) > 0) merged_.newer_snapshot = other.name;
}

void Merger::find_absentees() {
  std::string rows = transaction_.dialect().table(table_.settings.subject.target);
  if (policy_.replace == Replace::none || merged_.newer_snapshot || !scope_.is_whole_file ||
      scope_.last_line != MergeScope::no_end)
    return;
  if (policy_.replace == Replace::file) {
    if (batch_.version == 1) return;
    rows += table_.layout.keyless()
                ? fmt::format(" WHERE _elek_file = {}", batch_.file_id)
                : fmt::format(" WHERE _elek_batch IN (SELECT id FROM _elek_batches WHERE file_id = {})",
                              batch_.file_id);
  }
  absentees_.emplace(transaction_, rows, table_.layout, session_.resources, rows_->block_bytes(),
                     [&](auto keys) { remove(keys); });
}

bool Merger::in_scope(const Record& record) const {
  return !record.header.key_only && record.header.line >= scope_.first_line &&
         record.header.line <= scope_.last_line;
}

// Rows that come back from quarantine are ranked after their equals. Where a file's versions add up,
// each version's rows are the same rows again.
std::int64_t Merger::first_free_rank(std::int64_t file_id, std::int64_t hash) const {
  return transaction_.integer(
      fmt::format("SELECT max(_elek_rank) + 1 FROM {} WHERE _elek_file = ? AND _elek_hash = ?{}",
                  transaction_.dialect().table(table_.settings.subject.target),
                  policy_.replace == Replace::none ? fmt::format(" AND _elek_batch = {}", batch_.id) : ""),
      {file_id, hash});
}

void Merger::touch(std::string_view row) {
  if (merged_.touched.all()) return;
  if (!window_) return merged_.touched.add(WindowSet::everything());
  const Micros start = window_->start_of(table_.layout.value(row, window_slot_));
  Micros& lately = touched_lately_[static_cast<std::size_t>(start / hour) % touched_lately_.size()];
  if (std::exchange(lately, start) != start) merged_.touched.add(start);
}

void Merger::remove(std::span<const std::string_view> keys) {
  std::vector<std::string_view> gone(keys.begin(), keys.end());
  std::vector<StoredRow> inherited;
  if (window_ || claims_) {
    Arena bytes;
    std::vector<std::string_view> stored(keys.size());
    rows_->lookup(keys,
                  [&](std::size_t index, const StoredRow& row) { stored[index] = bytes.keep(row.packed); });
    gone.clear();
    const auto heirs =
        claims_ ? claims_->heirs(keys, stored) : std::vector<std::optional<StoredRow>>(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (const auto& heir = heirs[index]) {
        inherited.push_back(*heir);
        continue;
      }
      touch(stored[index]);
      gone.push_back(keys[index]);
    }
    rows_->replace(inherited);
  } else {
    touch({});
  }
  rows_->remove(gone);
  merged_.counts.deleted += std::ssize(gone);
}

void Merger::read_origins() {
  std::set<std::int64_t> unknown;
  for (const std::optional<StoredRow>& row : stored_)
    if (row && !origins_.contains(row->batch)) unknown.insert(row->batch);
  for (const auto some : std::views::chunk(unknown, 5000))
    for (const ledger::Batch& other :
         ledger::select_batches(transaction_, fmt::format("id IN ({})", fmt::join(some, ",")), {}))
      add_origin(other.id, other);
}

const Merger::Origin& Merger::origin_of(std::int64_t batch_id) {
  const auto known = origins_.find(batch_id);
  return known != origins_.end() ? known->second
                                 : add_origin(batch_id, ledger::read_batch(transaction_, batch_id));
}

std::strong_ordering Merger::arrival_against(const Record& record, std::int64_t batch_id, std::int64_t line) {
  const std::strong_ordering batches = origin_of(batch_id).arrival;
  return batches != 0 ? batches : record.header.line <=> line;
}

const Merger::Origin& Merger::add_origin(std::int64_t batch_id, const ledger::Batch& other) {
  const bool covered = policy_.replace == Replace::table ||
                       (policy_.replace == Replace::file && other.file_id == batch_.file_id);
  return origins_
      .emplace(batch_id, Origin{compare_arrival(batch_, other), other.generation,
                                covered && batch_id != batch_.id, other.file_id})
      .first->second;
}

void Merger::reject(const Record& record, Fate fate, const std::vector<Reason>& reasons) {
  ++merged_.counts[fate];
  quarantine_.add(record.header.line, fate, to_json(reasons), intake_.raw_of(record, spare_));
  merged_.reasons.add_row(reasons, batch_.name, record.header.line);
  if (scope_.on_kept) scope_.on_kept(record.header.line, fate);
  merged_.first_rejected = std::min(record.header.line, merged_.first_rejected.value_or(MergeScope::no_end));
}

bool Merger::refused_as_late(const Record& record, const StoredRow* stored, Fate fate) {
  const Micros arrival = scope_.arrival_of ? scope_.arrival_of(record.header.line) : batch_.arrival;
  if (scope_.arrival_of) closed_before_ = window_->closed_before(arrival);
  const auto is_closed = [&](Value event) {
    return !event.is_null() && window_->wall_time(event) < closed_before_;
  };
  Value event = table_.layout.value(record.row(), window_slot_);
  if (!window_->quarantine_late) {
    if (fate == Fate::loaded && is_closed(event)) ++merged_.counts.late;
    return false;
  }
  // Taking a row out of a closed window changes it, too.
  if (stored != nullptr && !is_closed(event)) event = table_.layout.value(stored->packed, window_slot_);
  if (!is_closed(event)) return false;
  const Column& column = table_.layout.slots()[window_slot_].column;
  reject(record, Fate::quarantined,
         {{column.name, "late",
           fmt::format("{} is in a window that had closed when the row arrived, at {}", shown(event, column),
                       timestamp_text(arrival - window_->phase()))}});
  return true;
}

void Merger::note_claim(const Record& record, const StoredRow& stored, bool takes_over) {
  const std::int64_t owner = origin_of(stored.batch).file_id;
  if (owner == batch_.file_id) return;
  claims_->add(record.key(), takes_over ? stored : StoredRow{record.row(), batch_.id, record.header.line},
               takes_over ? owner : batch_.file_id);
}

bool Merger::settle_removal(const Record& record, const StoredRow* stored) {
  graves_.add(record.key(), record.header.line);
  const bool removes = stored != nullptr && arrival_against(record, stored->batch, stored->line) > 0;
  ++merged_.counts[removes ? Fate::updated : stored != nullptr ? Fate::stale : Fate::duplicate];
  if (!removes && stored != nullptr) ++merged_.outranked;
  if (!removes) return false;
  ++merged_.counts.deleted;
  touch(stored->packed);
  return true;
}

bool Merger::is_buried(const Record& record) {
  const bool buried = std::ranges::any_of(graves_.of(record.key()), [&](const Graves::Grave& grave) {
    return arrival_against(record, grave.batch, grave.line) < 0;
  });
  if (buried) ++merged_.counts[Fate::stale];
  return buried;
}

bool Merger::settle(const Record& record, const StoredRow* stored, bool first_of_key) {
  if (record.header.removal) return settle_removal(record, stored);
  if (!scope_.is_whole_file && is_buried(record)) return false;
  std::optional<Comparison> comparison;
  RowComparer::Pair pair{};
  if (stored != nullptr) {
    const Origin& origin = origin_of(stored->batch);
    pair = {record.row().substr(record.key().size()), stored->packed.substr(record.key().size()),
            origin.generation};
    comparison = comparer_.compare(pair);
    comparison->arrival = origin.arrival != 0 ? origin.arrival : record.header.line <=> stored->line;
    comparison->supersedes = origin.replaceable && first_of_key;
  }
  Decision decision = classify(comparison, policy_.on_change, merged_.newer_snapshot.has_value());
  // A row that is as it was need not be rewritten, unless another line may yet ask whose it is.
  if (comparison && comparison->supersedes && !merged_.newer_snapshot)
    decision.write |=
        scope_.some_come_later || &record == &records_.back() || (&record + 1)->key() == record.key();
  if (scope_.overwrite && decision.fate == Fate::conflict) decision = {Fate::updated, true};
  const bool changes = decision.fate == Fate::loaded || decision.fate == Fate::updated;
  if (decision.write && (!rules_.empty() || table_.limits.any())) {
    std::vector<Reason> reasons =
        table_.limits.violations(record.row(), record.key().size(), table_.layout, transaction_.dialect());
    if (reasons.empty() && !rules_.empty())
      reasons = rules_.violations(record, static_cast<std::size_t>(&record - records_.data()));
    if (!reasons.empty()) {
      reject(record, Fate::quarantined, reasons);
      return false;
    }
  }
  if (window_ && changes && refused_as_late(record, stored, decision.fate)) return false;
  if (record.header.repaired) ++merged_.counts.repaired;
  if (decision.fate == Fate::stale && comparison && comparison->version == 0) ++merged_.outranked;
  if (decision.fate == Fate::conflict) {
    reject(record, Fate::conflict, comparer_.differences(pair));
  } else {
    ++merged_.counts[decision.fate];
  }
  if (claims_ && decision.fate == Fate::duplicate) note_claim(record, *stored, decision.write);
  if (decision.write && !(comparison && comparison->identical)) {
    touch(record.row());
    if (stored != nullptr) touch(stored->packed);
  }
  return decision.write;
}

// The rows of one key may span blocks. Each block is written before the next is looked up, so the
// store itself carries their state across.
void Merger::merge_records(bool starts_a_key) {
  if (records_.empty()) return;
  keys_.clear();
  for (const Record& record : records_)
    if (keys_.empty() || keys_.back() != record.key()) keys_.push_back(record.key());
  rules_.examine(records_);

  stored_bytes_.clear();
  stored_.assign(keys_.size(), std::nullopt);
  vacancy_.lookup(keys_, [&](std::size_t index, const StoredRow& row) {
    stored_[index] = {stored_bytes_.keep(row.packed), row.batch, row.line};
  });

  read_origins();
  if (!scope_.is_whole_file) graves_.look_up(keys_);

  removed_.clear();
  appended_.clear();
  replaced_.clear();
  auto record = records_.begin();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const auto end = index + 1 < keys_.size() ? keys_[index + 1].begin() : nullptr;
    std::optional<StoredRow> current = stored_[index];
    bool changed = false;
    for (bool first = index > 0 || starts_a_key; record != records_.end() && record->row_start != end;
         ++record, first = false) {
      if (!settle(*record, current ? &*current : nullptr, first)) continue;
      current = {record->row(), batch_.id, record->header.line};
      if (record->header.removal) current.reset();
      changed = true;
    }
    if (changed && current) (stored_[index] ? replaced_ : appended_).push_back(*current);
    if (!current && stored_[index]) removed_.push_back(keys_[index]);
  }

  if (claims_) claims_->flush();
  graves_.flush();
  if (!removed_.empty()) rows_->remove(removed_);
  rows_->replace(replaced_);
  rows_->append(appended_);
  if (!appended_.empty()) vacancy_.filled(keys_.back());
}

void Merger::merge_block(std::span<const Record> block) {
  records_.clear();
  bool starts_a_key = true;
  std::string_view last_key = last_key_;
  for (const Record& record : block) {
    if (absentees_) absentees_->present(record.key());
    if (!record.header.key_only && record.header.line > scope_.last_line) ++merged_.counts[Fate::halted];
    if (!in_scope(record)) continue;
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
  merge_records(starts_a_key);
}

void Merger::merge_contested() {
  Spool::Reader reader = contested_->read();
  for (Buffer block; reader.read(block); stop_if_interrupted()) {
    for_each_record(block.view(), [&](const Record& wrapper) {
      records_.assign(1, Record::at(wrapper.key().end() + 1));
      merge_records(*wrapper.key().end() != 0);
    });
  }
}

void Merger::read_blocks(const std::function<void(std::span<const Record>)>& visit) {
  Spool::Reader reader = intake_.spool().read(rows_->block_bytes());
  // A snapshot's rows belong to the table, whatever its file is called. Messages are all rows of their own.
  const std::int64_t file_id = batch_.of_topic()                   ? -batch_.id
                               : policy_.replace == Replace::table ? 0
                                                                   : batch_.file_id;
  const bool asks_store = table_.layout.keyless() && !scope_.is_whole_file;
  Ranker ranker(file_id, [&](std::int64_t hash) { return asks_store ? first_free_rank(file_id, hash) : 0; });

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
    return true;
  };
  run_stages(workers, {produce, [](std::size_t, std::size_t) {},
                       [&](std::size_t slot) { visit(blocks[slot].records); }});
}

Merged Merger::run(std::int64_t expected) {
  if (rules_.needs_survey()) {
    read_blocks([&](std::span<const Record> block) {
      records_.clear();
      std::ranges::copy_if(block, std::back_inserter(records_),
                           [&](const Record& record) { return in_scope(record); });
      rules_.survey(records_);
    });
    rules_.finish_survey();
    contested_.emplace(session_.resources.sixteenths(1), 1);
  }
  find_absentees();
  std::uint64_t done = 0;
  read_blocks([&](std::span<const Record> block) {
    merge_block(block);
    session_.observer.progress("writing", batch_.name, done += block.size(),
                               static_cast<std::uint64_t>(expected));
  });
  if (absentees_) {
    absentees_->finish();

    merged_.replaceable = absentees_->stored();
  }
  if (contested_) merge_contested();
  return std::move(merged_);
}

}  // namespace elek
