// What the ledger has written in the store, and how it lets go of it.
#pragma once

#include "store/store.h"

namespace elek::ledger {

// A table, history or model. The pipeline may no longer have it.
struct KnownSubject {
  enum class Kind : std::uint8_t { table, history, model };

  Kind kind;
  std::string name;    // in the pipeline
  std::string target;  // in the store, in the right letter case as far as that is known
  std::int64_t table_id = 0;
};

// Each history follows its table.
std::vector<KnownSubject> known_subjects(LedgerPort& transaction);

// Deletes all that the ledger has of it, but who was forgotten and where it was exported. With `keeps_name`,
// what goes by its name in the pipeline stays, as another table has that name too.
void remove_subject(LedgerPort& transaction, const KnownSubject& subject, bool keeps_name);

}  // namespace elek::ledger
