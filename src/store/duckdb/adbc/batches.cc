#include "store/duckdb/adbc/batches.h"

#include <new>

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include "store/cells.h"
#include "types/packing.h"

namespace elek::adbc {
namespace {

// A builder fails only for want of memory.
void check(const arrow::Status& status) {
  if (!status.ok()) throw std::bad_alloc();
}

class BatchMaker {
 public:
  explicit BatchMaker(std::size_t rows) : rows_(rows) {}

  template <typename Builder>
  void add(std::string_view name, const std::shared_ptr<arrow::DataType>& type, const auto& append,
           Builder builder = Builder(arrow::system_memory_pool())) {
    check(builder.Reserve(static_cast<std::int64_t>(rows_)));
    for (std::size_t row = 0; row < rows_; ++row) append(builder, row);
    std::shared_ptr<arrow::ArrayData> data;
    check(builder.FinishInternal(&data));
    data->type = type;
    fields_.push_back(arrow::field(std::string(name), type));
    columns_.push_back(std::move(data));
  }

  std::shared_ptr<arrow::RecordBatch> finish() {
    return arrow::RecordBatch::Make(arrow::schema(fields_), static_cast<std::int64_t>(rows_), columns_);
  }

 private:
  std::size_t rows_;
  arrow::FieldVector fields_;
  arrow::ArrayDataVector columns_;
};

// Unpacks the value at each cursor, and moves it on.
void add_column(BatchMaker& batch, const RowLayout::Slot& slot, std::span<const char*> cursors) {
  const auto each = [&](auto convert) {
    return [&, convert](auto& builder, std::size_t row) {
      Value value;
      cursors[row] = unpack(cursors[row], slot.storage, value);
      if (value.is_null()) {
        builder.UnsafeAppendNull();
      } else if constexpr (std::same_as<decltype(convert(value)), std::string_view>) {
        check(builder.Append(convert(value)));
      } else {
        builder.UnsafeAppend(convert(value));
      }
    };
  };
  const auto integers = each([](Value value) { return value.integer(); });
  const auto& [name, type, secrecy, untyped] = slot.column;
  switch (type.kind) {
    case Kind::boolean:
      return batch.add<arrow::BooleanBuilder>(name, arrow::boolean(),
                                              each([](Value value) { return value.integer() != 0; }));
    case Kind::integer: return batch.add<arrow::Int64Builder>(name, arrow::int64(), integers);
    case Kind::real:
      return batch.add<arrow::DoubleBuilder>(name, arrow::float64(),
                                             each([](Value value) { return value.real(); }));
    case Kind::decimal: {
      const auto decimal = arrow::decimal128(type.precision, type.scale);
      return batch.add(name, decimal, each([](Value value) {
                         return arrow::Decimal128(static_cast<std::int64_t>(value.exact() >> 64U),
                                                  static_cast<std::uint64_t>(value.integer()));
                       }),
                       arrow::Decimal128Builder(decimal, arrow::system_memory_pool()));
    }
    case Kind::date:
      return batch.add<arrow::Int32Builder>(name, arrow::date32(), each([](Value value) {
                                              return static_cast<std::int32_t>(value.integer());
                                            }));
    case Kind::time:
      return batch.add<arrow::Int64Builder>(name, arrow::time64(arrow::TimeUnit::MICRO), integers);
    case Kind::timestamp:
      return batch.add<arrow::Int64Builder>(name, arrow::timestamp(arrow::TimeUnit::MICRO), integers);
    default:
      return batch.add<arrow::StringBuilder>(name, arrow::utf8(),
                                             each([](Value value) { return value.text(); }));
  }
}

SqlValue moment_cell(std::int64_t moment, Kind kind, Arena& arena) {
  const Micros tick = kind == Kind::date ? day : 1;
  if (moment < earliest_moment / tick || moment > latest_moment / tick) return "out of range";
  char* start = arena.allocate(moment_text_max);
  return std::string_view(start, (kind == Kind::date   ? write_date
                                  : kind == Kind::time ? write_time
                                                       : write_timestamp)(start, moment));
}

SqlValue cell_of(const arrow::Array& column, std::int64_t row, Arena& arena) {
  if (column.IsNull(row)) return {};
  const arrow::ArrayData& data = *column.data();
  switch (column.type_id()) {
    case arrow::Type::BOOL: return static_cast<const arrow::BooleanArray&>(column).Value(row);
    case arrow::Type::INT32: return data.GetValues<std::int32_t>(1)[row];
    case arrow::Type::INT64: return data.GetValues<std::int64_t>(1)[row];
    case arrow::Type::DOUBLE: return data.GetValues<double>(1)[row];
    case arrow::Type::STRING: return static_cast<const arrow::StringArray&>(column).GetView(row);
    case arrow::Type::BINARY: return Blob{static_cast<const arrow::BinaryArray&>(column).GetView(row)};
    case arrow::Type::DATE32: return moment_cell(data.GetValues<std::int32_t>(1)[row], Kind::date, arena);
    case arrow::Type::TIME64: return moment_cell(data.GetValues<std::int64_t>(1)[row], Kind::time, arena);
    case arrow::Type::TIMESTAMP:
      if (static_cast<const arrow::TimestampType&>(*data.type).unit() != arrow::TimeUnit::MICRO) break;
      return moment_cell(data.GetValues<std::int64_t>(1)[row], Kind::timestamp, arena);
    case arrow::Type::DECIMAL128: {
      const auto* bytes =
          reinterpret_cast<const char*>(static_cast<const arrow::Decimal128Array&>(column).GetValue(row));
      const int scale = static_cast<const arrow::Decimal128Type&>(*data.type).scale();
      return decimal_cell(
          arena.keep(to_text(Value::exact(load<Int128>(bytes)), {Kind::decimal, decimal_digits_max, scale})));
    }
    default: break;
  }
  const auto scalar = column.GetScalar(row);
  check(scalar.status());
  const std::string_view text = arena.keep((*scalar)->ToString());
  return arrow::is_integer(column.type_id()) ? decimal_cell(text) : text;
}

// The number that elek keeps for a cell, where Arrow has the same one. It spares spelling and parsing it.
std::optional<Int128> exact_cell(const arrow::ArrayData& data, std::int64_t row, Type type) {
  const auto moment = [](std::int64_t ticks, Micros tick) {
    return ticks < earliest_moment / tick || ticks > latest_moment / tick ? std::nullopt
                                                                          : std::optional<Int128>(ticks);
  };
  const arrow::Type::type stored = data.type->id();
  if (type.kind == Kind::integer && stored == arrow::Type::INT64) return data.GetValues<std::int64_t>(1)[row];
  if (type.kind == Kind::date && stored == arrow::Type::DATE32)
    return moment(data.GetValues<std::int32_t>(1)[row], day);
  if (type.kind == Kind::timestamp && stored == arrow::Type::TIMESTAMP &&
      static_cast<const arrow::TimestampType&>(*data.type).unit() == arrow::TimeUnit::MICRO)
    return moment(data.GetValues<std::int64_t>(1)[row], 1);
  if (type.kind == Kind::decimal && stored == arrow::Type::DECIMAL128 &&
      static_cast<const arrow::Decimal128Type&>(*data.type).scale() == type.scale)
    return load<Int128>(data.GetValues<char>(1, (data.offset + row) * std::int64_t{sizeof(Int128)}));
  return std::nullopt;
}

}  // namespace

std::shared_ptr<arrow::RecordBatch> batch_of(std::span<const StoredRow> rows, Slots slots) {
  BatchMaker batch(rows.size());
  std::vector<const char*> cursors(rows.size());
  std::ranges::transform(rows, cursors.begin(), [](const StoredRow& row) { return row.packed.begin(); });
  for (const RowLayout::Slot& slot : slots) add_column(batch, slot, cursors);
  const auto add_integers = [&](const char* name, std::int64_t StoredRow::* member) {
    batch.add<arrow::Int64Builder>(name, arrow::int64(), [&](auto& builder, std::size_t row) {
      builder.UnsafeAppend(rows[row].*member);
    });
  };
  add_integers("_elek_batch", &StoredRow::batch);
  add_integers("_elek_line", &StoredRow::line);
  return batch.finish();
}

std::shared_ptr<arrow::RecordBatch> batch_of(SqlRow values, std::span<const std::string_view> columns) {
  const std::size_t rows = values.size() / columns.size();
  BatchMaker batch(rows);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto cell = [&](std::size_t row) -> const SqlValue& {
      return values[(row * columns.size()) + column];
    };
    const auto each = [&](auto convert) {
      return [&, convert](auto& builder, std::size_t row) {
        check(cell(row).is_null() ? builder.AppendNull() : builder.Append(convert(cell(row))));
      };
    };
    SqlValue::Variant example;
    for (std::size_t row = 0; row < rows && example.index() == 0; ++row) example = cell(row).variant();
    if (std::holds_alternative<std::int64_t>(example)) {
      batch.add<arrow::Int64Builder>(columns[column], arrow::int64(),
                                     each([](const SqlValue& value) { return value.integer(); }));
    } else if (std::holds_alternative<double>(example)) {
      batch.add<arrow::DoubleBuilder>(columns[column], arrow::float64(), each([](const SqlValue& value) {
                                        return std::get<double>(value.variant());
                                      }));
    } else {
      batch.add<arrow::BinaryBuilder>(columns[column],
                                      std::holds_alternative<Blob>(example) ? arrow::binary() : arrow::utf8(),
                                      each([](const SqlValue& value) { return value.bytes(); }));
    }
  }
  return batch.finish();
}

