#pragma once

#include "read/reader.h"

namespace elek {

// Lines of nothing but these are no rows. Old programs end a file with Ctrl-Z, and a page with a form feed.
constexpr std::string_view fixed_blanks = " \t\r\n\f\x1a";

// How the lines of one file of fixed width are split.
class FixedLayout {
 public:
  FixedLayout(std::span<const Position> positions, const ColumnNames& columns, Outline& outline);
  // From what `text` gave, unless that is another format's header. The source's `positions` of today count if
  // they only widen and add fields, as any others may be those of later files.
  static std::optional<FixedLayout> of_text(std::string_view text, std::span<const Position> positions,
                                            const ColumnNames& columns, Outline& outline);
  [[nodiscard]] std::string text() const;

  // Notes how the sender pads its lines, by which a damaged one is known.
  void learn(std::string_view header, std::span<const std::string_view> rows);
  // Without their padding.
  [[nodiscard]] std::vector<std::string> cells_of(std::string_view line) const;
  // The stretches between fields that have text in this line, as in "(characters 7-9)".
  [[nodiscard]] std::vector<std::string> filled_gaps(std::string_view line) const;
  // Of each field, or `none`.
  [[nodiscard]] std::vector<std::size_t> columns() const;

  void scan(Chunk& chunk) const;

 private:
  struct Slot {
    Position position;
    std::size_t column = ColumnNames::none;
    bool is_filled_to_its_end = false;  // in most rows
  };

  [[nodiscard]] std::size_t width() const { return slots_.back().position.end; }
  [[nodiscard]] std::optional<std::string> fault_of(std::string_view line, std::size_t characters) const;
  void add_row(Chunk& chunk, std::int64_t number, std::string_view line, bool ends_file) const;

  std::vector<Slot> slots_;
  std::size_t column_count_;
  std::string header_;
  bool has_whole_lines_ = false;  // the sender pads the last field too
};

}  // namespace elek
