#include "publish/exports/lake/iceberg/avro_file.h"

#include "base/security/crypto.h"
#include "read/avro/block_codec.h"
#include "read/avro/decoder.h"

namespace elek::lake::iceberg {
namespace {

using avro::Form;

constexpr std::string_view avro_magic = "Obj\1";
constexpr std::size_t sync_size = 16;

[[noreturn]] void refuse_manifest() {
  throw Error(ErrorKind::usage, "a manifest of the table cannot be read", {},
              "drop the table with its files, and the next run writes it anew");
}

// Without `keeps`, it only moves past the value.
Json decode(const avro::Node& node, avro::Bytes& in, bool with_arrays, bool keeps, std::size_t depth = 0) {
  if (depth > nesting_max) refuse_manifest();
  const auto text = [&](std::string_view bytes) { return keeps ? Json(bytes) : Json(); };
  Json value;
  switch (node.form) {
    case Form::null: return value;
    case Form::boolean: return in.take(1)[0] != 0;
    case Form::int32:
    case Form::int64:
    case Form::enumeration: return in.number();
    case Form::float32: return load<float>(in.take(4).begin());
    case Form::float64: return load<double>(in.take(8).begin());
    case Form::bytes:
    case Form::string: return text(in.sized());
    case Form::fixed: return text(in.take(node.size));
    case Form::choice: {
      const auto branch = static_cast<std::size_t>(in.number());
      if (branch >= node.parts.size()) refuse_manifest();
      return decode(*node.parts[branch], in, with_arrays, keeps, depth + 1);
    }
    case Form::record:
      for (const avro::Member& member : node.members)
        if (Json field = decode(*member.type, in, with_arrays, keeps, depth + 1); keeps)
          value[member.name] = std::move(field);
      return value;
    case Form::array:
    case Form::map:
      keeps = keeps && with_arrays && node.form == Form::array;
      while (std::uint64_t count = in.block_count()) {
        if (count > in.rest().size()) refuse_manifest();
        for (; count > 0; --count) {
          if (node.form == Form::map) in.sized();
          if (Json item = decode(*node.parts[0], in, with_arrays, keeps, depth + 1); keeps)
            value.push_back(std::move(item));
        }
      }
  }
  return value;
}

void put_number(std::string& out, std::int64_t number) {
  std::uint64_t bits = (static_cast<std::uint64_t>(number) << 1U) ^ static_cast<std::uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

void put_bytes(std::string& out, std::string_view bytes) {
  put_number(out, std::ssize(bytes));
  out += bytes;
}

void encode(const avro::Node& node, const Json& value, std::string& out) {
  static const Json absent;
  switch (node.form) {
    case Form::boolean: out += static_cast<char>(value.get<bool>()); return;
    case Form::int32:
    case Form::int64: return put_number(out, value.get<std::int64_t>());
    case Form::bytes:
    case Form::string: return put_bytes(out, value.get_ref<const std::string&>());
    case Form::choice:
      put_number(out, value.is_null() ? 0 : 1);
      if (!value.is_null()) encode(*node.parts[1], value, out);
      return;
    case Form::record:
      for (const avro::Member& member : node.members)
        encode(*member.type, value.contains(member.name) ? value[member.name] : absent, out);
      return;
    case Form::array:
      if (!value.empty()) put_number(out, std::ssize(value));
      for (const Json& item : value) encode(*node.parts[0], item, out);
      return put_number(out, 0);
    default: invariant(false, "a manifest has no other types");
  }
}

}  // namespace

void read_avro(std::string_view file, bool with_arrays, const std::function<void(Json&&)>& visit) {
  if (!file.starts_with(avro_magic)) refuse_manifest();
  avro::Bytes in(file.substr(avro_magic.size()));
  std::map<std::string_view, std::string> header{{"avro.codec", "null"}};
  while (std::uint64_t count = in.block_count())
    for (; count > 0; --count) {
      const std::string_view key = in.sized();
      header[key] = in.sized();
    }
  const avro::Schema schema(std::span(&header["avro.schema"], 1));
  avro::BlockCodec codec(header["avro.codec"]);
  for (const std::string_view sync = in.take(sync_size); !in.rest().empty();) {
    std::int64_t count = in.number();
    avro::Bytes block(codec.inflate(in.sized()));
    if (in.take(sync_size) != sync) refuse_manifest();
    for (; count > 0; --count) visit(decode(schema.root(), block, with_arrays, true));
  }
}

AvroWriter::AvroWriter(const Json& schema, std::map<std::string, std::string> metadata)
    : schema_text_(schema.dump()), metadata_(std::move(metadata)) {
  metadata_.insert({{"avro.schema", schema_text_}, {"avro.codec", "null"}});
}

void AvroWriter::add(const Json& value) {
  encode(schema_.root(), value, block_);
  ++count_;
}

std::string AvroWriter::finish() {
  const std::string sync = random_hex(sync_size / 2);
  std::string file(avro_magic);
  put_number(file, std::ssize(metadata_));
  for (const auto& [key, value] : metadata_) {
    put_bytes(file, key);
    put_bytes(file, value);
  }
  put_number(file, 0);
  file += sync;
  if (count_ == 0) return file;
  put_number(file, std::exchange(count_, 0));
  put_bytes(file, std::exchange(block_, {}));
  return file + sync;
}

}  // namespace elek::lake::iceberg