std::shared_ptr<arrow::Array> numbers_from(std::int64_t first, std::int64_t count) {
  BatchMaker batch(static_cast<std::size_t>(count));
  batch.add<arrow::Int64Builder>("", arrow::int64(),
                                 [&](auto& builder, std::size_t) { builder.UnsafeAppend(first++); });
  return batch.finish()->column(0);
}

void visit_packed(const arrow::RecordBatch& batch, Slots slots,
                  const std::function<void(std::string_view, SqlRow)>& on_row) {
  Arena arena;
  Buffer packed;
  const arrow::ArrayVector& columns = batch.columns();
  std::vector<SqlValue> rest(columns.size() - slots.size());
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    packed.clear();
    for (std::size_t index = 0; index < slots.size(); ++index) {
      const arrow::Array& column = *columns[index];
      const auto exact =
          column.IsNull(row) ? std::nullopt : exact_cell(*column.data(), row, slots[index].column.type);
      if (exact) {
        append_packed(packed, Value::exact(*exact), Storage::exact);
      } else {
        pack_cell(packed, cell_of(column, row, arena), slots[index]);
      }
    }
    for (std::size_t index = 0; index < rest.size(); ++index)
      rest[index] = cell_of(*columns[slots.size() + index], row, arena);
    on_row(packed.view(), rest);
  }
}

void visit_rows(const arrow::RecordBatch& batch, const Transaction::OnRow& on_row) {
  Arena arena;
  const arrow::ArrayVector& columns = batch.columns();
  std::vector<SqlValue> cells(columns.size());
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    for (std::size_t column = 0; column < cells.size(); ++column)
      cells[column] = cell_of(*columns[column], row, arena);
    on_row(cells);
  }
}

}  // namespace elek::adbc
