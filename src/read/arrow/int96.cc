#include "read/arrow/int96.h"

#include <arrow/type.h>
#include <parquet/column_reader.h>

#include "base/error.h"
#include "base/interrupt.h"

namespace elek {

arrow::TimeUnit::type unit_for_int96(parquet::ParquetFileReader& file, const std::vector<int>& leaves) {
  constexpr std::int64_t days_max = 106'750;  // from 1970, in 64 bits of nanoseconds
  constexpr std::size_t batch = 1024;
  std::vector<parquet::Int96> values(batch);
  std::vector<std::int16_t> levels(2 * batch);
  bool has_nanos = false;
  bool is_far = false;
  for (const int leaf : leaves) {
    if (file.metadata()->schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
      const auto column = std::static_pointer_cast<parquet::Int96Reader>(file.RowGroup(group)->Column(leaf));
      for (std::int64_t count = 0;
           column->HasNext() &&
           column->ReadBatch(batch, levels.data(), &levels[batch], values.data(), &count) != 0;
           stop_if_interrupted()) {
        for (const parquet::Int96& value : std::span(values).first(static_cast<std::size_t>(count))) {
          const parquet::DecodedInt96 moment = parquet::DecodeInt96Timestamp(value);
          has_nanos = has_nanos || moment.nanoseconds % 1000 != 0;
          is_far = is_far || std::abs(static_cast<std::int64_t>(moment.days_since_epoch)) > days_max;
        }
      }
    }
  }
  if (has_nanos && is_far)
    throw Error(
        ErrorKind::input,
        "its INT96 timestamps have both nanoseconds and years outside 1678 to 2261, and elek never rounds",
        {}, "have them written in microseconds");
  return has_nanos ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

std::shared_ptr<arrow::DataType> with_int96_in_utc(const parquet::arrow::SchemaField& field,
                                                   const parquet::SchemaDescriptor& schema) {
  const std::shared_ptr<arrow::DataType>& type = field.field->type();
  if (field.is_leaf())
    return schema.Column(field.column_index)->physical_type() == parquet::Type::INT96 &&
                   type->id() == arrow::Type::TIMESTAMP
               ? arrow::timestamp(static_cast<const arrow::TimestampType&>(*type).unit(), "UTC")
               : type;
  arrow::FieldVector children;
  for (const parquet::arrow::SchemaField& child : field.children)
    children.push_back(child.field->WithType(with_int96_in_utc(child, schema)));
  switch (type->id()) {
    case arrow::Type::STRUCT: return arrow::struct_(children);
    case arrow::Type::LIST: return arrow::list(children[0]);
    case arrow::Type::MAP: return std::make_shared<arrow::MapType>(children[0]);
    default: return type;
  }
}

}  // namespace elek
