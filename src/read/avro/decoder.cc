#include "read/avro/decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/conversion.h"

namespace elek::avro {
namespace {

[[noreturn]] void refuse_data(const std::string& why) {
  throw Error(ErrorKind::input, "the Avro data does not fit its schema: " + why);
}

constexpr std::array boolean_words{"false", "true"};

const auto& item_at(const auto& list, std::int64_t index, const char* what) {
  if (index < 0 || index >= std::ssize(list)) refuse_data(fmt::format("there is no {} {}", what, index));
  return list[static_cast<std::size_t>(index)];
}

// The shortest spelling that reads back, so that a float's 0.1 is 0.1.
void append_real(std::string& out, auto number) {
  const char* quote = std::isfinite(number) ? "" : "\"";
  fmt::format_to(std::back_inserter(out), "{0}{1}{0}", quote, number);
}

void append_decimal(std::string& out, std::string_view bytes, Type type) {
  const Int128 limit = power_of_ten(decimal_digits_max);
  Int128 digits = !bytes.empty() && (bytes[0] & 0x80) != 0 ? -1 : 0;
  bool fits = true;
  for (const char byte : bytes) {
    fits = fits && digits <= limit / 256 && digits >= -(limit / 256) - 1;
    if (fits) digits = (digits * 256) + static_cast<unsigned char>(byte);
  }
  if (!fits || digits >= limit || digits <= -limit || type.scale > decimal_digits_max)
    throw Error(ErrorKind::input, fmt::format("a decimal has more than {} digits", decimal_digits_max));
  out += to_text(Value::exact(digits), {Kind::decimal, decimal_digits_max, type.scale});
}

}  // namespace

std::int64_t Bytes::number() {
  std::uint64_t bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1)[0]);
    if (shift == 63 && byte > 1) refuse_data("a number is too long");
    bits |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>((bits >> 1U) ^ -(bits & 1U));
  }
}

