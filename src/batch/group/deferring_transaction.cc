#include "batch/group/deferring_transaction.h"

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {

Transaction& DeferringTransaction::flushed() {
  rows_.flush();
  ledger_.flush();
  return inner_;
}

std::unique_ptr<TableRows> DeferringTransaction::write_rows(std::string_view table, const RowLayout& layout) {
  if (!equal_ignoring_case(table, table_)) return inner_.write_rows(table, layout);
  if (&layout == &layout_) return rows_.open();
  // Its rows are sought by other columns, as for `unique`, which only the store can do.
  rows_.stop_deferring();
  return inner_.write_rows(table, layout);
}

void DeferringTransaction::insert(std::string_view table, std::span<const std::string_view> columns,
                                  SqlRow values) {
  for (; !values.empty(); values = values.subspan(columns.size())) {
    LedgerRow row;
    row.reserve(columns.size());
    for (const auto [column, value] : std::views::zip(columns, values)) row.push_back({column, value});
    ledger_.insert(table, std::move(row));
  }
}

}  // namespace elek
