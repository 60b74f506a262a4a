#include "batch/gate/fingerprint.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ledger/publishing/changes.h"
#include "store/table_sql.h"

namespace elek {
namespace {

// Whether each row is packed as before, but for nulls at its end.
bool only_gains_nulls(Statements& transaction, const std::string& target, Slots before, Slots now) {
  const auto is_same = [](const RowLayout::Slot& a, const RowLayout::Slot& b) {
    return equal_ignoring_case(a.column.name, b.column.name) && a.column.type == b.column.type;
  };
  const auto is_empty = [&](const RowLayout::Slot& slot) {
    return transaction.integer(fmt::format("SELECT 1 FROM {} WHERE {} IS NOT NULL LIMIT 1",
                                           transaction.dialect().table(target),
                                           quote_name(slot.column.name))) == 0;
  };
  return now.size() >= before.size() && std::ranges::equal(before, now.first(before.size()), is_same) &&
         std::ranges::all_of(now.subspan(before.size()), is_empty);
}

}  // namespace

std::optional<RowLayout> counted_layout(Transaction& transaction, const std::string& target,
                                        std::int64_t table_id, const ledger::SubjectState& state) {
  if (state.layout_id == 0) return std::nullopt;
  return ledger::stored_layout(transaction, table_id, state.layout_id, transaction.describe(target));
}

ledger::SubjectState compute_fingerprint(Statements& transaction, const std::string& target,
                                         const RowLayout& layout) {
  ledger::SubjectState state;
  Buffer packed;
  transaction.query(fmt::format("SELECT {}, _elek_batch, _elek_line FROM {}", names_of(layout.slots()),
                                transaction.dialect().table(target)),
                    {}, [&](SqlRow cells) {
                      ++state.fingerprint.rows;
                      try {
                        pack_row(packed, cells, layout.slots());
                      } catch (const Error&) {
                        return;  // SQLite takes any value in any column, and such a row has no hash
                      }
                      const StoredRow row{packed.view(), cells.last(2)[0].integer(), cells.back().integer()};
                      state.fingerprint.sum += row_hash(row);
                      if (!state.witness_key.empty() && row.batch <= state.witness_batch) return;
                      state.witness_key = layout.prefix(row.packed, layout.key().size());
                      state.witness_batch = row.batch;
                    });
  return state;
}

void suspend_fingerprint(Transaction& transaction, const std::string& target, std::int64_t table_id) {
  ledger::SubjectState state = ledger::read_subject(transaction, target);
  if (state.layout_id == 0) return;
  const std::optional<RowLayout> layout = counted_layout(transaction, target, table_id, state);
  const ledger::Fingerprint found =
      layout ? compute_fingerprint(transaction, target, *layout).fingerprint : state.fingerprint;
  ledger::write_subject(
      transaction, target,
      {.fingerprint = {state.fingerprint.rows - found.rows, state.fingerprint.sum - found.sum},
       .last_log_id = state.last_log_id});
}

void prepare_fingerprint(Transaction& transaction, const LoadedTable& table) {
  const std::string& target = table.settings.subject.target;
  ledger::SubjectState state = ledger::read_subject(transaction, target);
  if (state.layout_id == table.entry.layout_id) return;
  if (const auto before = counted_layout(transaction, target, table.entry.id, state);
      !before || !only_gains_nulls(transaction, target, before->slots(), table.layout.slots())) {
    suspend_fingerprint(transaction, target, table.entry.id);
    const ledger::SubjectState lacking = ledger::read_subject(transaction, target);
    state = compute_fingerprint(transaction, target, table.layout);
    state.fingerprint = {state.fingerprint.rows + lacking.fingerprint.rows,
                         state.fingerprint.sum + lacking.fingerprint.sum};
    state.last_log_id = lacking.last_log_id;
    if (lacking.fingerprint.rows > 0) state.witness_key.clear();
  }
  state.layout_id = table.entry.layout_id;
  ledger::write_subject(transaction, target, state);
}

void recount_fingerprint(Transaction& transaction, const LoadedTable& table) {
  const std::string& target = table.settings.subject.target;
  ledger::write_subject(transaction, target,
                        {.last_log_id = ledger::read_subject(transaction, target).last_log_id});
  prepare_fingerprint(transaction, table);
  ledger::note_changes(transaction, target, WindowSet::everything());
}

void for_each_row_hash(Statements& transaction, const std::string& relation,
                       const std::function<void(std::uint64_t)>& visit) {
  std::string text;
  transaction.query("SELECT * FROM " + relation, {}, [&](SqlRow row) {
    text.clear();
    for (const SqlValue& cell : row) (text += cell.is_null() ? "" : '=' + cell.text()) += '\0';
    visit(XXH3_64bits(text.data(), text.size()));
  });
}

ledger::Fingerprint digest_rows(Statements& transaction, const std::string& relation) {
  ledger::Fingerprint digest{0, 1};
  for_each_row_hash(transaction, relation,
                    [&](std::uint64_t hash) { digest = {digest.rows + 1, digest.sum + hash}; });
  return digest;
}

}  // namespace elek
