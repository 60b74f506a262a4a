// PostgreSQL's binary format, which the server need not parse.
#pragma once

#include <span>

#include "base/buffer.h"
#include "store/postgres/connection.h"
#include "store/table_shape.h"
#include "types/type.h"

namespace elek::postgres {

// How a column takes its values.
struct Encoding {
  Type type;
  Oid oid;  // of the type, if it is sent in an array
  bool is_jsonb = false;

  static Encoding of(Type type);
  static Encoding of(Type type, const TableShape::Column& declared);
};

// A length and the bytes, as in COPY and in arrays.
void append_field(Buffer& out, Value value, const Encoding& encoding);
void append_field(Buffer& out, const SqlValue& value);
void append_field_count(Buffer& out, std::size_t count);

Parameter parameter_of(const SqlValue& value);
// An array of `count` values, whose fields have been appended to `fields`.
Parameter array_of(const Buffer& fields, std::size_t count, Oid element);

}  // namespace elek::postgres
