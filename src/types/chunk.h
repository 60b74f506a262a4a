#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "types/row_layout.h"
#include "types/type.h"

namespace elek {

// What a cell's format says about its text.
enum class CellForm : std::uint8_t {
  plain,   // nothing, as in CSV
  string,  // JSON's kinds of value
  number,
  boolean,
  nested,
  unreadable,  // the file has no value there, but something that its text describes, such as #N/A
  carried,     // a change has left it out, and this is the table's value, cleaned and hashed already
  blanked,     // `forget` has taken the value, so no rule asks for one
};

// How such a cell stands in a record that is JSON.
void append_unreadable(std::string& json, std::string_view text);
constexpr std::string_view carried_start = R"({"_elek_carried":)";
constexpr std::string_view blanked_cell = R"({"_elek_blanked":true})";
constexpr std::string_view unreadable_start = R"({"_elek_unreadable":")";

// What is known of all the text in a chunk. Checked text has no NUL.
enum class TextQuality : std::uint8_t { unchecked, utf8, ascii };

// The type that values have in their file.
struct Typed {
  Type type;
  int fraction_digits = 6;  // of a time's or timestamp's unit: 9 for nanoseconds
  bool wall_clock = false;  // a timestamp without a zone
};

// One contract column of a chunk. A format fills it with text or nulls, and the row judge turns that
// into typed values in place.
struct Cells {
  std::vector<Value> values;
  std::vector<CellForm> forms;  // one per value, or empty if all are plain
  std::optional<Typed> typed;   // set by formats whose values are not text

  // Gives cells that were scanned from `append_unreadable` their form and text back.
  void restore_unreadable();
};

// Some consecutive rows of one file, few enough to stay in a core's cache from scanning to packing.
struct Chunk {
  // However short the records, a chunk has no more cells than this (or one row).
  static constexpr std::size_t cells_max = 32'768;
  static constexpr std::size_t rows_fitting(std::size_t columns) {
    return std::max(cells_max / std::max(columns, 1UZ), 1UZ);
  }

  // A sheet's last chunk has more lines than this, or all, so that what closes a table is judged together.
  static constexpr std::size_t tail_lines = 40;

  struct Origin {
    std::int64_t line;     // unique and rising within the file
    std::string_view raw;  // the record as it came, without its line end
  };
  // A record that could not be split into its columns.
  struct Malformed {
    std::uint32_t row;
    std::string message;
  };

  struct Carried {
    std::size_t column;
    std::size_t row;
    Value value;
  };

  // A row from which `forget` has taken some values.
  struct Blanked {
    std::vector<std::size_t> columns;
    std::string record;  // in place of the one that came
  };

  // Set when the chunk is cut from its file.
  Buffer bytes;
  std::int64_t first_line = 1;
  std::size_t rows_max = 0;
  bool last = false;
  std::uint64_t file_position = 0;  // for the progress bar

  std::shared_ptr<const void> decoded;  // in place of `bytes`, for a format that is not text

  // Set when it is scanned.
  std::vector<Origin> origins;
  std::vector<Cells> columns;
  std::vector<Malformed> malformed;
  std::vector<std::uint32_t> tombstones;          // rows that have only a key, and ask for its deletion
  std::vector<std::uint32_t> doubted_tombstones;  // those of them whose key may mean something else
  std::vector<std::uint32_t> passed_before;       // rows that come again, and whose repairs are counted
  std::vector<std::uint32_t> passed_over;         // rows that the source knows to be stale
  TextQuality text = TextQuality::unchecked;
  bool is_of_a_sheet = false;            // which a person may have made
  bool is_of_xml = false;                // its records are JSON that XML was turned into
  bool may_end_in_totals = false;        // its last row is the last of one
  std::optional<std::string> cut_short;  // the file ends in mid-record, and how that shows
  bool has_stored_rows = false;  // they come from the table, and so are cleaned, derived and hashed already
  bool has_carried_cells = false;
  std::vector<Carried> carried_hashes;  // kept out of the judge's sight
  std::optional<std::vector<std::uint64_t>>
      records;                             // under `unnest`, a hash of each that its rows came from
  std::shared_ptr<Chunk> empty_records;    // and those whose list is empty, if they replace earlier ones
  std::map<std::size_t, Blanked> blanked;  // by row
  Arena arena;
  // Spells a row as JSON, for a format that has no raw records.
  std::function<void(std::size_t row, std::string& out)> render;

  [[nodiscard]] std::size_t rows() const { return origins.size(); }
  [[nodiscard]] std::string_view raw(std::size_t row, std::string& spare) const;
  // Keeps text that is made for one of its cells.
  Value keep_text(std::string_view made);
  // Empties what scanning sets, except the values, which it overwrites.
  void reset(std::size_t column_count);

  // The most bytes that packing the row takes. Only the contract's own columns can be packed.
  [[nodiscard]] std::size_t packed_size_max(std::size_t row, std::span<const RowLayout::Slot> slots) const;
  char* pack(char* out, std::size_t row, std::span<const RowLayout::Slot> slots) const;
};

}  // namespace elek
