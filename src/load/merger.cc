#include "load/merger.h"

#include <fmt/format.h>

#include "base/parallel.h"
#include "load/ranker.h"

namespace elek {
namespace {

std::strong_ordering compare_arrival(const ledger::Batch& a, const ledger::Batch& b) {
  const std::strong_ordering files = elek::compare_arrival(a.file_date, a.name, b.file_date, b.name);
  return files != 0 ? files : a.version <=> b.version;
}

}  // namespace

Merger::Merger(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch, Intake& intake,
               ledger::QuarantineWriter& quarantine)
    : transaction_(transaction),
      table_(table),
      batch_(batch),
      intake_(intake),
      quarantine_(quarantine),
      policy_(table.settings.merge),
      window_(table.settings.subject.window),
      comparer_(table.layout, table.entry.column_generations, policy_.version),
      rows_(transaction.rows_of(table.settings.subject.target, table.layout)) {
  if (window_) {
    window_slot_ = table.layout.slot_of(window_->column);
    closed_before_ = window_->closed_before(batch.arrival);
  }
  if (policy_.replace != Replace::table) return;
  for (const ledger::Batch& other : ledger::latest_batches(transaction, batch.table_id))
    if (compare_arrival(other, batch) > 0) merged_.newer_snapshot = other.name;
}

void Merger::find_absentees(const Resources& resources) {
  std::string rows = transaction_.dialect().table(table_.settings.subject.target);
  if (policy_.replace == Replace::none || merged_.newer_snapshot) return;
  if (policy_.replace == Replace::file) {
    if (batch_.version == 1) return;
    rows += table_.layout.keyless()
                ? fmt::format(" WHERE _elek_file = {}", batch_.file_id)
                : fmt::format(" WHERE _elek_batch IN (SELECT id FROM _elek_batches WHERE file_id = {})",
                              batch_.file_id);
  }
  absentees_.emplace(transaction_, rows, table_.layout, resources, [&](auto keys) { rows_->remove(keys); });
}

const Merger::Origin& Merger::origin_of(std::int64_t batch_id) {
  if (const auto known = origins_.find(batch_id); known != origins_.end()) return known->second;
  const ledger::Batch other = ledger::read_batch(transaction_, batch_id);
  const bool covered = policy_.replace == Replace::table ||
                       (policy_.replace == Replace::file && other.file_id == batch_.file_id);
  return origins_
      .emplace(batch_id,
               Origin{compare_arrival(batch_, other), other.generation, covered && batch_id != batch_.id})
      .first->second;
}

void Merger::reject(const Record& record, Fate fate, const std::vector<Reason>& reasons) {
  ++merged_.counts[fate];
  quarantine_.add(record.header.line, fate, to_json(reasons), intake_.raw_of(record, spare_));
  for (const Reason& reason : reasons) merged_.reasons.add({reason, batch_.name, record.header.line, 1});
}

bool Merger::settle(const Record& record, const StoredRow* stored, bool first_of_key) {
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
  const Decision decision = classify(comparison, policy_.on_change, merged_.newer_snapshot.has_value());
  if (window_ && (decision.fate == Fate::loaded || decision.fate == Fate::updated)) {
    const Value event = table_.layout.value(record.row(), window_slot_);
    if (!event.is_null() && window_->wall_time(event) < closed_before_) {
      const Column& column = table_.layout.slots()[window_slot_].column;
      if (window_->quarantine_late) {
        reject(record, Fate::quarantined,
               {{column.name, "late",
                 fmt::format("{} is in a window that had closed when the row arrived, at {}",
                             shown(event, column), timestamp_text(batch_.arrival))}});
        return false;
      }
      if (decision.fate == Fate::loaded) ++merged_.counts.late;
    }
  }
  if (record.header.repaired) ++merged_.counts.repaired;
  if (decision.fate == Fate::conflict) {
    reject(record, Fate::conflict, comparer_.differences(pair));
  } else {
    ++merged_.counts[decision.fate];
  }
  return decision.write;
}

// The rows of one key may span blocks. Each block is written before the next is looked up, so the
// store itself carries their state across.
void Merger::merge_block(std::string_view block) {
  records_.clear();
  keys_.clear();
  for_each_record(block, [&](const Record& record) {
    if (absentees_) absentees_->present(record.key());
    if (record.header.key_only) return;
    records_.push_back(record);
    if (keys_.empty() || keys_.back() != record.key()) keys_.push_back(record.key());
  });
  if (keys_.empty()) return;
  stored_bytes_.clear();
  stored_.assign(keys_.size(), std::nullopt);
  rows_->lookup(keys_, [&](std::size_t index, const StoredRow& row) {
    stored_[index] = {stored_bytes_.keep(row.packed), row.batch, row.line};
  });

  appended_.clear();
  replaced_.clear();
  auto record = records_.begin();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    const auto end = index + 1 < keys_.size() ? keys_[index + 1].begin() : nullptr;
    std::optional<StoredRow> current = stored_[index];
    bool changed = false;
    for (bool first = index > 0 || keys_[0] != last_key_;
         record != records_.end() && record->row_start != end; ++record, first = false) {
      if (!settle(*record, current ? &*current : nullptr, first)) continue;
      current = {record->row(), batch_.id, record->header.line};
      changed = true;
    }
    if (changed && current) (stored_[index] ? replaced_ : appended_).push_back(*current);
  }
  last_key_ = keys_.back();
  rows_->replace(replaced_);
  rows_->append(appended_);
}

Merged Merger::run(Session& session, std::int64_t expected) {
  Spool::Reader reader = intake_.spool().read();
  find_absentees(session.resources);
  // A snapshot's rows belong to the table, whatever its file is called.
  Ranker ranker(policy_.replace == Replace::table ? 0 : batch_.file_id);
  // One thread merges the runs while the other writes.
  const std::size_t workers = std::min<std::size_t>(session.resources.workers(), 2);
  std::vector<Buffer> blocks(slots_for(workers));
  std::uint64_t done = 0;
  const auto produce = [&](std::size_t slot) {
    if (!reader.read(blocks[slot])) return false;
    if (table_.layout.keyless()) ranker.rank(blocks[slot]);
    return true;
  };
  const auto consume = [&](std::size_t slot) {
    merge_block(blocks[slot].view());
    session.observer.progress("writing", batch_.name, done += records_.size(),
                              static_cast<std::uint64_t>(expected));
  };
  run_stages(workers, {produce, [](std::size_t, std::size_t) {}, consume});
  if (absentees_) {
    absentees_->finish();
    merged_.counts.deleted = absentees_->removed();
    merged_.replaceable = absentees_->stored();
  }
  return std::move(merged_);
}

}  // namespace elek
