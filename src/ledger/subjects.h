// What elek has left in each table, history and model, so that a change by anything else shows.
#pragma once

#include <map>
#include "store/store.h"

namespace elek::ledger {

// The same in any order of rows.
struct Fingerprint {
  std::int64_t rows = 0;
  std::uint64_t sum = 0;  // of their hashes

  bool operator==(const Fingerprint&) const = default;
};

struct SubjectState {
  // While `layout_id` is 0, the rows are yet to be counted, and this is what they were found to lack before.
  Fingerprint fingerprint;
  std::int64_t layout_id = 0;
  // A row that was written lately, which a run looks for.
  std::string witness_key;
  std::int64_t witness_batch = 0;
  std::int64_t last_log_id = 0;
};

// By target, in lower case.
std::map<std::string, SubjectState> read_subjects(LedgerPort& transaction);
SubjectState read_subject(LedgerPort& transaction, const std::string& target);
void write_subject(LedgerPort& transaction, const std::string& target, const SubjectState& state);
void write_last_log_id(LedgerPort& transaction, const std::string& target, std::int64_t id);

}  // namespace elek::ledger
