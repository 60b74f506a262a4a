#include "ledger/subjects.h"

#include "base/text.h"

namespace elek::ledger {

SubjectState read_subject(LedgerPort& transaction, const std::string& target) {
  SubjectState state;
  transaction.query(
      "SELECT row_count, row_sum, layout_id, witness_key, witness_batch, last_log_id FROM _elek_subjects "
      "WHERE target = ?",
      {to_lower(target)}, [&](SqlRow row) {
        state = {{row[0].integer(), static_cast<std::uint64_t>(row[1].integer())},
                 row[2].integer(),
                 row[3].text(),
                 row[4].integer(),
                 row[5].integer()};
      });
  return state;
}

void write_subject(LedgerPort& transaction, const std::string& target, const SubjectState& state) {
  transaction.execute(
      "UPDATE _elek_subjects SET row_count = ?, row_sum = ?, layout_id = ?, witness_key = ?, witness_batch = "
      "?, last_log_id = ? WHERE target = ?",
      {state.fingerprint.rows, state.fingerprint.sum, state.layout_id, Blob{state.witness_key},
       state.witness_batch, state.last_log_id, to_lower(target)});
}

void write_last_log_id(LedgerPort& transaction, const std::string& target, std::int64_t id) {
  transaction.execute("UPDATE _elek_subjects SET last_log_id = ? WHERE target = ?", {id, to_lower(target)});
}

}  // namespace elek::ledger
