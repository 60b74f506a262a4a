#include "read/arrow/rows.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/util/decimal.h>

#include <new>

namespace elek {
namespace {

// A builder fails only for want of memory.
template <typename T>
T built(arrow::Result<T> result) {
  if (!result.ok()) throw std::bad_alloc();
  return std::move(result).ValueUnsafe();
}

std::shared_ptr<arrow::DataType> arrow_type(Type type) {
  switch (type.kind) {
    case Kind::boolean: return arrow::boolean();
    case Kind::integer: return arrow::int64();
    case Kind::real: return arrow::float64();
    case Kind::decimal: return arrow::decimal128(type.precision, type.scale);
    case Kind::date: return arrow::date32();
    case Kind::time: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::timestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    default: return arrow::utf8();
  }
}

arrow::Status append(arrow::ArrayBuilder& builder, Value value, Kind kind) {
  if (value.is_null()) return builder.AppendNull();
  switch (kind) {
    case Kind::boolean: return static_cast<arrow::BooleanBuilder&>(builder).Append(value.integer() != 0);
    case Kind::integer: return static_cast<arrow::Int64Builder&>(builder).Append(value.integer());
    case Kind::real: return static_cast<arrow::DoubleBuilder&>(builder).Append(value.real());
    case Kind::decimal:
      return static_cast<arrow::Decimal128Builder&>(builder).Append(arrow::Decimal128(
          static_cast<std::int64_t>(value.exact() >> 64), static_cast<std::uint64_t>(value.exact())));
    case Kind::date:
      return static_cast<arrow::Date32Builder&>(builder).Append(static_cast<std::int32_t>(value.integer()));
    case Kind::time: return static_cast<arrow::Time64Builder&>(builder).Append(value.integer());
    case Kind::timestamp: return static_cast<arrow::TimestampBuilder&>(builder).Append(value.integer());
    default: return static_cast<arrow::StringBuilder&>(builder).Append(value.text());
  }
}

}  // namespace

ArrowRows::ArrowRows(std::vector<Column> columns) : columns_(std::move(columns)) {
  arrow::FieldVector fields;
  for (const Column& column : columns_) fields.push_back(arrow::field(column.name, arrow_type(column.type)));
  builder_ = built(arrow::RecordBatchBuilder::Make(arrow::schema(fields), arrow::system_memory_pool(), 16));
}

void ArrowRows::add(std::span<const Value> row) {
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Type type = columns_[index].type;
    if (!append(*builder_->GetField(static_cast<int>(index)), row[index], type.kind).ok())
      throw std::bad_alloc();
    bytes_ += sizeof(Value) +
              (type.storage() == Storage::text && !row[index].is_null() ? row[index].text().size() : 0);
  }
}

std::shared_ptr<arrow::RecordBatch> ArrowRows::take() {
  bytes_ = 0;
  return built(builder_->Flush());
}

}  // namespace elek
