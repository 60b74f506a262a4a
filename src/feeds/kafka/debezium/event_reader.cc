#include "feeds/kafka/debezium/event_reader.h"

#include <fmt/format.h>
#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::debezium {
namespace {

const JsonMember* member_named(const std::vector<JsonMember>& members, std::string_view name) {
  const auto found = std::ranges::find(members, name, &JsonMember::key);
  return found != members.end() && !found->value.is_null() ? &*found : nullptr;
}

}  // namespace

std::vector<JsonMember> EventReader::members_of(const JsonMember* object) {
  std::vector<JsonMember> members;
  if (object != nullptr && (!object->json.starts_with('{') || !split_json(object->json, texts_, members)))
    throw Error(ErrorKind::input, "it is no JSON object where one belongs");
  return members;
}

EventReader::Record EventReader::open(const Message& message, MessageDecoder::Part part) {
  const auto json = decoder_.decode(message, part);
  if (!json) throw Error(ErrorKind::input, json.error());
  const JsonMember whole{.json = texts_.arena.keep(trim(*json))};
  Record record{members_of(&whole)};
  const auto type_for = [&](std::uint64_t hash, const auto& make) {
    const auto known = types_.find(hash);
    return known != types_.end() ? &known->second : &types_.emplace(hash, make()).first->second;
  };
  if (const avro::Schema* schema = decoder_.last_schema()) {
    record.type =
        type_for(std::bit_cast<std::uintptr_t>(schema), [&] { return type_of_avro_schema(schema->root()); });
  } else if (record.members.size() == 2 &&
             std::ranges::contains(record.members, "schema", &JsonMember::key) &&
             std::ranges::contains(record.members, "payload", &JsonMember::key)) {
    if (const JsonMember* schema = member_named(record.members, "schema"))
      record.type = type_for(hash_of(schema->json), [&] { return type_of_json_schema(schema->json); });
    record.members = members_of(member_named(record.members, "payload"));
  }
  return record;
}

bool EventReader::is_in_doubt(const JsonMember& member) const {
  const std::size_t column = input_.flattener->names().find(member.key);
  if (column >= input_.sent.fields.size()) return false;
  const Type type = input_.sent.fields[column].column.type;
  const std::string_view text = member.value.text();
  return (type.is_temporal() && member.form == CellForm::number) ||
         (type.is_numeric() && member.form == CellForm::string && text.size() % 4 == 0 &&
          !text.contains('.') && !text.contains('-'));
}

std::size_t EventReader::column_for(const JsonMember& member, const FieldType* type, Extract& rows) {
  if (rows.columns.size() == columns_max && !columns_.contains(member.key))
    throw Error(ErrorKind::input, "it has too many fields");
  const auto [entry, is_new] = columns_.try_emplace(member.key, rows.columns.size());
  if (is_new) rows.columns.push_back({member.key});
  const bool is_number = type != nullptr && !type->meaning.empty() ? type->meaning.ends_with("Decimal")
                                                                   : member.form == CellForm::number;
  if (!member.value.is_null() && (is_number || member.form == CellForm::boolean))
    rows.columns[entry->second].spelling = is_number ? Extract::Spelling::number : Extract::Spelling::boolean;
  return entry->second;
}

bool EventReader::may_be_left_out(const JsonMember& member, const FieldType* type) const {
  const std::size_t column = input_.flattener->names().find(member.key);
  if (column >= input_.sent.fields.size()) return false;
  return type != nullptr ? type->is_list_without_placeholder
                         : input_.sent.fields[column].column.type.kind == Kind::json;
}

bool EventReader::is_of_key(const JsonMember& member) const {
  return !member.value.is_null() && key_.contains(input_.flattener->names().find(member.key));
}

EventReader::SourceKey EventReader::source_key(const Message& message) try {
  if (source_key_ || !message.key) return source_key_.value_or(SourceKey::same);
  const std::vector<JsonMember> members = open(message, MessageDecoder::Part::key).members;
  const auto parts =
      std::ranges::count_if(members, [&](const JsonMember& member) { return is_of_key(member); });
  return source_key_.emplace(parts < std::ssize(key_)      ? SourceKey::other
                             : parts < std::ssize(members) ? SourceKey::wider
                                                           : SourceKey::same);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::input) throw;
  return SourceKey::same;
}

std::string EventReader::row_identity(const Message& message) {
  if (!message.key || source_key(message) == SourceKey::same) return "";
  std::uint64_t names = 0;
  std::uint64_t values = 0;
  for (const JsonMember& member : open(message, MessageDecoder::Part::key).members) {
    names += hash_of(member.key);
    values += hash_of(member.key + std::string(member.json));
  }
  return fmt::format("{:x}:{:x}", names >> 48U, values >> 32U);
}

