// Spark and Hive write instants as INT96: a day and its nanoseconds, with no word of a zone.
#pragma once

#include <arrow/type_fwd.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

namespace elek {

// The unit in which these columns lose nothing. No unit of 64 bits holds both nanoseconds and the year 9999,
// so it reads the values to see. Throws an Error of kind `input` if the file has both.
arrow::TimeUnit::type unit_for_int96(parquet::ParquetFileReader& file, const std::vector<int>& leaves);

// The field's type with each INT96 in it as an instant.
std::shared_ptr<arrow::DataType> with_int96_in_utc(const parquet::arrow::SchemaField& field,
                                                   const parquet::SchemaDescriptor& schema);

}  // namespace elek
