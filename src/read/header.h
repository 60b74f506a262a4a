// Where the table starts in a CSV file or a sheet.
#pragma once

#include "read/columns.h"

namespace elek {

// How many rows that are not blank are looked at.
constexpr std::size_t header_candidates_max = 100;

struct TopRow {
  std::int64_t line;
  std::vector<std::string> cells;
};

// The row that finds most of the columns, or else the first. With no columns to find, it is the row that
// looks like a header; an Error of kind `input` if the table seems to start with data. `line` is the user's
// word.
std::size_t choose_header(std::span<const TopRow> rows, const ColumnNames& columns,
                          std::optional<std::int64_t> line);

// Objects if rows that stand above the header look like those below it, as in a file that was sorted with its
// header.
void look_above_header(std::span<const TopRow> above, const TopRow& header, std::span<const TopRow> below,
                       Outline& outline);

// Whether a few rows, which have no header, all look like a table's.
bool continue_table(std::span<const TopRow> rows, std::span<const TopRow> table);

// The names for a table of this width that has no header: the contract's, or else made up.
std::vector<std::string> names_without_header(const ColumnNames& columns, std::size_t width);

// Such as Column1, which a program wrote for want of a name.
bool is_placeholder(std::string_view name);

}  // namespace elek
