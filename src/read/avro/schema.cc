#include "read/avro/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include <charconv>
#include <utility>
#include "base/error.h"
#include "base/io/file.h"
#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::avro {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 14> form_names{"null",   "boolean", "int",    "long",   "float",
                                                      "double", "bytes",   "string", "record", "enum",
                                                      "fixed",  "array",   "map",    "union"};

struct LogicalType {
  std::string_view name;
  Form base;
  Typed typed;
};

constexpr std::array logical_types{
    LogicalType{"date", Form::int32, {{Kind::date}}},
    LogicalType{"time-millis", Form::int32, {{Kind::time}, 3}},
    LogicalType{"time-micros", Form::int64, {{Kind::time}, 6}},
    LogicalType{"timestamp-millis", Form::int64, {{Kind::timestamp}, 3}},
    LogicalType{"timestamp-micros", Form::int64, {{Kind::timestamp}, 6}},
    LogicalType{"timestamp-nanos", Form::int64, {{Kind::timestamp}, 9}},
    LogicalType{"local-timestamp-millis", Form::int64, {{Kind::timestamp}, 3, true}},
    LogicalType{"local-timestamp-micros", Form::int64, {{Kind::timestamp}, 6, true}},
    LogicalType{"local-timestamp-nanos", Form::int64, {{Kind::timestamp}, 9, true}}};

[[noreturn]] void refuse_schema(const std::string& why) {
  throw Error(ErrorKind::input, "the Avro schema is not valid: " + why);
}

std::string last_part(const std::string& name) { return name.substr(name.rfind('.') + 1); }

const Json& attribute(const Json& object, const char* key, Json::value_t wanted = Json::value_t::discarded) {
  const auto found = object.find(key);
  if (found == object.end() || (wanted != Json::value_t::discarded && found->type() != wanted))
    refuse_schema(fmt::format("\"{}\" is missing, or of the wrong kind", key));
  return *found;
}

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::vector<std::string> names_at(const Json& object, const char* key) {
  std::vector<std::string> names;
  if (!object.contains(key)) return names;
  for (const Json& name : attribute(object, key, Json::value_t::array)) {
    if (!name.is_string()) refuse_schema(fmt::format("\"{}\" must list names", key));
    names.push_back(name.get<std::string>());
  }
  return names;
}

// An unknown or invalid logical type leaves the type beneath it, as the specification demands.
void read_logical_type(const Json& json, Node& node) {
  node.connect_name = text_at(json, "connect.name");
  if (const auto parameters = json.find("connect.parameters"); parameters != json.end()) {
    const std::string scale = text_at(*parameters, "scale");
    std::from_chars(scale.data(), scale.data() + scale.size(), node.connect_scale);
  }
  const std::string name = text_at(json, "logicalType");
  const auto* known = std::ranges::find(logical_types, name, &LogicalType::name);
  if (known != logical_types.end() && known->base == node.form) {
    node.logical = name;
    node.typed = known->typed;
  }
  if (name == "uuid" && node.form == Form::fixed && node.size == 16) node.logical = name;
  if (name != "decimal" || (node.form != Form::bytes && node.form != Form::fixed)) return;
  const auto digits = [&](const char* key, int absent) {
    const auto found = json.find(key);
    if (found == json.end()) return absent;
    return found->is_number_unsigned() && *found <= 1000 ? found->get<int>() : -1;
  };
  const Type type{Kind::decimal, digits("precision", -1), digits("scale", 0)};
  if (type.precision < 1 || type.scale < 0 || type.scale > type.precision) return;
  node.logical = type.name();
  node.typed = {type};
}

