#include "read/arrow/cells.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include <arrow/record_batch.h>

#include "base/error.h"
#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/text_cutter.h"
#include "types/spelling/conversion.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

using Id = arrow::Type;

template <typename T>
const T& as(const auto& base) {
  return static_cast<const T&>(base);
}

// A float's 0.1 is 0.1, not the double that lies nearest to its bits.
double widen(float narrow) {
  std::array<char, 32> text{};
  double wide = narrow;
  if (std::isfinite(narrow))
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), narrow).ptr, wide);
  return wide;
}

// Calls `use(typed, read)`, where `read(row)` gives a value, and returns true; or false if the
// array's type is not one of elek's.
bool with_typed_values(const arrow::Array& array, const auto& use) {
  const auto exact = [&]<typename C>(Typed typed, C /*width*/) {
    use(typed,
        [values = array.data()->GetValues<C>(1)](std::int64_t row) { return Value::exact(values[row]); });
    return true;
  };
  const auto real = [&]<typename C>(C /*width*/, auto to_double) {
    use(Typed{{Kind::real}}, [=, values = array.data()->GetValues<C>(1)](std::int64_t row) {
      return Value::real(to_double(values[row]));
    });
    return true;
  };
  const arrow::DataType& type = *array.type();
  const auto time = [&] { return Typed{{Kind::time}, 3 * as<arrow::TimeType>(type).unit()}; };
  constexpr Typed integer{{Kind::integer}};
  switch (type.id()) {
    case Id::INT8: return exact(integer, std::int8_t{});
    case Id::INT16: return exact(integer, std::int16_t{});
    case Id::INT32: return exact(integer, std::int32_t{});
    case Id::INT64: return exact(integer, std::int64_t{});
    case Id::UINT8: return exact(integer, std::uint8_t{});
    case Id::UINT16: return exact(integer, std::uint16_t{});
    case Id::UINT32: return exact(integer, std::uint32_t{});
    case Id::UINT64: return exact({{Kind::decimal, 20, 0}}, std::uint64_t{});
    case Id::HALF_FLOAT:
      return real(std::uint16_t{},
                  [](std::uint16_t bits) { return arrow::util::Float16::FromBits(bits).ToDouble(); });
    case Id::FLOAT: return real(float{}, widen);
    case Id::DOUBLE: return real(double{}, std::identity());
    case Id::DATE32: return exact({{Kind::date}}, std::int32_t{});
    case Id::DATE64: return exact({{Kind::timestamp}, 3, true}, std::int64_t{});
    case Id::TIME32: return exact(time(), std::int32_t{});
    case Id::TIME64: return exact(time(), std::int64_t{});
    case Id::TIMESTAMP: {
      const auto& stamp = as<arrow::TimestampType>(type);
      return exact({{Kind::timestamp}, 3 * stamp.unit(), stamp.timezone().empty()}, std::int64_t{});
    }
    case Id::BOOL:
      use(Typed{{Kind::boolean}},
          [&](std::int64_t row) { return Value::exact(as<arrow::BooleanArray>(array).Value(row) ? 1 : 0); });
      return true;
    case Id::DECIMAL128: {
      const auto& decimal = as<arrow::DecimalType>(type);
      if (decimal.scale() < 0 || decimal.scale() > decimal.precision()) return false;
      use(Typed{{Kind::decimal, decimal.precision(), decimal.scale()}},
          [values = as<arrow::Decimal128Array>(array).raw_values()](std::int64_t row) {
            // Only a damaged file has more digits than its type, and its high word must not pass for null.
            constexpr Int128 limit = power_of_ten(decimal_digits_max);
            return Value::exact(
                std::clamp(load<Int128>(reinterpret_cast<const char*>(values) + (16 * row)), -limit, limit));
          });
      return true;
    }
    default: return false;
  }
}

