#pragma once

#include "read/csv/csv_scanner.h"
#include "read/fixed/fixed_layout.h"
#include "read/json/flattener.h"
#include "read/json/json_rows.h"
#include "read/reader.h"

namespace elek {

struct RecordCell {
  std::optional<std::string> text;
  CellForm form = CellForm::plain;

  bool operator==(const RecordCell&) const = default;
};

// One for each column of the contract.
using RecordCells = std::vector<RecordCell>;

// Splits single raw records, as the quarantine keeps them, just as their file's reader did.
class RecordDecoder {
 public:
  // `header` is the file's Outline::header.
  RecordDecoder(const Flattener& columns, std::string header, const ReadOptions& options);

  // Nothing if the record is malformed.
  std::optional<RecordCells> decode(std::string_view raw);
  // The same for what `to_json` wrote.
  std::optional<RecordCells> decode_edited(std::string_view json) {
    return scan_json(json, true) ? cells() : std::nullopt;
  }
  [[nodiscard]] bool has_unknown_columns() const {
    return !outline_.unknown.empty() || !json_.outline().unknown.empty() || !findings_.unknown.empty();
  }

 private:
  bool scan_json(std::string_view json, bool typed_by_hand);
  bool scan_line(const std::string& text);
  std::optional<RecordCells> cells();

  const Flattener& columns_;
  Flattener::Findings findings_;
  std::string header_;
  std::string encoding_;
  Outline outline_;
  std::optional<CsvLayout> csv_;
  std::optional<FixedLayout> fixed_;
  JsonRows json_;
  Chunk chunk_;
};

// Gives the cells of a row that were scanned from `carried_start` their form and text back.
void restore_carried(Chunk& chunk, std::size_t row);
RecordCells cells_of(const Chunk& chunk, std::size_t row);
// The other way, for a chunk that has no raw records.
void append_row(Chunk& chunk, std::int64_t line, const RecordCells& cells);
void append_json(std::string& out, const RecordCell& cell);
std::string to_json(const RecordCells& cells, const ColumnNames& columns);
// That keeps no kinds of value, so "7" would pass for 7 in a column that takes any JSON.
void spell_string_as_json(RecordCell& cell);
// A record for `decode` that has only these cells, whatever its file's format.
std::string to_blanked_record(const RecordCells& cells, const ColumnNames& columns);
bool is_blanked_record(std::string_view raw);

}  // namespace elek
