#pragma once

#include "format/csv_scanner.h"
#include "format/json_rows.h"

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
  RecordDecoder(const ColumnNames& columns, std::string header, std::string encoding);

  // Nothing if the record is malformed.
  std::optional<RecordCells> decode(std::string_view raw);
  // The same for what `to_json` wrote.
  std::optional<RecordCells> decode_edited(std::string_view json) { return scan_json(json, true); }
  [[nodiscard]] bool has_unknown_columns() const {
    return !outline_.unknown.empty() || !json_.outline().unknown.empty();
  }

 private:
  std::optional<RecordCells> scan_json(std::string_view json, bool typed_by_hand);
  [[nodiscard]] std::optional<RecordCells> cells() const;

  std::string header_;
  std::string encoding_;
  Outline outline_;
  std::optional<CsvLayout> csv_;
  JsonRows json_;
  Chunk chunk_;
};

RecordCells cells_of(const Chunk& chunk, std::size_t row);
void append_json(std::string& out, const RecordCell& cell);
std::string to_json(const RecordCells& cells, const ColumnNames& columns);

}  // namespace elek