std::optional<std::string_view> bytes_at(const arrow::Array& array, std::int64_t row) {
  switch (array.type_id()) {
    case Id::STRING:
    case Id::BINARY: return as<arrow::BinaryArray>(array).GetView(row);
    case Id::LARGE_STRING:
    case Id::LARGE_BINARY: return as<arrow::LargeBinaryArray>(array).GetView(row);
    case Id::STRING_VIEW:
    case Id::BINARY_VIEW: return as<arrow::BinaryViewArray>(array).GetView(row);
    case Id::FIXED_SIZE_BINARY: return as<arrow::FixedSizeBinaryArray>(array).GetView(row);
    case Id::DICTIONARY: {
      const auto& coded = as<arrow::DictionaryArray>(array);
      return bytes_at(*coded.dictionary(), coded.GetValueIndex(row));
    }
    default: return std::nullopt;
  }
}

std::string_view extension_name(const arrow::Array& array) {
  if (array.type_id() != Id::EXTENSION) return "";
  const std::string name = as<arrow::ExtensionType>(*array.type()).extension_name();
  return name == "arrow.uuid" ? "uuid" : name == "arrow.json" ? "json" : "other";
}

void append_items(std::string& out, const auto& list, std::int64_t row) {
  out += '[';
  for (std::int64_t item = 0; item < list.value_length(row); ++item) {
    if (item > 0) out += ',';
    if (out.size() > 2 * record_bytes_max) throw record_too_long(0);
    append_json(out, *list.values(), list.value_offset(row) + item);
  }
  out += ']';
}

void append_members(std::string& out, const arrow::StructArray& object, std::int64_t row) {
  out += '{';
  for (int member = 0; member < object.num_fields(); ++member) {
    if (member > 0) out += ',';
    append_json_string(out, object.type()->field(member)->name());
    out += ':';
    append_json(out, *object.field(member), row);
  }
  out += '}';
}

void append_entries(std::string& out, const arrow::MapArray& map, std::int64_t row) {
  out += '{';
  for (std::int64_t entry = map.value_offset(row); entry < map.value_offset(row + 1); ++entry) {
    if (entry > map.value_offset(row)) out += ',';
    if (out.size() > 2 * record_bytes_max) throw record_too_long(0);
    std::string key;
    append_json(key, *map.keys(), entry);
    if (key.starts_with('"')) {
      out += key;
    } else {
      append_json_string(out, key);
    }
    out += ':';
    append_json(out, *map.items(), entry);
  }
  out += '}';
}

void append_other(std::string& out, const arrow::Array& array, std::int64_t row) {
  switch (array.type_id()) {
    case Id::STRUCT: return append_members(out, as<arrow::StructArray>(array), row);
    case Id::MAP: return append_entries(out, as<arrow::MapArray>(array), row);
    case Id::LIST: return append_items(out, as<arrow::ListArray>(array), row);
    case Id::LARGE_LIST: return append_items(out, as<arrow::LargeListArray>(array), row);
    case Id::FIXED_SIZE_LIST: return append_items(out, as<arrow::FixedSizeListArray>(array), row);
    case Id::DECIMAL32: out += as<arrow::Decimal32Array>(array).FormatValue(row); return;
    case Id::DECIMAL64: out += as<arrow::Decimal64Array>(array).FormatValue(row); return;
    case Id::DECIMAL128: out += as<arrow::Decimal128Array>(array).FormatValue(row); return;
    case Id::DECIMAL256: out += as<arrow::Decimal256Array>(array).FormatValue(row); return;
    case Id::DICTIONARY:
      return append_json(out, *as<arrow::DictionaryArray>(array).dictionary(),
                         as<arrow::DictionaryArray>(array).GetValueIndex(row));
    case Id::EXTENSION: {
      const arrow::Array& storage = *as<arrow::ExtensionArray>(array).storage();
      if (extension_name(array) == "uuid")
        return append_json_string(out, uuid_text(bytes_at(storage, row).value_or("")));
      if (extension_name(array) != "json") return append_json(out, storage, row);
      out += bytes_at(storage, row).value_or("");
      return;
    }
    default: append_unreadable(out, "a value of the type " + printable(array.type()->ToString()));
  }
}

TextQuality quality_of(std::string_view text) {
  if (text.contains('\0')) return TextQuality::unchecked;
  return is_ascii(text) ? TextQuality::ascii : is_utf8(text) ? TextQuality::utf8 : TextQuality::unchecked;
}

