#include "ledger/subjects.h"

#include "base/text.h"

namespace elek::ledger {

namespace {

std::map<std::string, SubjectState> select_subjects(LedgerPort& transaction, const char* condition,
                                                    std::initializer_list<SqlValue> parameters) {
  std::map<std::string, SubjectState> states;
  transaction.query(
      std::string(
          "SELECT row_count, row_sum, layout_id, witness_key, witness_batch, last_log_id, target FROM "
          "_elek_subjects WHERE ") +
          condition,
      parameters, [&](SqlRow row) {
        states[row[6].text()] = {{row[0].integer(), static_cast<std::uint64_t>(row[1].integer())},
                                 row[2].integer(),
                                 row[3].text(),
                                 row[4].integer(),
                                 row[5].integer()};
      });
  return states;
}

}  // namespace

std::map<std::string, SubjectState> read_subjects(LedgerPort& transaction) {
  return select_subjects(transaction, "true", {});
}

SubjectState read_subject(LedgerPort& transaction, const std::string& target) {
  return select_subjects(transaction, "target = ?", {to_lower(target)})[to_lower(target)];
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
