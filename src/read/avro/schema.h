#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "types/chunk.h"

namespace elek::avro {

enum class Form : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  record,
  enumeration,
  fixed,
  array,
  map,
  choice  // a union
};

struct Node;

struct Member {
  std::string name;
  std::vector<std::string> aliases;
  const Node* type;
  std::optional<std::string> fallback;  // its default, encoded as data is
};

// One type within a schema.
struct Node {
  Form form;
  std::string name;  // without its namespace, which resolution ignores
  std::vector<std::string> aliases;
  std::vector<Member> members;
  std::vector<std::string> symbols;
  std::string fallback_symbol;
  std::vector<const Node*> parts;  // a union's branches, or the one type of an array's or map's items
  std::size_t size = 0;
  std::string logical;  // such as decimal(9,2); empty unless it is known and valid
  std::optional<Typed> typed;
  std::string connect_name;  // Kafka Connect's word on its meaning
  int connect_scale = 0;

  // For a message: "long", "timestamp-millis", "null or string".
  [[nodiscard]] std::string describe() const;
  // Whether a reader of this type takes the writer's for the same named type.
  [[nodiscard]] bool answers_to(const Node& writer) const;
  // The member that takes a writer's field of this name, or null.
  [[nodiscard]] const Member* member_for(const std::string& written) const;
};

class Schema {
 public:
  // The last text is the schema, and those before it define types that it names.
  // Throws an Error of kind `input`.
  explicit Schema(std::span<const std::string> texts);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  [[nodiscard]] const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
};

// An .avsc file. Throws a usage Error.
std::shared_ptr<const Schema> read_schema(const std::filesystem::path& path);

// The type, or the branch of the union, by which a reader takes the writer's type. Null if there is none.
const Node* counterpart(const Node& writer, const Node& reader);

}  // namespace elek::avro
