// What has changed in each exported table since its exports were made. A version is a time, so that a store
// that is restored from a backup never gives one to other rows.
#pragma once

#include "store/store.h"
#include "types/slices.h"

namespace elek::ledger {

// How far one table has come in one export, as last seen. The export itself has the last word.
struct Export {
  std::string destination;
  std::string target;  // in lower case
  std::int64_t version = 0;
  std::int64_t rows = 0;
  std::int64_t files = 0;
  std::string exported_at;
  std::string obstacle;
  bool needs_a_person = false;

  bool operator==(const Export&) const = default;
};

std::vector<Export> read_exports(LedgerPort& transaction);
// From here on the target's changes are noted, until its last export is removed.
void add_export(LedgerPort& transaction, const std::string& destination, const std::string& target);
void remove_export(LedgerPort& transaction, const Export& entry);
// Also lets go of the changes that every export has.
void update_export(LedgerPort& transaction, const Export& entry);

// Random, and made by the first `add_export`.
std::string store_identity(LedgerPort& transaction);
// 0 if the target is not exported.
std::int64_t export_version(LedgerPort& transaction, const std::string& target);
void note_slices(LedgerPort& transaction, const std::string& target, std::int64_t version,
                 const SliceSet& slices);
// Whether an export has a version that this ledger has never had, as it has since been put back to a backup.
bool is_lost_version(LedgerPort& transaction, const std::string& target, std::int64_t version);
// Everything, if that version is not known.
SliceSet slices_after(LedgerPort& transaction, const std::string& target, std::int64_t version);

}  // namespace elek::ledger