void append_long(std::string& out, std::int64_t number) {
  auto bits = (static_cast<std::uint64_t>(number) << 1U) ^ static_cast<std::uint64_t>(number >> 63);
  for (; bits > 0x7f; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

void append_sized(std::string& out, std::string_view bytes) {
  append_long(out, std::ssize(bytes));
  out += bytes;
}

// A default spells each byte as the character of that number.
std::string bytes_of(const std::string& text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool wide = (text[at] & 0x80) != 0 && at + 1 < text.size();
    bytes += wide ? static_cast<char>(((text[at] & 3) << 6) | (text[at + 1] & 0x3f)) : text[at];
    at += wide ? 1 : 0;
  }
  return bytes;
}

// Turns a default into the bytes that a writer would have sent, so that one decoder serves both.
class DefaultEncoder {
 public:
  std::optional<std::string> encode(const Node& type, const Json& value) {
    out_.clear();
    return add(type, value, 0) ? std::optional(out_) : std::nullopt;
  }

 private:
  bool add(const Node& type, const Json& value, std::size_t depth) {
    if (depth > nesting_max || ++steps_ > 1'000'000) refuse_schema("its defaults are too large");
    if (type.form == Form::choice) return add_branch(type, value, depth);
    if (type.form == Form::record) return value.is_object() && add_members(type, value, depth);
    if (type.form == Form::array) return value.is_array() && add_items(type, value, depth);
    if (type.form == Form::map) return value.is_object() && add_items(type, value, depth);
    if (value.is_string()) return add_text(type, value.get<std::string>());
    if (type.form == Form::boolean && value.is_boolean()) {
      out_ += value.get<bool>() ? '\1' : '\0';
    } else if ((type.form == Form::int32 || type.form == Form::int64) && value.is_number_integer()) {
      append_long(out_, value.get<std::int64_t>());
    } else if (type.form == Form::float32 && value.is_number()) {
      out_.append(std::bit_cast<std::array<char, 4>>(value.get<float>()).data(), 4);
    } else if (type.form == Form::float64 && value.is_number()) {
      out_.append(std::bit_cast<std::array<char, 8>>(value.get<double>()).data(), 8);
    } else {
      return type.form == Form::null && value.is_null();
    }
    return true;
  }

  bool add_text(const Node& type, const std::string& text) {
    if (type.form == Form::string || type.form == Form::bytes) {
      append_sized(out_, type.form == Form::bytes ? bytes_of(text) : text);
      return true;
    }
    if (type.form == Form::fixed) {
      out_ += bytes_of(text);
      return bytes_of(text).size() == type.size;
    }
    const auto symbol = std::ranges::find(type.symbols, text);
    append_long(out_, symbol - type.symbols.begin());
    return symbol != type.symbols.end();
  }

  bool add_branch(const Node& type, const Json& value, std::size_t depth) {
    const std::size_t start = out_.size();
    for (std::size_t branch = 0; branch < type.parts.size(); ++branch, out_.resize(start)) {
      append_long(out_, static_cast<std::int64_t>(branch));
      if (add(*type.parts[branch], value, depth + 1)) return true;
    }
    return false;
  }

  bool add_members(const Node& type, const Json& value, std::size_t depth) {
    return std::ranges::all_of(type.members, [&](const Member& member) {
      if (value.contains(member.name)) return add(*member.type, value[member.name], depth + 1);
      out_ += member.fallback.value_or("");
      return member.fallback.has_value() && out_.size() < mebibyte;
    });
  }

  bool add_items(const Node& type, const Json& value, std::size_t depth) {
    if (!value.empty()) append_long(out_, static_cast<std::int64_t>(value.size()));
    for (const auto& item : value.items()) {
      if (type.form == Form::map) append_sized(out_, item.key());
      if (!add(*type.parts[0], item.value(), depth + 1)) return false;
    }
    out_ += '\0';
    return true;
  }

  std::string out_;
  std::size_t steps_ = 0;
};

class SchemaParser {
 public:
  explicit SchemaParser(std::deque<Node>& nodes) : nodes_(nodes) {}

  const Node* read(const std::string& text) {
    if (is_nested_too_deeply(text)) refuse_schema("it is nested too deeply");
    const Json json = Json::parse(text, nullptr, false);
    if (json.is_discarded()) refuse_schema("it is not JSON");
    const Node* root = parse(json, "", 0);
    // Only now are the types whole that contain themselves.
    DefaultEncoder encoder;
    for (const auto& [member, value] : std::exchange(defaults_, {}))
      member->fallback = encoder.encode(*member->type, *value);
    return root;
  }

 private:
  const Node* parse(const Json& json, const std::string& space, std::size_t depth) {
    if (depth > nesting_max) refuse_schema(fmt::format("it is nested more than {} deep", nesting_max));
    if (json.is_array()) return parse_union(json, space, depth);
    if (!json.is_string() && !json.is_object()) refuse_schema("a type must be a name, a list or an object");
    const Json& type = json.is_string() ? json : attribute(json, "type");
    if (!type.is_string()) return parse(type, space, depth + 1);

    const auto word = type.get<std::string>();
    const auto form = static_cast<Form>(std::ranges::find(form_names, word) - form_names.begin());
    if (form > (json.is_string() ? Form::string : Form::map)) return find(word, space);
    Node& node = nodes_.emplace_back(form);
    if (form == Form::array || form == Form::map)
      node.parts = {parse(attribute(json, form == Form::array ? "items" : "values"), space, depth + 1)};
    if (form >= Form::record && form <= Form::fixed) parse_named(json, space, depth, node);
    read_logical_type(json, node);
    return &node;
  }

  const Node* parse_union(const Json& json, const std::string& space, std::size_t depth) {
    Node& node = nodes_.emplace_back(Form::choice);
    for (const Json& branch : json) {
      node.parts.push_back(parse(branch, space, depth + 1));
      if (node.parts.back()->form == Form::choice) refuse_schema("a union lies directly within another");
    }
    return &node;
  }

  void parse_named(const Json& json, const std::string& outer, std::size_t depth, Node& node) {
    const auto name = attribute(json, "name", Json::value_t::string).get<std::string>();
    const std::string space = name.contains('.')           ? name.substr(0, name.rfind('.'))
                              : json.contains("namespace") ? text_at(json, "namespace")
                                                           : outer;
    node.name = last_part(name);
    named_[space.empty() ? node.name : space + '.' + node.name] = &node;
    for (const std::string& alias : names_at(json, "aliases")) node.aliases.push_back(last_part(alias));
    if (node.form == Form::fixed)
      node.size = attribute(json, "size", Json::value_t::number_unsigned).get<std::size_t>();
    if (node.form == Form::enumeration) {
      node.symbols = names_at(json, "symbols");
      node.fallback_symbol = text_at(json, "default");
    }
    if (node.form != Form::record) return;

    const Json& fields = attribute(json, "fields", Json::value_t::array);
    if (fields.size() > columns_max)
      refuse_schema(fmt::format("a record has more than the limit of {} fields", grouped(columns_max)));
    node.members.reserve(fields.size());
    std::set<std::string> names;
    for (const Json& field : fields) {
      Member& member = node.members.emplace_back(
          attribute(field, "name", Json::value_t::string).get<std::string>(), names_at(field, "aliases"));
      if (!names.insert(member.name).second) refuse_schema("two fields are called " + in_quotes(member.name));
      member.type = parse(attribute(field, "type"), space, depth + 1);
      if (field.contains("default")) defaults_.emplace_back(&member, &field["default"]);
    }
  }

  [[nodiscard]] const Node* find(const std::string& name, const std::string& space) const {
    for (const std::string& full : {space + '.' + name, name})
      if (const auto found = named_.find(full); found != named_.end()) return found->second;
    refuse_schema("there is no type " + in_quotes(name));
  }

  std::deque<Node>& nodes_;
  std::map<std::string, const Node*> named_;
  std::vector<std::pair<Member*, const Json*>> defaults_;
};

bool promotes(Form from, Form to) {
  const auto is_text = [](Form form) { return form == Form::bytes || form == Form::string; };
  return (from >= Form::int32 && from < to && to <= Form::float64) || (is_text(from) && is_text(to));
}

}  // namespace

