#pragma once

#include <map>
#include <set>

#include "batch/group/deferring_transaction.h"
#include "batch/loaded_table.h"
#include "ledger/batches.h"
#include "types/slices.h"

namespace elek {

// Small batches that share a commit. Each is merged in its turn as if it were alone, but what they ask of the
// store and tell it is done once for all of them.
class CommitGroup {
 public:
  struct Member {
    const ledger::Batch* entry;
    RowSorter* rows;
  };

  CommitGroup(Transaction& transaction, const LoadedTable& table, std::vector<Member> members,
              const Resources& resources);

  // For the next member to write into.
  Transaction& next();
  void commit();

  // True at most once, and only if the ledger has no such file.
  bool take_new_name(const std::string& name) { return new_names_.erase(name) != 0; }
  // The same for the bytes of a file in a table without a key.
  bool take_new_digest(const std::string& digest) { return new_digests_.erase(digest) != 0; }
  // As ledger::read_batches. Members are known from `note_committed`.
  std::map<std::int64_t, ledger::Batch> read_batches(std::set<std::int64_t> ids);

  void note_committed(const ledger::Batch& entry) { batches_[entry.id] = entry; }
  void note_changes(const WindowSet& windows, const SliceSet& slices);
  void note_arrival(Micros until) { arrived_ = std::max(until, arrived_.value_or(until)); }

 private:
  // Looks up the keys of as many further members as there is memory for.
  void fetch_rows();

  const LoadedTable& table_;
  std::vector<Member> members_;
  std::size_t memory_;
  Transaction& stored_;
  DeferringTransaction deferring_{stored_, table_.settings.subject.target, table_.layout, members_.size(),
                                  memory_};
  std::size_t next_ = 0;
  std::size_t fetched_ = 0;  // members
  std::set<std::string> new_names_;
  std::set<std::string> new_digests_;
  std::map<std::int64_t, ledger::Batch> batches_;
  WindowSet windows_;
  SliceSet slices_;
  std::optional<Micros> arrived_;
};

}  // namespace elek
