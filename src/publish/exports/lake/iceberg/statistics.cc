#include "publish/exports/lake/iceberg/statistics.h"

#include <parquet/statistics.h>

#include "base/buffer.h"

namespace elek::lake::iceberg {
namespace {

using Bound = std::variant<Int128, double, std::string>;

Bound bound_of(const std::string& plain, parquet::Type::type physical) {
  switch (physical) {
    case parquet::Type::BOOLEAN: return Int128{plain[0] & 1};
    case parquet::Type::INT32: return Int128{load<std::int32_t>(plain.data())};
    case parquet::Type::INT64: return Int128{load<std::int64_t>(plain.data())};
    case parquet::Type::DOUBLE: return load<double>(plain.data());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY: {
      Int128 digits = (plain[0] & 0x80) != 0 ? -1 : 0;
      for (const char byte : plain) digits = (digits * 256) + static_cast<unsigned char>(byte);
      return digits;
    }
    default: return plain;
  }
}

// Long text is cut. An upper bound then needs a character that can be raised.
std::optional<std::string> shortened(std::string text, bool is_upper) {
  constexpr std::size_t size_max = 32;
  if (text.size() <= size_max) return text;
  std::size_t size = size_max;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  while (is_upper && size > 0 && static_cast<unsigned char>(text[size - 1]) >= 0x7f) --size;
  if (size == 0) return std::nullopt;
  text.resize(size);
  if (is_upper) ++text.back();
  return text;
}

// Iceberg's bytes for a single value.
std::optional<std::string> bytes_for(const Bound& bound, Kind kind, bool is_upper) {
  if (const auto* text = std::get_if<std::string>(&bound)) return shortened(*text, is_upper);
  if (const auto* real = std::get_if<double>(&bound))
    return std::string(reinterpret_cast<const char*>(real), sizeof *real);
  const auto& number = std::get<Int128>(bound);
  std::string bytes(reinterpret_cast<const char*>(&number), sizeof number);
  if (kind == Kind::boolean) return bytes.substr(0, 1);
  if (kind != Kind::decimal) return bytes.substr(0, kind == Kind::date ? 4 : 8);
  // Big-endian, and with no byte that only repeats the sign.
  while (bytes.size() > 1 && bytes.back() == ((bytes[bytes.size() - 2] & 0x80) != 0 ? '\xff' : '\0'))
    bytes.pop_back();
  std::ranges::reverse(bytes);
  return bytes;
}

struct ColumnStatistics {
  std::int64_t bytes = 0;
  std::optional<std::int64_t> nulls = 0;
  std::optional<Bound> lower;
  std::optional<Bound> upper;
  bool has_bounds = true;

  void add(const parquet::ColumnChunkMetaData& chunk) {
    bytes += chunk.total_compressed_size();
    const std::shared_ptr<parquet::Statistics> known = chunk.statistics();
    nulls =
        nulls && known && known->HasNullCount() ? std::optional(*nulls + known->null_count()) : std::nullopt;
    if (!known || !known->HasMinMax()) {
      has_bounds = has_bounds && known && known->HasNullCount() && known->null_count() == chunk.num_values();
      return;
    }
    const Bound least = bound_of(known->EncodeMin(), chunk.type());
    const Bound most = bound_of(known->EncodeMax(), chunk.type());
    if (!lower || least < *lower) lower = least;
    if (!upper || *upper < most) upper = most;
  }
};

}  // namespace

Json statistics_of(const parquet::FileMetaData& file, std::span<const Column> columns,
                   std::span<const int> field_ids) {
  Json entry;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    ColumnStatistics found;
    for (int group = 0; group < file.num_row_groups(); ++group)
      if (const auto rows = file.RowGroup(group); rows->num_rows() != 0)
        found.add(*rows->ColumnChunk(static_cast<int>(column)));
    const auto put = [&](const char* map, const auto& value) {
      if (value) entry[map].push_back({{"key", field_ids[column]}, {"value", *value}});
    };
    put("column_sizes", std::optional(found.bytes));
    put("value_counts", std::optional(file.num_rows()));
    put("null_value_counts", found.nulls);
    if (!found.has_bounds || !found.lower || !found.upper) continue;
    put("lower_bounds", bytes_for(*found.lower, columns[column].type.kind, false));
    put("upper_bounds", bytes_for(*found.upper, columns[column].type.kind, true));
  }
  return entry;
}

}  // namespace elek::lake::iceberg
