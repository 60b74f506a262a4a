// Which of two stores is live during a move:
//
// 1. The new one commits its copy, and says that it is `moving_from` the old one.
// 2. The old one commits that it has `moved_to` the new one. This alone decides.
// 3. The new one forgets the first. Until it has, each command on it asks the old one.
#pragma once

#include "store/store.h"

namespace elek::ledger {

struct Whereabouts {
  std::string moved_to;
  std::string moving_from;                 // with no password in it
  std::string move_id;                     // the same in both
  std::vector<std::string> former_places;  // the last one last
};

// The ledger must be of today's format.
Whereabouts read_whereabouts(LedgerPort& transaction);
void write_whereabouts(LedgerPort& transaction, const Whereabouts& whereabouts);

// Throws a usage Error if another store is the live one. `settings` may have the old one's password.
void require_live(LedgerPort& transaction, const StoreSettings& settings = {});
// The same, and takes step 3 if it is due.
void settle_whereabouts(LedgerPort& transaction, const StoreSettings& settings);

}  // namespace elek::ledger
