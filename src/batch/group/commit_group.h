// Small batches that share a commit. Each is merged in its turn as if it were alone, but what they ask of the
// store and tell it is done once for all of them.
#pragma once

#include "batch/gate/gate.h"
#include "batch/group/deferring_transaction.h"
#include "batch/profile/profile.h"

namespace elek {

// What the ledger is known not to have of a member, which so need not ask.
struct Novelty {
  bool has_new_name = false;
  bool has_new_digest = false;  // in a table without a key
};

class CommitGroup {
 public:
  struct Member {
    const ledger::Batch* entry;
    RowSorter* rows;
  };

  CommitGroup(Transaction& transaction, const LoadedTable& table, std::vector<Member> members,
              const Resources& resources);

  // Before each member is written.
  Novelty next();
  Gate& gate() { return gate_; }
  Profile& profile() { return profile_; }
  void commit();

 private:
  // Looks up the keys of as many further members as there is memory for.
  void fetch_rows();

  const LoadedTable& table_;
  std::vector<Member> members_;
  std::size_t memory_;
  Profile profile_;
  DeferringTransaction deferring_;
  Gate gate_;
  std::size_t next_ = 0;
  std::size_t fetched_ = 0;  // members
  std::set<std::string> new_names_;
  std::set<std::string> new_digests_;
};

}  // namespace elek