void read_strings(const arrow::BinaryArray& strings, Cells& cells, Chunk& chunk) {
  const std::string_view all(strings.length() == 0 ? nullptr : strings.GetView(0).begin(),
                             static_cast<std::size_t>(strings.total_values_length()));
  const bool ascii = quality_of(all) == TextQuality::ascii;
  for (std::int64_t row = 0; row < strings.length(); ++row) {
    if (strings.IsNull(row)) continue;
    const std::string_view text = strings.GetView(row);
    cells.values[static_cast<std::size_t>(row)] = Value::text(text);
    if (!ascii) chunk.text = std::min(chunk.text, quality_of(text));
  }
}

// Strings that stand as their places in a list. Returns false for any other dictionary.
bool read_words(const arrow::DictionaryArray& array, Cells& cells, Chunk& chunk) {
  if (array.indices()->type_id() != Id::INT32 || array.dictionary()->type_id() != Id::STRING) return false;
  const auto& words = as<arrow::BinaryArray>(*array.dictionary());
  const auto& places = as<arrow::Int32Array>(*array.indices());
  std::vector<Value> known(static_cast<std::size_t>(words.length()));
  for (std::int64_t word = 0; Value& value : known) {
    value = Value::text(words.GetView(word++));
    chunk.text = std::min(chunk.text, quality_of(value.text()));
  }
  const bool has_nulls = places.null_count() != 0;
  const std::int32_t* const place = places.raw_values();
  for (std::int64_t row = -1; Value& value : cells.values) {
    ++row;
    if (has_nulls && places.IsNull(row)) continue;
    if (static_cast<std::size_t>(place[row]) >= known.size())
      throw Error(ErrorKind::input, "the Parquet file is corrupt", {}, "have it sent again");
    value = known[static_cast<std::size_t>(place[row])];
  }
  return true;
}

}  // namespace

void append_json(std::string& out, const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) {
    out += "null";
    return;
  }
  if (const auto bytes = bytes_at(array, row)) return append_json_string(out, *bytes);
  const bool typed = with_typed_values(array, [&](const Typed& from, const auto& read) {
    const Value value = read(row);
    const std::string text = spell(value, from);
    if (!is_spellable(value, from)) return append_unreadable(out, text);
    if (from.type.is_temporal() || (from.type.kind == Kind::real && !std::isfinite(value.real())))
      return append_json_string(out, text);
    out += text;
  });
  if (!typed) append_other(out, array, row);
}

namespace {

// About how long a value is: on average, but for a word of a dictionary at most.
std::int64_t bytes_per_value(const arrow::ArrayData& data) {
  if (data.length == 0) return 0;
  std::int64_t bytes = 0;
  if (data.dictionary) {
    const auto words = arrow::MakeArray(data.dictionary);
    // Many words are not worth a look for each chunk.
    if (words->length() > 4096) return bytes_per_value(*data.dictionary);
    for (std::int64_t word = 0; word < words->length(); ++word)
      bytes = std::max(bytes, std::ssize(bytes_at(*words, word).value_or("")));
    return bytes;
  }
  if (data.type->id() == Id::STRING || data.type->id() == Id::BINARY) {
    const auto* offsets = data.GetValues<std::int32_t>(1);
    return (offsets[data.length] - offsets[0]) / data.length;
  }
  for (const auto& child : data.child_data)
    bytes += (bytes_per_value(*child) + 4) * child->length / (data.offset + data.length);
  return bytes;
}

// A cell at a time, by way of JSON if it is no text.
void read_any(const arrow::Array& array, Cells& cells, Chunk& chunk) {
  std::string json;
  for (std::size_t row = 0; row < cells.values.size(); ++row) {
    const auto index = static_cast<std::int64_t>(row);
    if (array.IsNull(index)) continue;
    auto text = bytes_at(array, index);
    if (!text) {
      json.clear();
      append_json(json, array, index);
      if (json == "null") continue;
      // A string with escapes stays JSON, for the row judge to refuse rather than misread.
      const bool is_string = json.starts_with('"') && !json.contains('\\');
      if (!is_string)
        cells.forms[row] = is_json_number(json)                ? CellForm::number
                           : json == "true" || json == "false" ? CellForm::boolean
                                                               : CellForm::nested;
      text = chunk.arena.keep(is_string ? std::string_view(json).substr(1, json.size() - 2) : json);
    }
    cells.values[row] = Value::text(*text);
    chunk.text = std::min(chunk.text, quality_of(*text));
  }
}

}  // namespace

