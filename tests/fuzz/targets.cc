// libFuzzer targets for the parsers that are ours. ELEK_FUZZ_TARGET names one; tools/fuzz runs them.
#include <cstdlib>

#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/check/check_files.h"
#include "commands/check/repeated_keys.h"
#include "commands/open_pipeline.h"
#include "feeds/database/pgoutput.h"
#include "feeds/kafka/debezium/event_reader.h"
#include "feeds/tap/message.h"
#include "read/avro/decoder.h"
#include "read/avro/resolution.h"
#include "read/extract/cell_speller.h"
#include "spec/contract/compatibility.h"
#include "types/expr/evaluator.h"
#include "types/expr/parser.h"
#include "types/spelling/moment.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

constexpr const char* contract = R"yaml(
apiVersion: v3.1.0
schema:
  - name: t
    properties:
      - {name: k, logicalType: integer, primaryKey: true}
      - {name: v, logicalType: string}
      - {name: n, physicalType: "decimal(9,2)"}
      - {name: at, logicalType: timestamp}
      - {name: o, logicalType: object, properties: [{name: a, logicalType: array}]}
)yaml";

Input input_with(const char* source) {
  return read_input(read_contract(parse_yaml(contract, "")).tables.front(), parse_yaml(source, ""),
                    parse_yaml("{}", ""));
}

// However a file is cut into chunks, it has the same rows.
void read_file(std::string_view bytes, const char* name, const Input& input) {
  const File file = File::temporary();
  file.write(0, bytes);
  const auto count = [&](std::size_t chunk_bytes) {
    const Resources resources{.threads = 1, .chunk_bytes = chunk_bytes};
    Observer observer;
    Report report;
    Session session{resources, observer, report};
    const RowLayout layout = input.layout();
    RepeatedKeys keys(layout, resources);
    const Judgement judgement = BatchJudge(input, "t", session).judge_file(file, {name}, keys);
    return std::tuple(judgement.received, judgement.quarantined, judgement.repaired,
                      judgement.hold.has_value());
  };
  invariant(count(7) == count(4096), "the size of chunks does not matter");
}

// Whatever is read can be written, and then reads the same.
void round_trip(const Parsed& parsed, Type type, const auto& parse) {
  if (!parsed) return;
  const std::string text = to_text(parsed->value, type);
  const Parsed again = parse(text);
  invariant(again && (type.kind == Kind::real ? again->value.real() == parsed->value.real()
                                              : again->value.exact() == parsed->value.exact()),
            "a value reads back");
}

void read_number(std::string_view text) {
  MarksSeen seen;
  for (const Type type : {Type{Kind::integer}, Type{Kind::real}, Type{Kind::decimal, 38, 9}})
    for (const DecimalMark mark :
         {DecimalMark::undeclared, DecimalMark::in_doubt, DecimalMark::point, DecimalMark::comma})
      round_trip(parse_number(text, type, mark, seen), type,
                 [&](std::string_view plain) { return parse_number(plain, type, DecimalMark::point, seen); });
  if (is_json_number(text)) invariant(is_json_number(canonical_number(text)), "a number stays JSON");
}

// The first line is a pattern, and the rest the text.
void read_moment(std::string_view bytes) {
  MomentStyle style;
  if (const std::size_t end = bytes.find('\n'); end != std::string_view::npos) {
    if (auto pattern = DatePattern::compile(bytes.substr(0, end))) style.pattern = std::move(*pattern);
    bytes.remove_prefix(end + 1);
  }
  for (const Kind kind : {Kind::date, Kind::time, Kind::timestamp})
    round_trip(parse_moment(bytes, kind, style), {kind},
               [&](std::string_view plain) { return parse_moment(plain, kind, {}); });
}

void read_odcs(std::string_view text) {
  const Contract read = read_contract(parse_yaml(std::string(text), ""));
  for (const TableContract& table : read.tables) const RowJudge judge(table, {});
  compare_contracts(read, read);
}

void read_expression(std::string_view bytes) {
  const std::vector<Column> columns{{"n", {Kind::decimal, 9, 2}}, {"s"}, {"at", {Kind::timestamp}}};
  const std::vector<Cells> row{
      {{Value::exact(-150)}}, {{Value::text("é 1")}}, {{Value::exact(latest_moment)}}};
  if (!is_utf8(bytes) || bytes.contains('\0')) return;
  Evaluator(row).evaluate(parse_expression({Setting::Shape::scalar, {}, std::string(bytes)}, {columns}), 0);
}

