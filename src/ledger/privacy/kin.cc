#include "ledger/privacy/kin.h"

#include "base/text.h"
#include "ledger/tables/columns.h"
#include "ledger/tables/tables.h"

namespace elek::ledger {

void note_origin(LedgerPort& transaction, std::int64_t table_id, const std::string& origin) {
  if (transaction.text("SELECT origin FROM _elek_tables WHERE id = ?", {table_id}) != origin)
    transaction.execute("UPDATE _elek_tables SET origin = ? WHERE id = ?", {origin, table_id});
}

std::vector<Kin> kin_of(LedgerPort& transaction, const std::string& target) {
  std::vector<Kin> kin;
  // A table that no run has prepared since format 3 has no origin.
  transaction.query(
      "SELECT k.target, CASE WHEN k.origin IS NULL OR k.origin = t.origin THEN 1 ELSE 0 END, "
      "(SELECT max(id) FROM _elek_batches WHERE table_id = k.id), "
      "(SELECT min(id) FROM _elek_batches WHERE table_id = t.id) "
      "FROM _elek_tables t JOIN _elek_tables k ON k.name = t.name OR k.origin = t.origin "
      "WHERE t.target = ? AND t.retired = 0 AND k.target <> t.target "
      "AND k.id IN (SELECT max(id) FROM _elek_tables GROUP BY target) ORDER BY k.id",
      {to_lower(target)}, [&](SqlRow row) {
        kin.push_back(
            {row[0].text(), row[1].integer() != 0, row[3].is_null() || row[2].integer() < row[3].integer()});
      });
  return kin;
}

std::map<std::string, std::size_t> heirs_of_columns(LedgerPort& transaction, const std::string& target,
                                                    const Input& input) {
  std::map<std::string, std::size_t> heirs;
  const std::vector<Field>& fields = input.sent.fields;
  for (const auto& [name, column] : read_columns(transaction, find_table(transaction, target).value_or(0))) {
    const auto by_id = std::ranges::find(fields, column.contract_id, &Field::id);
    if (!column.contract_id.empty() && by_id != fields.end()) {
      heirs[name] = static_cast<std::size_t>(by_id - fields.begin());
    } else if (const auto by_name = input.sent.find(name)) {
      heirs[name] = *by_name;
    }
  }
  return heirs;
}

}  // namespace elek::ledger
