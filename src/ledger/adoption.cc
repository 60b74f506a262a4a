#include "ledger/adoption.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/unicode.h"
#include "store/table_sql.h"

namespace elek::ledger {
namespace {

std::vector<std::string> column_faults(const TableShape& shape, const RowLayout& layout,
                                       const Dialect& dialect) {
  std::vector<std::string> faults;
  std::set<const TableShape::Column*> loaded;
  for (const RowLayout::Slot& slot : layout.slots()) {
    const Column& column = slot.column;
    const TableShape::Column* declared = shape.find(column.name);
    loaded.insert(declared);
    if (declared == nullptr) {
      faults.push_back(
          fmt::format("it has no column {} ({})", column.name, dialect.column_type(column.type)));
    } else if (declared->generated) {
      faults.push_back(fmt::format("its column {} is generated", declared->name));
    } else if (declared->has_own_equality) {
      faults.push_back(fmt::format("its column {} has a collation that may take different texts for equal",
                                   declared->name));
    } else if (declared->name != column.name && dialect.minds_letter_case()) {
      faults.push_back(fmt::format("its column {} differs from the contract's {} in letter case",
                                   declared->name, column.name));
    } else if (!dialect.holds(*declared, column)) {
      faults.push_back(fmt::format("its column {} is {}, but the contract's {} is {}", declared->name,
                                   declared->declared, column.name, column.type.name()));
    }
  }
  for (const TableShape::Column& other : shape.columns)
    if (!loaded.contains(&other) && other.required && !other.has_default)
      faults.push_back(fmt::format("its column {} needs a value, and has no default", other.name));
  return faults;
}

bool has_key(Transaction& transaction, const TableRequest& request, const TableShape& shape) {
  const Slots key = request.layout.key();
  const auto is_ours = [&](const std::vector<std::string>& names) {
    return names.size() == key.size() && std::ranges::all_of(key, [&](const RowLayout::Slot& slot) {
             return std::ranges::contains(names, shape.find(slot.column.name)->name);
           });
  };
  if (transaction.dialect().constrains_keys()) return std::ranges::any_of(shape.keys, is_ours);
  return transaction.integer(fmt::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                                         transaction.dialect().table(request.target), names_of(key))) == 0;
}

std::vector<std::string> value_faults(Transaction& transaction, const TableRequest& request) {
  std::vector<std::string> faults;
  const auto look_for = [&](const std::string& condition, std::string fault) {
    if (!condition.empty() &&
        transaction.integer(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1",
                                        transaction.dialect().table(request.target), condition)) != 0)
      faults.push_back(std::move(fault));
  };
  for (const RowLayout::Slot& slot : request.layout.key())
    look_for(quote_name(slot.column.name) + " IS NULL",
             fmt::format("its key column {} has nulls", slot.column.name));
  for (const RowLayout::Slot& slot : request.layout.slots())
    look_for(transaction.dialect().foreign_values(slot.column),
             fmt::format("its column {} has values that are no {} as elek stores one", slot.column.name,
                         slot.column.type.name()));
  return faults;
}

std::vector<std::string> faults_of(Transaction& transaction, const TableRequest& request,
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
                        transaction.dialect().constrains_keys() ? "it has no primary key or unique index on"
                                                                : "some of its rows have the same key",
                        names_of(request.layout.key()))};
  return {};
}

}  // namespace

void adopt_table(Transaction& transaction, const TableRequest& request, const TableShape& shape,
                 Report& report) {
  const std::string foreign = fmt::format("the store has a table {} that elek did not load", request.target);
  if (const std::vector<std::string> faults = faults_of(transaction, request, shape); !faults.empty())
    throw Error(ErrorKind::usage,
                printable(fmt::format("{}, and cannot adopt: {}", foreign, fmt::join(faults, "; "))),
                request.place, "change the table or the contract, or set \"into\" to another name");

  const Dialect& dialect = transaction.dialect();
  const std::string type = dialect.column_type({Kind::integer});
  std::string additions =
      fmt::format("the columns _elek_batch {0} and _elek_line {0}, null in its present rows", type);
  if (dialect.constrains_keys() && !request.indexes.empty())
    additions +=
        fmt::format(", and where it has none, an index on {}", fmt::join(request.indexes, " and on "));
  if (!request.adopt)
    throw Error(ErrorKind::usage, fmt::format("{}. It fits, and elek would add {}", foreign, additions),
                request.place, R"(set "adopt: true" to allow that, or "into" to another name)");
  for (const char* column : {"_elek_batch", "_elek_line"})
    transaction.execute(
        fmt::format("ALTER TABLE {} ADD COLUMN {} {}", dialect.table(request.target), column, type));
  report.warn(fmt::format("adopted the table {}, and added {}", request.target, additions));
}

}  // namespace elek::ledger
