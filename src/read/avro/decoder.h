#pragma once

#include <functional>
#include <map>

#include "base/error.h"
#include "read/avro/schema.h"

namespace elek::avro {

// Bytes that are read from their front. Each read throws an Error of kind `input` if they end before it.
class Bytes {
 public:
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  std::int64_t number();
  std::string_view take(std::uint64_t size);
  std::string_view sized() { return take(static_cast<std::uint64_t>(number())); }
  // The items in the next block of an array or map; 0 at its end.
  std::uint64_t block_count();
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Spells Avro data as JSON. Values mean what the writer's schema says. The reader's schema, if there is
// one, gives fields their present names and defaults. What it lacks is kept, for the contract to judge.
class Decoder {
 public:
  // Whether a field of the row is a column of the contract.
  using Wanted = std::function<bool(std::string_view name)>;

  Decoder(std::shared_ptr<const Schema> writer, std::shared_ptr<const Schema> reader, Wanted wanted);

  // Appends the next value. Throws an Error of kind `input` if the bytes do not fit the schema.
  void append_json(Bytes& in, std::string& out);
  // The same for bytes that hold one value and nothing else.
  void append_whole(std::string_view bytes, std::string& out);
  [[nodiscard]] const Schema& writer() const { return *writer_; }

  bool spells_bytes_in_hex = false;  // else they must be text

 private:
  // How one field of a record is written.
  struct Step {
    std::string key;  // as JSON, with its colon
    const Node* writer;
    const Node* reader;
    const std::string* fallback;  // to be read in place of the data
    bool needed;
  };

  const std::vector<Step>& steps_for(const Node& writer, const Node* reader, bool is_row);
  void value(const Node& writer, const Node* reader, Bytes& in, std::size_t depth);
  void record(const Node& writer, const Node* reader, Bytes& in, std::size_t depth);
  void items(const Node& writer, const Node* reader, Bytes& in, std::size_t depth);
  void binary(const Node& writer, std::string_view bytes);

  std::shared_ptr<const Schema> writer_;
  std::shared_ptr<const Schema> reader_;
  Wanted wanted_;
  std::map<std::tuple<const Node*, const Node*, bool>, std::vector<Step>> steps_;
  std::string* out_ = nullptr;
  std::size_t out_max_ = 0;
  bool needed_ = true;
};

}  // namespace elek::avro
