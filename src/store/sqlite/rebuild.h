#pragma once

#include "store/store.h"

namespace elek::sqlite {

// The statements for its indexes and triggers. Throws if something else hangs on the table.
std::vector<std::string> parts_to_make_again(Transaction& transaction, std::string_view table,
                                             const RowLayout& layout);
// See TablePort::rebuild_table. SQLite can change neither a type nor a key, so the table is made anew.
void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout);

}  // namespace elek::sqlite