void EventReader::add_update(const Message& message, Record row, const Record& before, Extract& rows) {
  std::size_t known_parts = 0;
  bool has_another_key = false;
  for (JsonMember& member : row.members) {
    const JsonMember* old = member_named(before.members, member.key);
    if (old == nullptr) continue;
    // Under REPLICA IDENTITY FULL, the old row has what the new one leaves out.
    if (is_placeholder(member) && old->json.size() > 2) member = *old;
    if (!is_of_key(*old)) continue;
    ++known_parts;
    has_another_key = has_another_key || old->json != member.json;
  }
  if (known_parts < key_.size() && source_key(message) == SourceKey::other)
    throw Error(ErrorKind::input,
                "it does not say which key the row had, and the source's primary key is another; give the "
                "source table REPLICA IDENTITY FULL");
  const std::string cells = cells_of(row, Extract::Op::put, rows);
  if (has_another_key) rows.add(cells_of(before, Extract::Op::move, rows), Extract::Op::move);
  rows.add(cells);
}

std::string EventReader::cells_of(const Record& row, Extract::Op op, Extract& rows) {
  if (row.members.empty()) throw Error(ErrorKind::input, "it has no row");
  std::vector<std::string> cells;
  for (const JsonMember& member : row.members) {
    const FieldType* type = row.type != nullptr ? row.type->field(member.key) : nullptr;
    const std::size_t column = column_for(member, type, rows);
    cells.resize(std::max(cells.size(), column + 1), std::string(CellLine::null));
    if (member.value.is_null()) {
      if (row.has_doubtful_nulls && may_be_left_out(member, type))
        cells[column] = CellLine::null_or_unchanged;
      continue;
    }
    line_.clear();
    if (is_placeholder(member)) {
      line_.add_escaped(op == Extract::Op::put ? CellLine::unchanged : CellLine::null);
    } else if (type == nullptr && is_in_doubt(member)) {
      line_.add(
          "comes without a schema, so its unit or scale is not known; set the converter's schemas.enable to "
          "true",
          CellLine::unreadable);
    } else {
      const auto text = type != nullptr ? spell_value(member, *type) : std::string(member.value.text());
      text ? line_.add(*text) : line_.add(text.error(), CellLine::unreadable);
    }
    cells[column] = line_.view();
  }
  line_.clear();
  for (const std::string& cell : cells) line_.add_escaped(cell);
  return std::string(line_.view());
}

EventReader::Event EventReader::read_event(const Message& message, Extract& rows) {
  using Part = MessageDecoder::Part;
  const Record value = message.value ? open(message, Part::value) : Record{};
  if (!message.value || (value.members.empty() && message.value->contains("payload"))) {
    // The deletion before it has told the table's key.
    source_key(message) != SourceKey::same
        ? rows.add("", Extract::Op::passed_over)
        : rows.add(cells_of(open(message, Part::key), Extract::Op::remove, rows), Extract::Op::remove);
    return {Event::Kind::tombstone};
  }
  const JsonMember* letter = member_named(value.members, "op");
  const std::string_view op = letter != nullptr ? letter->value.text() : "";
  if (op.size() != 1 || !std::string_view("crudtm").contains(op))
    throw Error(ErrorKind::input,
                "it is no change event of Debezium's, with an op of c, r, u or d; if a transform unwraps the "
                "events, remove envelope");
  const std::vector<JsonMember> source = members_of(member_named(value.members, "source"));
  LogPosition position = LogPosition::of(source, op == "r", topic_id_);
  if (op == "t" || op == "m") {
    rows.add("", Extract::Op::passed_over);
    return {op == "t" ? Event::Kind::truncate : Event::Kind::other, position};
  }
  position.row = row_identity(message);
  const auto image = [&](const char* name) {
    return Record{members_of(member_named(value.members, name)),
                  value.type != nullptr ? value.type->field(name) : nullptr};
  };
  Record row = image(op == "d" ? "before" : "after");
  if (op == "d" && row.members.empty()) row = open(message, Part::key);
  if (op == "u") {
    const Record before = image("before");
    const JsonMember* connector = member_named(source, "connector");
    row.has_doubtful_nulls =
        before.members.empty() && connector != nullptr && connector->value.text() == "postgresql";
    add_update(message, std::move(row), before, rows);
  } else {
    const Extract::Op what = op == "d" ? Extract::Op::remove : Extract::Op::put;
    rows.add(cells_of(row, what, rows), what);
  }
  return {Event::Kind::change, position};
}

void EventReader::add(const Message& message, Extract& rows, std::vector<Event>& events) {
  texts_.arena.clear();
  Event event;
  try {
    event = read_event(message, rows);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    line_.clear();
    line_.add(std::string("the message cannot be read: ") + error.what());
    line_.add(message.value && message.value->size() <= record_bytes_max / 2 ? *message.value : "");
    rows.add(line_.view(), Extract::Op::malformed);
  }
  event.offset = message.offset;
  events.resize(static_cast<std::size_t>(rows.size().rows), event);
}

}  // namespace elek::debezium