// The first line is the writer's schema, the second the reader's, and the rest a value.
void read_avro(std::string_view bytes) {
  const std::vector<std::string_view> lines = split(bytes, '\n');
  if (lines.size() < 3) return;
  const auto schema = [](std::string text) {
    return std::make_shared<const avro::Schema>(std::span(&text, 1));
  };
  std::string json;
  try {
    const auto writer = schema(std::string(lines[0]));
    const auto reader = schema(std::string(lines[1]));
    avro::obstacles({*writer, ""}, {*reader, ""});
    avro::Decoder(writer, reader, [](std::string_view name) {
      return name.size() % 2 == 0;
    }).append_whole(bytes.substr(lines[0].size() + lines[1].size() + 2), json);
  } catch (const Error& error) {
    return invariant(error.kind() == ErrorKind::input, "bad Avro is bad input");
  }
  invariant(nlohmann::json::accept(json), "what is decoded is JSON");
}

void read_log_message(std::string_view bytes) {
  if (const auto json = array_as_json(bytes, Extract::Spelling::text))
    invariant(is_utf8(*json), "it stays text");
  try {
    database::LogMessage().read(bytes);
  } catch (const Error& error) {
    invariant(error.kind() == ErrorKind::unavailable, "a broken message is a broken connection");
  }
}

void read_tap_line(std::string_view bytes) {
  const simdjson::padded_string line(bytes);
  tap::MessageParser parser;
  if (const tap::Message message = parser.parse(line); message.type == tap::Message::Type::record)
    parser.field(message.body, "k");
}

// The first line is a message's key, and the rest its value.
void read_change_event(std::string_view bytes) {
  static const Input input = input_with("{}");
  const std::optional<RegistrySettings> no_registry;
  MessageDecoder decoder(no_registry, input.read, input.flattener->names(), true);
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  Extract rows;
  std::vector<debezium::EventReader::Event> events;
  debezium::EventReader(decoder, input, "topic")
      .add({1, 0, bytes.substr(0, end), bytes.substr(end)}, rows, events);
  invariant(!events.empty() && events.size() <= 2 && std::ssize(events) == rows.size().rows,
            "each message is one row, or two for a changed key");
}

void read_plain_file(std::string_view bytes, const char* name) {
  static const Input input = input_with("{}");
  read_file(bytes, name, input);
}

void read_nested_file(std::string_view bytes) {
  static const Input input = input_with("{unnest: items, columns: {v: to.city, n: items.n}, currency: [$]}");
  read_file(bytes, "a.json", input);
}

void read_xml_file(std::string_view bytes) {
  static const Input flat = input_with("{}");
  static const Input nested =
      input_with("{root: day.sale, unnest: items.item, columns: {v: to.city, at: 'at[0]'}}");
  read_file(bytes, "a.xml", flat);
  read_file(bytes, "a.xml", nested);
}

void read_fixed_file(std::string_view bytes) {
  static const Input input = input_with("{format: fixed, positions: {k: 1-2, v: 3-6, n: 8-12, o: 13-14}}");
  read_file(bytes, "a.txt", input);
}

auto target_named(const std::string& name) {
  const std::map<std::string, void (*)(std::string_view)> targets{
      {"csv", [](std::string_view bytes) { read_plain_file(bytes, "a.csv"); }},
      {"json", [](std::string_view bytes) { read_plain_file(bytes, "a.json"); }},
      {"container", [](std::string_view bytes) { read_plain_file(bytes, "a.avro"); }},
      {"nested", read_nested_file},
      {"xml", read_xml_file},
      {"fixed", read_fixed_file},
      {"singer", read_tap_line},
      {"debezium", read_change_event},
      {"avro", read_avro},
      {"pgoutput", read_log_message},
      {"number", read_number},
      {"moment", read_moment},
      {"contract", read_odcs},
      {"expression", read_expression},
      {"pipeline",
       [](std::string_view text) { open_pipeline(parse_yaml(std::string(text), ""), "examples/shop", ""); }},
  };
  return targets.at(name);
}

}  // namespace
}  // namespace elek

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto target = elek::target_named(std::getenv("ELEK_FUZZ_TARGET"));
  try {
    target({bytes, size});
  } catch (const elek::Error& error) {
    elek::invariant(error.kind() == elek::ErrorKind::usage, "bad input is a usage error or a hold");
  }
  return 0;
}
