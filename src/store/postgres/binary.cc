#include "store/postgres/binary.h"

#include <array>
#include <bit>

#include "base/time/calendar.h"

namespace elek::postgres {
namespace {

constexpr std::int64_t epoch_days = 10'957;  // PostgreSQL counts from 2000-01-01

template <std::integral Number>
void put(Buffer& out, Number number) {
  out.grow_to(store(out.room(sizeof number), std::byteswap(number)));
}

template <std::integral Number>
void put_field(Buffer& out, Number number) {
  put<std::int32_t>(out, sizeof number);
  put(out, number);
}

void put_bytes(Buffer& out, std::string_view bytes, std::string_view prefix = {}) {
  put(out, static_cast<std::int32_t>(prefix.size() + bytes.size()));
  out.append(prefix);
  out.append(bytes);
}

// Groups of four digits, lined up at the point.
void put_numeric(Buffer& out, Int128 digits, int scale) {
  const int padding = (4 - (scale % 4)) % 4;
  Int128 rest = digits < 0 ? -digits : digits;
  std::array<std::int16_t, 11> groups{
      static_cast<std::int16_t>(rest % power_of_ten(4 - padding) * power_of_ten(padding))};
  std::size_t count = 1;
  for (rest /= power_of_ten(4 - padding); rest != 0; rest /= 10'000)
    groups[count++] = static_cast<std::int16_t>(rest % 10'000);
  put(out, static_cast<std::int32_t>(8 + (2 * count)));
  put(out, static_cast<std::int16_t>(count));
  put(out, static_cast<std::int16_t>(static_cast<int>(count) - 1 - ((scale + padding) / 4)));
  put<std::int16_t>(out, digits < 0 ? 0x4000 : 0);
  put(out, static_cast<std::int16_t>(scale));
  while (count > 0) put(out, groups[--count]);
}

}  // namespace

Encoding Encoding::of(Type type) {
  // In the order of Kind. JSON goes as text, and is cast.
  constexpr std::array oids{oid::boolean, oid::int8, oid::float8,      oid::numeric, oid::text,
                            oid::date,    oid::time, oid::timestamptz, oid::text};
  return {type, oids[std::to_underlying(type.kind)]};
}

Encoding Encoding::of(Type type, const TableShape::Column& declared) {
  Encoding encoding = of(type);
  if (declared.declared == "smallint") encoding.oid = oid::int2;
  if (declared.declared == "integer") encoding.oid = oid::int4;
  if (declared.is_uuid) encoding.oid = oid::uuid;
  encoding.is_jsonb = declared.declared == "jsonb";
  return encoding;
}

void append_field(Buffer& out, Value value, const Encoding& encoding) {
  if (value.is_null()) return put<std::int32_t>(out, -1);
  switch (encoding.oid) {
    case oid::boolean: return put_field(out, static_cast<std::int8_t>(value.integer()));
    case oid::int2: return put_field(out, static_cast<std::int16_t>(value.integer()));
    case oid::int4: return put_field(out, static_cast<std::int32_t>(value.integer()));
    case oid::float8: return put_field(out, std::bit_cast<std::int64_t>(value.real()));
    case oid::numeric: return put_numeric(out, value.exact(), encoding.type.scale);
    case oid::text: return put_bytes(out, value.text(), encoding.is_jsonb ? "\1" : "");
    case oid::uuid: {
      // Any other text can only be sought, and is then not found.
      const auto bytes = uuid_bytes(value.text());
      return bytes && value.text().size() == 36 ? put_bytes(out, *bytes) : put<std::int32_t>(out, -1);
    }
    case oid::date: return put_field(out, static_cast<std::int32_t>(value.integer() - epoch_days));
    case oid::timestamptz: return put_field(out, value.integer() - (epoch_days * day));
    default: return put_field(out, value.integer());
  }
}

void append_field(Buffer& out, const SqlValue& value) {
  if (value.is_null()) return put<std::int32_t>(out, -1);
  if (const auto* integer = std::get_if<std::int64_t>(&value.variant())) return put_field(out, *integer);
  if (const auto* real = std::get_if<double>(&value.variant()))
    return put_field(out, std::bit_cast<std::int64_t>(*real));
  put_bytes(out, value.bytes());
}

void append_field_count(Buffer& out, std::size_t count) { put(out, static_cast<std::int16_t>(count)); }

Parameter parameter_of(const SqlValue& value) {
  if (value.is_null()) return {};
  constexpr std::array<Oid, 5> oids{0, oid::int8, oid::float8, oid::text,
                                    oid::bytea};  // in the order of the variant
  Buffer field;
  append_field(field, value);
  return {oids[value.variant().index()], std::string(field.view().substr(sizeof(std::int32_t)))};
}

Parameter array_of(const Buffer& fields, std::size_t count, Oid element) {
  Buffer head;
  // One dimension, nulls allowed, the type, the length and the first index.
  for (const std::size_t number : {1UZ, 1UZ, std::size_t{element}, count, 1UZ})
    put(head, static_cast<std::int32_t>(number));
  return {0, std::string(head.view()).append(fields.view())};
}

}  // namespace elek::postgres
