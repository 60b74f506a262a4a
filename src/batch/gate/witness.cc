#include "batch/gate/witness.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <ranges>
#include "store/table_sql.h"

namespace elek {

std::optional<std::string> witness_of(const Dialect& dialect, const std::string& target,
                                      const RowLayout& layout, const ledger::SubjectState& state) {
  if (state.fingerprint.rows <= 0 || state.layout_id == 0) return std::nullopt;
  if (state.witness_key.empty()) return dialect.table(target) + " WHERE false";
  return fmt::format(
      "{} WHERE {}{}", dialect.table(target), key_condition(dialect, layout, state.witness_key),
      state.witness_batch != 0 ? fmt::format(" AND _elek_batch = {}", state.witness_batch) : "");
}

std::vector<bool> are_there(Statements& transaction, std::span<const std::optional<std::string>> witnesses) {
  constexpr std::size_t together = 25;
  std::vector<bool> found(witnesses.size());
  std::vector<std::string> queries;
  for (std::size_t index = 0; index < witnesses.size(); ++index) {
    found[index] = !witnesses[index];
    if (const auto& rows = witnesses[index])
      queries.push_back(fmt::format("SELECT {} FROM {}", index, *rows));
  }
  for (const auto some : std::views::chunk(queries, together))
    for (const std::int64_t index : transaction.integers(fmt::to_string(fmt::join(some, " UNION ALL "))))
      found[static_cast<std::size_t>(index)] = true;
  return found;
}

bool has_its_witness(Statements& transaction, const std::string& target, const RowLayout& layout,
                     const ledger::SubjectState& state) {
  return are_there(transaction, std::array{witness_of(transaction.dialect(), target, layout, state)})[0];
}

bool has_its_witness(Transaction& transaction, const std::string& target, std::int64_t table_id) {
  const ledger::SubjectState state = ledger::read_subject(transaction, target);
  if (transaction.describe(target).find("_elek_batch") == nullptr) return true;  // the next run loads it anew
  const std::optional<RowLayout> layout = counted_layout(transaction, target, table_id, state);
  return !layout || has_its_witness(transaction, target, *layout, state);
}

std::string witness_is_gone(const TableSettings& table) {
  return fmt::format(
      "the table {} lacks rows that elek has written: something else has emptied it, replaced it or deleted "
      "from it",
      table.subject.target);
}

void require_witness(LedgerPort& transaction, const LoadedTable& table) {
  const std::string& target = table.settings.subject.target;
  if (!has_its_witness(transaction, target, table.layout, ledger::read_subject(transaction, target)))
    throw Error(ErrorKind::input, witness_is_gone(table.settings), {}, "see elek verify");
}

void require_not_dropped(Transaction& transaction, const TableSettings& table) {
  const std::string& target = table.subject.target;
  if (ledger::find_table(transaction, target) && !transaction.has_table(target))
    throw Error(ErrorKind::input, fmt::format("the table {} is gone from the store", target), {},
                "restore it from a backup; or elek run loads it anew, with a new history");
}

}  // namespace elek
