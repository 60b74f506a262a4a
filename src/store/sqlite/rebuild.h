#pragma once

#include "store/store.h"

namespace elek::sqlite {

// See TablePort::rebuild_table. SQLite can change neither a type nor a key, so the table is made anew.
void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout);

}  // namespace elek::sqlite
