#include "commands/forget/former_tables.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/gate/fingerprint.h"
#include "batch/gate/model_gate.h"
#include "batch/upgrade/old_past.h"
#include "ledger/privacy/erasure.h"
#include "ledger/privacy/kin.h"
#include "ledger/privacy/protections.h"
#include "ledger/publishing/builds.h"
#include "store/table_sql.h"

namespace elek {
namespace {

// By the name of a former table's column, the one of the present contract.
using Heirs = std::map<std::string, std::size_t>;

// A table as the ledger knows it, without its contract.
class FormerTable {
 public:
  FormerTable(Transaction& transaction, const std::string& target, Session& session) {
    const TableShape shape = transaction.describe(target);
    MigrationPlan plan{.table_id = ledger::find_table(transaction, target).value_or(0)};
    plan.stored = ledger::read_columns(transaction, plan.table_id);
    const auto is_gone = [&](const auto& entry) { return shape.find(entry.first) == nullptr; };
    if (shape.find("_elek_batch") == nullptr || shape.find("_elek_line") == nullptr ||
        std::ranges::any_of(plan.stored,
                            [&](const auto& entry) { return is_gone(entry) && entry.second.key_position; }))
      return;
    std::erase_if(plan.stored, is_gone);
    const RowLayout layout = plan.stored_layout(shape);
    settings_.subject = {target, target, std::vector<Column>(plan.stored.size())};
    for (const RowLayout::Slot& slot : layout.slots())
      if (slot.source != RowLayout::made_up) settings_.subject.columns[slot.source] = slot.column;
    if (has_old_past(transaction) && ledger::read_subject(transaction, target).layout_id == 0)
      convert_old_past(transaction, settings_, plan, session);
    if (const auto layouts = ledger::read_layouts(transaction, plan.table_id, layout); !layouts.empty())
      settings_.merge = layouts.rbegin()->second.policy;
    table.emplace(settings_, layout, ledger::read_table(transaction, plan.table_id));
    table->entry.is_shared = table->entry.is_shared || settings_.merge.is_shared;
    table->entry.columns.resize(plan.stored.size());
    table->entry.layout_id = ledger::enter_layout(transaction, plan.table_id, layout, settings_.merge);
    prepare_fingerprint(transaction, *table);
  }

  std::optional<LoadedTable> table;  // unless it is no longer as elek has left it

