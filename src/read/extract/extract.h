// Rows that were taken from a source which cannot give them twice. They wait in a temporary file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/io/file.h"

namespace elek {

// The cells of one row, as PostgreSQL's COPY writes text: between tabs, with backslash escapes, and \N for
// null.
class CellLine {
 public:
  // These start a cell, and COPY never writes them.
  static constexpr std::string_view null = "\\N";
  static constexpr std::string_view unchanged = "\\U";           // a change has left the value out
  static constexpr std::string_view unchanged_if_any = "\\U-";   // the same, but the row may have none
  static constexpr std::string_view null_or_unchanged = "\\U?";  // a list, from Debezium
  static constexpr std::string_view carried = "\\S";             // see CellForm, for both
  static constexpr std::string_view unreadable = "\\X";

  void clear() { text_.clear(); }
  void add(std::string_view text, std::string_view mark = {});
  // For one that has its escapes already.
  void add_escaped(std::string_view cell) { (text_ += '\t') += cell; }
  [[nodiscard]] std::string_view view() const {
    return std::string_view(text_).substr(text_.empty() ? 0 : 1);
  }

  static void split(std::string_view line, std::vector<std::string_view>& cells);
  static std::string_view unescape(std::string_view cell, Arena& arena);

 private:
  std::string text_;
};

// The ledger keeps these numbers and bytes for a stopped batch.
class Extract {
 public:
  // How the source spells a column's values, or the elements of its arrays.
  enum class Spelling : std::uint8_t { text, number, boolean, instant, json, money };
  struct Column {
    std::string name;
    Spelling spelling = Spelling::text;
    bool is_array = false;
    int decimals = 0;  // of money
  };
  enum class Op : std::uint8_t {
    put,
    remove,
    move,         // removes a key, and the next row is the same one under another
    passed_over,  // it is stale
    malformed,    // its cells are a message and the bytes that came
    carrying,     // a put, whose JSON object has carried cells
  };
  struct Row {
    std::int64_t line;
    Op op;
    std::string_view cells;
  };
  struct Size {
    std::uint64_t bytes = 0;
    std::int64_t rows = 0;
    std::int64_t first_line = 0;
    std::int64_t last_line = 0;
    std::uint64_t sum = 0;  // of the rows' hashes, so that their order does not matter
    bool lacks_values = false;
  };

  // Without columns, each row is one JSON object.
  explicit Extract(std::vector<Column> columns = {}) : columns(std::move(columns)) {}

  // Returns the offset of the row. Lines must rise.
  std::uint64_t add(const Row& row);
  void add(std::string_view cells, Op op = Op::put) { add({size_.last_line + 1, op, cells}); }
  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_.rows == 0; }
  // To a size that it has had.
  void roll_back(const Size& size);

  // Replaces `block` by whole rows from the offset on, which it advances. False at the end.
  bool read(std::uint64_t& offset, Buffer& block, std::size_t bytes_max, std::size_t rows_max) const;
  void for_each(const std::function<void(const Row&)>& visit) const;
  [[nodiscard]] Row at(std::uint64_t offset, Buffer& spare) const;

  static void append(Buffer& block, const Row& row);
  // Takes the first row off a block.
  static Row take(std::string_view& block);

  std::vector<Column> columns;

 private:
  void copy(std::uint64_t offset, std::size_t count, Buffer& out) const;

  std::optional<File> file_;
  Buffer tail_;  // what is not in the file yet
  Size size_;
};

}  // namespace elek
