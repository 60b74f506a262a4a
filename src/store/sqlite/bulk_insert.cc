#include "store/sqlite/bulk_insert.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/store.h"

namespace elek::sqlite {

BulkInsert::BulkInsert(Connection& connection, std::string target, std::size_t width)
    : connection_(connection),
      target_(std::move(target)),
      width_(width),
      rows_at_once_(std::clamp<std::size_t>(1000 / width, 1, 128)) {}

void BulkInsert::write(SqlRow cells) {
  while (!cells.empty()) {
    const std::size_t rows = cells.size() >= rows_at_once_ * width_ ? rows_at_once_ : 1;
    std::optional<Statement>& insert = rows == 1 ? one_ : many_;
    // OR FAIL spares the statement a journal of its own; a failure ends the transaction anyway.
    if (!insert)
      insert.emplace(connection_,
                     fmt::format("INSERT OR FAIL INTO {} VALUES {}", target_,
                                 fmt::join(std::vector(rows, '(' + placeholders(width_) + ')'), ", ")));
    for (int index = 0; const SqlValue& cell : cells.first(rows * width_)) insert->bind(++index, cell);
    insert->step();
    require_all_written(sqlite3_changes64(connection_.handle()), rows);
    cells = cells.subspan(rows * width_);
  }
}

}  // namespace elek::sqlite
