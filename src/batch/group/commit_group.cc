#include "batch/group/commit_group.h"

#include "ledger/audit/changes.h"
#include "ledger/positions/files.h"

namespace elek {

CommitGroup::CommitGroup(Transaction& transaction, const LoadedTable& table, std::vector<Member> members,
                         const Resources& resources)
    : table_(table), members_(std::move(members)), memory_(resources.sixteenths(1)), stored_(transaction) {
  for (const Member& member : members_) {
    new_names_.insert(member.entry->name);
    if (table.layout.keyless()) new_digests_.insert(member.entry->digest);
  }
  ledger::drop_known_names(stored_, table.entry.id, new_names_);
  ledger::drop_known_digests(stored_, table.entry.id, new_digests_);
}

void CommitGroup::fetch_rows() {
  // A key that is fetched and then written takes several times the room of its record.
  const std::size_t bytes_max = memory_ / 6;
  Arena kept;
  Buffer block;
  std::vector<std::string_view> keys;
  for (std::size_t bytes = 0; fetched_ < members_.size() && bytes < bytes_max; ++fetched_) {
    RowSorter& rows = *members_[fetched_].rows;
    bytes += rows.size();
    for (RowSorter::Reader reader = rows.read(); reader.read(block);)
      for_each_record(block.view(), [&](const Record& record) { keys.push_back(kept.keep(record.key())); });
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  std::set<std::int64_t> origins;
  deferring_.rows().fetch(keys, [&](std::size_t, const StoredRow& row) {
    if (!batches_.contains(row.batch)) origins.insert(row.batch);
  });
  // All members so far are among the batches, so the store has these.
  batches_.merge(ledger::read_batches(stored_, origins));
}

Transaction& CommitGroup::next() {
  // Without a key, a row gets one only from its file's id.
  if (next_++ == fetched_ && !table_.layout.keyless()) fetch_rows();
  return deferring_;
}

std::map<std::int64_t, ledger::Batch> CommitGroup::read_batches(std::set<std::int64_t> ids) {
  std::map<std::int64_t, ledger::Batch> found;
  std::erase_if(ids, [&](std::int64_t id) {
    const auto known = batches_.find(id);
    return known != batches_.end() && found.insert(*known).second;
  });
  found.merge(ledger::read_batches(deferring_, ids));
  return found;
}

void CommitGroup::note_changes(const WindowSet& windows, const SliceSet& slices) {
  windows_.add(windows);
  if (slices.all()) slices_ = SliceSet::everything();
  for (const Slice& slice : slices.some()) slices_.add(slice);
}

void CommitGroup::commit() {
  const std::string& target = table_.settings.subject.target;
  ledger::note_changes(deferring_, target, windows_, slices_);
  if (arrived_) ledger::note_arrival(deferring_, target, *arrived_);
  deferring_.commit();
}

}  // namespace elek
