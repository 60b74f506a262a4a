#include "ledger/tables/adoption.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/unicode.h"
#include "store/table_sql.h"

namespace elek::ledger {
namespace {

// Empty if there is none.
std::string column_fault(const TableShape::Column* declared, const Column& column, bool in_key,
                         const Dialect& dialect) {
  if (declared == nullptr)
    return fmt::format("it has no column {} ({})", column.name, dialect.column_type(column.type));
  if (declared->generated) return fmt::format("its column {} is generated", declared->name);
  if (declared->is_always_identity && !in_key)
    return fmt::format(
        "its column {} is GENERATED ALWAYS AS IDENTITY, which no update may set; make it BY DEFAULT",
        declared->name);
  if (declared->has_own_equality)
    return fmt::format("its column {} has a collation that may take different texts for equal",
                       declared->name);
  if (declared->name != column.name && dialect.traits.minds_letter_case)
    return fmt::format("its column {} differs from the contract's {} in letter case", declared->name,
                       column.name);
  if (dialect.holds(*declared, column)) return "";
  return fmt::format("its column {} is {}, but the contract's {} is {}", declared->name, declared->declared,
                     column.name, column.type.name());
}

bool has_row(TablePort& transaction, const TableRequest& request, const std::string& condition) {
  return !condition.empty() &&
         transaction.integer(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1",
                                         transaction.dialect().table(request.target), condition)) != 0;
}

std::string value_fault(TablePort& transaction, const TableRequest& request, const Column& column) {
  if (!has_row(transaction, request, transaction.dialect().foreign_values(column))) return "";
  return fmt::format("its column {} has values that are no {} as elek stores one", column.name,
                     column.type.name());
}

std::vector<std::string> column_faults(const TableShape& shape, const RowLayout& layout,
                                       const Dialect& dialect) {
  std::vector<std::string> faults;
  std::set<const TableShape::Column*> loaded;
  for (const auto [index, slot] : std::views::enumerate(layout.slots())) {
    const TableShape::Column* declared = shape.find(slot.column.name);
    loaded.insert(declared);
    faults.push_back(column_fault(declared, slot.column, index < std::ssize(layout.key()), dialect));
  }
  std::erase(faults, "");
  for (const TableShape::Column& other : shape.columns)
    if (!loaded.contains(&other) && other.required && !other.has_default)
      faults.push_back(fmt::format("its column {} needs a value, and has no default", other.name));
  return faults;
}

bool has_key(TablePort& transaction, const TableRequest& request, const TableShape& shape) {
  const Slots key = request.layout.key();
  const auto is_ours = [&](const std::vector<std::string>& names) {
    return names.size() == key.size() && std::ranges::all_of(key, [&](const RowLayout::Slot& slot) {
             return std::ranges::contains(names, shape.find(slot.column.name)->name);
           });
  };
  if (transaction.dialect().traits.constrains_keys) return std::ranges::any_of(shape.keys, is_ours);
  return transaction.integer(fmt::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                                         transaction.dialect().table(request.target), names_of(key))) == 0;
}

std::vector<std::string> value_faults(TablePort& transaction, const TableRequest& request) {
  std::vector<std::string> faults;
  for (const RowLayout::Slot& slot : request.layout.key())
    if (has_row(transaction, request, quote_name(slot.column.name) + " IS NULL"))
      faults.push_back(fmt::format("its key column {} has nulls", slot.column.name));
  for (const RowLayout::Slot& slot : request.layout.slots())
    faults.push_back(value_fault(transaction, request, slot.column));
  std::erase(faults, "");
  return faults;
}

std::vector<std::string> faults_of(TablePort& transaction, const TableRequest& request,
                                   const TableShape& shape) {
  if (request.layout.keyless()) return {"without a key, elek cannot tell its rows from new ones"};
  if (shape.hides_rows) return {"row-level security may hide its rows from elek"};
  if (shape.find("_elek_batch") != nullptr || shape.find("_elek_line") != nullptr)
    return {
        "its columns _elek_batch and _elek_line belong to another ledger, or to another name of the table"};
  if (auto faults = column_faults(shape, request.layout, transaction.dialect()); !faults.empty())
    return faults;
  if (auto faults = value_faults(transaction, request); !faults.empty()) return faults;
  if (!has_key(transaction, request, shape))
    return {fmt::format("{} ({})",
                        transaction.dialect().traits.constrains_keys
                            ? "it has no primary key or unique index on"
                            : "some of its rows have the same key",
                        names_of(request.layout.key()))};
  return {};
}

std::string additions(const TableRequest& request, const Dialect& dialect) {
  std::string words = fmt::format("the columns _elek_batch {0} and _elek_line {0}, null in its present rows",
                                  dialect.column_type({Kind::integer}));
  if (dialect.traits.constrains_keys && !request.indexes.empty())
    words += fmt::format(", and where it has none, an index on {}", fmt::join(request.indexes, " and on "));
  return words;
}

}  // namespace

void verify_adoptable(TablePort& transaction, const TableRequest& request, const TableShape& shape) {
  const std::string foreign = fmt::format("the store has a table {} that elek did not load", request.target);
  if (const std::vector<std::string> faults = faults_of(transaction, request, shape); !faults.empty())
    throw Error(ErrorKind::usage,
                printable(fmt::format("{}, and cannot adopt: {}", foreign, fmt::join(faults, "; "))),
                request.place, "change the table or the contract, or set \"into\" to another name");
  if (!request.adopt)
    throw Error(
        ErrorKind::usage,
        fmt::format("{}. It fits, and elek would add {}", foreign, additions(request, transaction.dialect())),
        request.place, R"(set "adopt: true" to allow that, or "into" to another name)");
}

void verify_column_adoptable(TablePort& transaction, const TableRequest& request, const TableShape& shape,
                             const Column& column) {
  std::string fault = column_fault(shape.find(column.name), column, false, transaction.dialect());
  if (fault.empty()) fault = value_fault(transaction, request, column);
  if (!fault.empty())
    throw Error(ErrorKind::usage,
                printable(fmt::format("the table {} has a column {} already, but {}", request.target,
                                      column.name, fault)),
                request.place, "change the table or the contract");
}

void adopt_table(TablePort& transaction, const TableRequest& request, Report& report) {
  const TableShape shape = transaction.describe(request.target);
  for (const RowLayout::Slot& slot : request.layout.slots())
    if (shape.find(slot.column.name)->is_always_identity)
      report.warn(
          fmt::format("elek writes the source's values into {}, and does not move its sequence; call setval "
                      "before anything else inserts rows",
                      slot.column.name));
  const Dialect& dialect = transaction.dialect();
  for (const char* column : {"_elek_batch", "_elek_line"})
    transaction.execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}", dialect.table(request.target), column,
                                    dialect.column_type({Kind::integer})));
  report.warn(fmt::format("adopted the table {}, and added {}", request.target, additions(request, dialect)));
}

}  // namespace elek::ledger