std::string_view Bytes::take(std::uint64_t size) {
  if (size > rest_.size()) refuse_data("it ends too soon");
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::uint64_t Bytes::block_count() {
  const std::int64_t count = number();
  if (count >= 0) return static_cast<std::uint64_t>(count);
  number();  // the block's size, for readers that skip it
  return -static_cast<std::uint64_t>(count);
}

Decoder::Decoder(std::shared_ptr<const Schema> writer, std::shared_ptr<const Schema> reader, Wanted wanted)
    : writer_(std::move(writer)), reader_(std::move(reader)), wanted_(std::move(wanted)) {}

void Decoder::append_json(Bytes& in, std::string& out) {
  out_ = &out;
  out_max_ = out.size() + record_bytes_max;
  needed_ = true;
  value(writer_->root(), reader_ ? &reader_->root() : nullptr, in, 0);
}

void Decoder::append_whole(std::string_view bytes, std::string& out) {
  Bytes in(bytes);
  append_json(in, out);
  if (!in.rest().empty()) refuse_data(counted(std::ssize(in.rest()), "byte is", "bytes are") + " left over");
}

const std::vector<Decoder::Step>& Decoder::steps_for(const Node& writer, const Node* reader, bool is_row) {
  const auto [entry, is_new] = steps_.try_emplace({&writer, reader, is_row});
  std::vector<Step>& steps = entry->second;
  if (!is_new) return steps;

  const auto has_field = [&](const std::string& name) {
    return std::ranges::contains(writer.members, name, &Member::name);
  };
  // A row's field goes by the first of its names that the contract knows.
  const auto add = [&](const Member* written, const Member* read) {
    std::vector<std::string> names;
    for (const Member* member : {read, written})
      if (member != nullptr) names.push_back(member->name);
    for (const Member* member : {read, written})
      if (member != nullptr)
        std::ranges::remove_copy_if(member->aliases, std::back_inserter(names), has_field);
    const auto known = is_row ? std::ranges::find_if(names, wanted_) : names.begin();
    std::string key;
    append_json_string(key, known != names.end() ? *known : names[0]);
    steps.push_back({key + ':', (written != nullptr ? written : read)->type,
                     read != nullptr ? read->type : nullptr, written != nullptr ? nullptr : &*read->fallback,
                     known != names.end()});
  };
  std::vector<const Member*> taken;
  for (const Member& member : writer.members) {
    const Member* read = reader != nullptr ? reader->member_for(member.name) : nullptr;
    if (read != nullptr && read->name != member.name && has_field(read->name)) read = nullptr;
    taken.push_back(read);
    add(&member, read);
  }
  if (reader != nullptr)
    for (const Member& member : reader->members)
      if (member.fallback && !std::ranges::contains(taken, &member)) add(nullptr, &member);
  return steps;
}

void Decoder::record(const Node& writer, const Node* reader, Bytes& in, std::size_t depth) {
  const std::vector<Step>& steps = steps_for(writer, reader, depth == 0);
  *out_ += '{';
  for (const Step& step : steps) {
    if (&step != steps.data()) *out_ += ',';
    *out_ += step.key;
    if (depth == 0) needed_ = step.needed;
    Bytes fallback(step.fallback != nullptr ? std::string_view(*step.fallback) : "");
    value(*step.writer, step.reader, step.fallback != nullptr ? fallback : in, depth + 1);
  }
  *out_ += '}';
}

void Decoder::items(const Node& writer, const Node* reader, Bytes& in, std::size_t depth) {
  const bool is_map = writer.form == Form::map;
  *out_ += is_map ? '{' : '[';
  bool first = true;
  while (std::uint64_t count = in.block_count()) {
    for (; count > 0; --count) {
      if (!std::exchange(first, false)) *out_ += ',';
      if (is_map) {
        const std::string_view key = in.sized();
        if (!is_utf8(key)) refuse_data("a map's key is not UTF-8");
        append_json_string(*out_, key);
        *out_ += ':';
      }
      value(*writer.parts[0], reader != nullptr ? reader->parts[0] : nullptr, in, depth + 1);
    }
  }
  *out_ += is_map ? '}' : ']';
}

void Decoder::binary(const Node& writer, std::string_view bytes) {
  if (writer.typed) return append_decimal(*out_, bytes, writer.typed->type);
  if (writer.logical == "uuid") return append_json_string(*out_, uuid_text(bytes));
  if (spells_bytes_in_hex && writer.form != Form::string) return append_json_string(*out_, bytes_text(bytes));
  if (is_utf8(bytes)) return append_json_string(*out_, bytes);
  if (needed_) throw Error(ErrorKind::input, "a field of the contract holds bytes that are not UTF-8 text");
  *out_ += "null";
}

void Decoder::value(const Node& writer, const Node* reader, Bytes& in, std::size_t depth) {
  if (depth > nesting_max) refuse_data(fmt::format("it is nested more than {} deep", nesting_max));
  if (out_->size() > out_max_) refuse_data("it is longer than the limit of a record");
  if (reader != nullptr && writer.form >= Form::record && writer.form != Form::choice)
    reader = counterpart(writer, *reader);
  switch (writer.form) {
    case Form::null: *out_ += "null"; return;
    case Form::boolean: *out_ += item_at(boolean_words, in.take(1)[0], "boolean"); return;
    case Form::int32:
    case Form::int64: {
      const std::int64_t number = in.number();
      if (writer.form == Form::int32 && !std::in_range<std::int32_t>(number))
        refuse_data("an int is too large");
      if (writer.typed && !is_spellable(Value::exact(number), *writer.typed))
        return append_unreadable(*out_, spell(Value::exact(number), *writer.typed));
      if (writer.typed) return append_json_string(*out_, spell(Value::exact(number), *writer.typed));
      *out_ += fmt::format_int(number).c_str();
      return;
    }
    case Form::float32: return append_real(*out_, load<float>(in.take(4).begin()));
    case Form::float64: return append_real(*out_, load<double>(in.take(8).begin()));
    case Form::bytes:
    case Form::string: return binary(writer, in.sized());
    case Form::fixed: return binary(writer, in.take(writer.size));
    case Form::enumeration: {
      const std::string& symbol = item_at(writer.symbols, in.number(), "symbol");
      const bool replaced = reader != nullptr && !reader->fallback_symbol.empty() &&
                            !std::ranges::contains(reader->symbols, symbol);
      return append_json_string(*out_, replaced ? reader->fallback_symbol : symbol);
    }
    case Form::record: return record(writer, reader, in, depth);
    case Form::array:
    case Form::map: return items(writer, reader, in, depth);
    case Form::choice: return value(*item_at(writer.parts, in.number(), "branch"), reader, in, depth);
  }
}

}  // namespace elek::avro