std::string Node::describe() const {
  if (!logical.empty()) return logical;
  std::vector<std::string> inner;
  inner.reserve(parts.size());
  for (const Node* part : parts) inner.push_back(part->describe());
  if (form == Form::choice) return fmt::to_string(fmt::join(inner, " or "));
  std::string words(form_names[std::to_underlying(form)]);
  if (!name.empty()) words += ' ' + name;
  if (form == Form::fixed) words += fmt::format("({})", size);
  return inner.empty() ? words : words + " of " + inner[0];
}

bool Node::answers_to(const Node& writer) const {
  return form == writer.form && (name == writer.name || std::ranges::contains(aliases, writer.name));
}

const Member* Node::member_for(const std::string& written) const {
  auto found = std::ranges::find(members, written, &Member::name);
  if (found == members.end())
    found = std::ranges::find_if(
        members, [&](const Member& member) { return std::ranges::contains(member.aliases, written); });
  return found != members.end() ? &*found : nullptr;
}

Schema::Schema(std::span<const std::string> texts) {
  SchemaParser parser(nodes_);
  for (const std::string& text : texts) root_ = parser.read(text);
}

std::shared_ptr<const Schema> read_schema(const std::filesystem::path& path) {
  try {
    std::string text = File::open(path).text(record_bytes_max);
    return std::make_shared<const Schema>(std::span(&text, 1));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::usage, error.what(), {path.string()}, error.hint());
  }
}

const Node* counterpart(const Node& writer, const Node& reader) {
  const std::vector<const Node*> branches = reader.form == Form::choice ? reader.parts : std::vector{&reader};
  auto found = std::ranges::find_if(branches, [&](const Node* branch) { return branch->answers_to(writer); });
  if (found == branches.end())
    found = std::ranges::find_if(branches,
                                 [&](const Node* branch) { return promotes(writer.form, branch->form); });
  return found != branches.end() ? *found : nullptr;
}

}  // namespace elek::avro
