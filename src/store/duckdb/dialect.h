#pragma once

#include "store/sql.h"
#include "store/typed_dialect.h"

namespace elek::duckdb {

const TypedDialect& dialect();
// A parameter, written into its statement.
std::string literal_of(const SqlValue& value);
// Sets what elek makes of the type that a column is declared with.
void interpret_type(TableShape::Column& column);

}  // namespace elek::duckdb
