// The types of Kafka Connect and Debezium, and how their values are spelt for the judge.
#pragma once

#include <expected>

#include "read/avro/schema.h"
#include "read/json/json_members.h"

namespace elek::debezium {

struct FieldType {
  std::string name;
  std::string meaning;  // such as io.debezium.time.MicroTimestamp
  bool is_bytes = false;
  int scale = 0;
  std::vector<FieldType> parts;              // a struct's fields, or the one type of an array's items
  bool is_list_without_placeholder = false;  // null also stands for one that a change has left out

  // Null if it has none of this name.
  [[nodiscard]] const FieldType* field(std::string_view name) const;
};

// From the `schema` of a JSON message. Throws an Error of kind `input`.
FieldType type_of_json_schema(std::string_view schema);
// Avro's own logical types are spelt by its decoder, and so mean nothing more here.
FieldType type_of_avro_schema(const avro::Node& schema);

// A value that is not null, as text; or else why it cannot be read. Nested values come as JSON.
std::expected<std::string, std::string> spell_value(const JsonMember& value, const FieldType& type);

// Whether it stands for a value that the change has left out.
bool is_placeholder(const JsonMember& value);

}  // namespace elek::debezium