 private:
  TableSettings settings_;
};

// Where the former table has each column of the present contract.
StoredCells cells_for(Transaction& transaction, const LoadedTable& former, const Heirs& heirs,
                      const Input& input) {
  const ledger::StoredProtection protection = ledger::read_protection(transaction, former.entry.id);
  std::vector<StoredCells::Source> sources(input.sent.fields.size());
  for (const auto [index, slot] : std::views::enumerate(former.layout.slots())) {
    const std::string name = to_lower(slot.column.name);
    const bool is_hash = protection.hashed.contains(name);
    if (heirs.contains(name) && (!is_hash || (protection.fingerprint == input.protection.fingerprint() &&
                                              input.protection.hashes(heirs.at(name)))))
      sources[heirs.at(name)] = {static_cast<std::size_t>(index), is_hash};
  }
  return {std::move(sources), former.layout};
}

// By the former table's names. None if one is of its key, as the rows must then go whole.
std::vector<std::string> blanked_in(const LoadedTable& former, const Heirs& heirs, const Input& input,
                                    std::span<const std::string> blanked) {
  std::vector<std::string> names(blanked.begin(), blanked.end());
  for (const auto& [name, heir] : heirs)
    if (std::ranges::contains(blanked, to_lower(input.sent.fields[heir].column.name))) names.push_back(name);
  const bool is_of_the_key = std::ranges::any_of(former.layout.key(), [&](const RowLayout::Slot& slot) {
    return std::ranges::contains(names, to_lower(slot.column.name));
  });
  return is_of_the_key ? std::vector<std::string>() : names;
}

// Only its addresses, as nothing else is the same person's in another source's table.
ForgottenValues addresses_of(const Eraser& eraser, const Input& input) {
  ForgottenValues addresses(input);
  if (eraser.recorded().digests[0].are_addresses)
    addresses.add({eraser.recorded().salt, {eraser.recorded().digests[0]}});
  return addresses;
}

void erase_from_former_table(Transaction& transaction, Run& run, const LoadedTable& table,
                             const ledger::Kin& kin, Eraser& eraser, std::span<const std::string> blanked,
                             ForgetFindings& findings) {
  const std::string place = fmt::format("the table {}, which into no longer names", kin.target);
  const FormerTable former(transaction, kin.target, run.session);
  if (!former.table) return findings.leave(place, "it has been altered, so drop it and forget again");
  const Input& input = table.settings.input;
  const Heirs heirs = ledger::heirs_of_columns(transaction, kin.target, input);
  const ForgottenValues addresses = addresses_of(eraser, input);
  const bool is_ours = kin.has_same_origin || !addresses.empty();
  StoredCells cells = cells_for(transaction, *former.table, heirs, input);
  const bool can_be_searched = std::ranges::all_of(eraser.sought().columns, [&](std::size_t column) {
    return cells.sources[input.protection.in_contract(column)].slot.has_value();
  });
  if (!can_be_searched && is_ours)
    findings.leave(place,
                   "it lacks the column of --where, or hashes it otherwise, so drop it and forget again");

  const std::vector<std::string> names = blanked_in(*former.table, heirs, input, blanked);
  RowEraser rows(transaction, *former.table, std::move(cells), names, run.session.resources);
  rows.find(kin.has_same_origin || addresses.empty() ? eraser.values() : addresses);
  if (!is_ours && !rows.keys.empty())
    findings.leave(
        place, "it had another source, so its rows may be someone else's; if not, drop it and forget again");
  if (!is_ours) return;
  rows.erase();
  eraser.note_mentions(former.table->layout, rows.found_rows, names);
  findings.count("former table", kin.target, rows.rows);
  findings.count("history", kin.target + "_history", rows.versions);
  findings.count("undo log", kin.target, rows.logged);
  eraser.erase_records(kin.target, kin.has_same_origin ? eraser.values() : addresses);
}

// The key alone may be that of another table.
std::int64_t delete_rows_with_their_keys(Transaction& transaction, const std::string& model,
                                         const LoadedTable& table, const Eraser& eraser) {
  const Column& key = table.layout.key()[0].column;
  const TableShape shape = transaction.describe(model);
  if (table.layout.key().size() != 1 || shape.find(key.name) == nullptr || eraser.rows.keys.empty()) return 0;
  const std::string name = shape.find(key.name)->name;
  std::set<std::string> theirs;
  Arena bytes;
  for (const std::string& packed : eraser.rows.keys)
    theirs.insert(to_text(table.layout.value(bytes.keep(packed), 0), key.type));
  std::set<std::string> found;
  transaction.query(
      fmt::format("SELECT CAST({} AS TEXT), m.* FROM {} AS m", quote_name(name),
                  transaction.dialect().table(model)),
      {}, [&](SqlRow row) {
        if (theirs.contains(row[0].text()) && std::ranges::any_of(row, [&](const SqlValue& cell) {
              return eraser.mentions.may_be_in(cell.bytes());
            }))
          found.insert(row[0].text());
      });
  std::int64_t count = 0;
  for (const std::string& text : found) count += ModelGate(transaction, model).delete_rows_with(name, text);
  return count;
}

}  // namespace

void erase_from_former_tables(Transaction& transaction, Run& run, const LoadedTable& table, Eraser& eraser,
                              std::span<const std::string> blanked, ForgetFindings& findings) {
  for (const ledger::Kin& kin : ledger::kin_of(transaction, table.settings.subject.target)) {
    if ((!kin.has_same_origin && !kin.is_superseded) ||
        std::ranges::any_of(run.pipeline.tables, [&](const TableSettings& each) {
          return equal_ignoring_case(each.subject.target, kin.target);
        }))
      continue;
    findings.targets.insert({kin.target, kin.target + "_history"});
    if (transaction.has_table(kin.target)) {
      erase_from_former_table(transaction, run, table, kin, eraser, blanked, findings);
      continue;
    }
    ledger::erase_all_records(transaction, kin.target);
    if (const std::string history = kin.target + "_history";
        transaction.has_table(history) && ledger::definition_of(transaction, history).starts_with("history"))
      findings.leave(fmt::format("the table {}, whose own table is gone", history), "drop it");
  }
}

// Such a model cannot be computed again, so its rows are known by their keys, by a text column that has the
// name of the one that was asked for, and by any that has the person's address.
void erase_from_former_models(Transaction& transaction, Run& run, const LoadedTable& table,
                              const Eraser& eraser, ForgetFindings& findings) {
  const Dialect& dialect = transaction.dialect();
  for (const std::string& name : ledger::built_models(transaction)) {
    if (std::ranges::contains(run.pipeline.models, name, &ModelDefinition::name) ||
        !transaction.has_table(name) || !ledger::definition_of(transaction, name).starts_with("model"))
      continue;
    bool has_a_namesake = false;
    std::int64_t count = delete_rows_with_their_keys(transaction, name, table, eraser);
    for (const TableShape::Column& column : transaction.describe(name).columns) {
      if (column.type && column.type->kind != Kind::text) continue;
      const bool is_namesake =
          eraser.sought().columns.size() == 1 &&
          equal_ignoring_case(column.name, table.settings.subject.columns[eraser.sought().columns[0]].name);
      std::set<std::string> texts;
      transaction.query(
          fmt::format("SELECT DISTINCT {} FROM {}", quote_name(column.name), dialect.table(name)), {},
          [&](SqlRow row) {
            if (eraser.mentions.has_an_address(row[0].bytes()) ||
                (is_namesake && eraser.mentions.is_a_name(row[0].bytes())))
              texts.insert(row[0].text());
          });
      has_a_namesake |= is_namesake && eraser.mentions.has_names();
      for (const std::string& text : texts)
        count += ModelGate(transaction, name).delete_rows_with(column.name, text);
    }
    findings.count("former model", name, count);
    findings.targets.insert(to_lower(name));
    if (!has_a_namesake && count == 0)
      run.session.report.warn(fmt::format(
          "{} was a model, and this pipeline cannot compute it; drop it if it may have those rows", name));
  }
}

}  // namespace elek