void read_cells(const arrow::Array& array, Cells& cells, Chunk& chunk) {
  const auto size = static_cast<std::size_t>(array.length());
  const bool typed = with_typed_values(array, [&](const Typed& from, const auto& read) {
    cells.typed = from;
    cells.values.resize(size);
    for (std::int64_t row = 0; Value& value : cells.values) value = read(row++);
    if (array.null_count() == 0) return;
    const std::uint8_t* const valid = array.null_bitmap_data();
    for (std::int64_t bit = array.offset(); Value& value : cells.values)
      if (!arrow::bit_util::GetBit(valid, static_cast<std::uint64_t>(bit++))) value = {};
  });
  if (typed) return;
  cells.values.assign(size, Value{});
  cells.forms.assign(size, CellForm::string);
  if (array.type_id() == Id::STRING || array.type_id() == Id::BINARY)
    return read_strings(as<arrow::BinaryArray>(array), cells, chunk);

  if (array.type_id() == Id::DICTIONARY && read_words(as<arrow::DictionaryArray>(array), cells, chunk))
    return;

  read_any(array, cells, chunk);
  cells.restore_unreadable();
}

void scan_batch(const arrow::RecordBatch& batch, std::span<const std::size_t> columns, const Outline& outline,
                Chunk& chunk) {
  chunk.reset(outline.present.size());
  chunk.text = TextQuality::ascii;
  chunk.origins.resize(static_cast<std::size_t>(batch.num_rows()));
  for (std::int64_t line = chunk.first_line; Chunk::Origin& origin : chunk.origins) origin.line = line++;
  for (std::size_t column = 0; column < outline.present.size(); ++column)
    if (!outline.present[column]) chunk.columns[column].values.assign(chunk.rows(), Value{});
  for (int index = 0; index < batch.num_columns(); ++index) {
    Cells& cells = chunk.columns[columns[static_cast<std::size_t>(index)]];
    read_cells(*batch.column(index), cells, chunk);
    if (cells.typed) continue;
    const auto too_long = std::ranges::find_if(
        cells.values, [](Value value) { return !value.is_null() && value.text().size() > record_bytes_max; });
    if (too_long != cells.values.end())
      throw record_too_long(chunk.first_line + (too_long - cells.values.begin()));
  }
  chunk.render = [&batch](std::size_t row, std::string& out) {
    for (int index = 0; index < batch.num_columns(); ++index) {
      out += index == 0 ? '{' : ',';
      append_json_string(out, batch.column_name(index));
      out += ':';
      append_json(out, *batch.columns()[static_cast<std::size_t>(index)], static_cast<std::int64_t>(row));
    }
    out += batch.num_columns() == 0 ? "{}" : "}";
  };
}

std::int64_t rows_for_a_chunk(const arrow::RecordBatch& batch) {
  std::int64_t row_bytes = 1;
  for (const auto& column : batch.columns()) row_bytes += bytes_per_value(*column->data());
  return std::clamp<std::int64_t>(2 * std::int64_t{mebibyte} / row_bytes, 1,
                                  std::max<std::int64_t>(batch.num_rows(), 1));
}

Type type_for(const arrow::Array& array) {
  if (array.type_id() == Id::DICTIONARY) return type_for(*as<arrow::DictionaryArray>(array).dictionary());
  if (arrow::is_decimal(array.type_id())) {
    const auto& decimal = as<arrow::DecimalType>(*array.type());
    const int scale = std::clamp(decimal.scale(), 0, decimal_digits_max);
    return {Kind::decimal,
            std::clamp(decimal.precision() - decimal.scale() + scale, std::max(scale, 1), decimal_digits_max),
            scale};
  }
  Type type{arrow::is_nested(array.type_id()) ? Kind::json : Kind::text};
  with_typed_values(array, [&](const Typed& typed, const auto& /*read*/) { type = typed.type; });
  return type;
}

}  // namespace elek
