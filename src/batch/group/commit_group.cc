#include "batch/group/commit_group.h"

#include "ledger/positions/files.h"
#include "ledger/publishing/changes.h"

namespace elek {

CommitGroup::CommitGroup(Transaction& transaction, const LoadedTable& table, std::vector<Member> members,
                         const Resources& resources)
    : table_(table),
      members_(std::move(members)),
      memory_(resources.sixteenths(1)),
      profile_(Profile::read(transaction, table)),
      deferring_(transaction, table.settings.subject.target, table.layout, members_.size(), memory_),
      gate_(deferring_, table, resources) {
  for (const Member& member : members_) {
    new_names_.insert(member.entry->name);
    if (table.layout.keyless()) new_digests_.insert(member.entry->digest);
  }
  ledger::drop_known_names(transaction, table.entry.source_id, new_names_);
  ledger::drop_known_digests(transaction, table.entry.id, new_digests_);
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
  deferring_.rows().fetch(keys, [&](std::size_t, const StoredRow& row) { origins.insert(row.batch); });
  gate_.log.batches.preload(std::move(origins));
}

Novelty CommitGroup::next() {
  // Without a key, a row gets one only from its file's id.
  if (next_ == fetched_ && !table_.layout.keyless()) fetch_rows();
  const ledger::Batch& entry = *members_[next_++].entry;
  return {new_names_.erase(entry.name) != 0, new_digests_.erase(entry.digest) != 0};
}

void CommitGroup::commit() {
  gate_.finish();
  profile_.write(deferring_, table_.entry.source_id);
  deferring_.commit();
}

}  // namespace elek
