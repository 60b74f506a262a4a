// What elek has written outside the store and no longer looks after, so that `forget` can find it.
#pragma once

#include <set>
#include "store/store.h"

namespace elek::ledger {

struct Written {
  enum class Kind : std::uint8_t { postmortem = 0, former_export = 1 };  // the ledger keeps these numbers

  Kind kind;
  std::string place;
  std::string target;  // of an export

  auto operator<=>(const Written&) const = default;
};

void note_written(LedgerPort& transaction, const Written& written);
std::set<Written> read_written(LedgerPort& transaction, Written::Kind kind);

}  // namespace elek::ledger
