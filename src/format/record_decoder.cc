#include "format/record_decoder.h"

#include "base/json.h"
#include "base/unicode.h"
#include "format/csv_reader.h"
#include "source/byte_stream.h"
#include "spelling/conversion.h"

namespace elek {

RecordDecoder::RecordDecoder(const ColumnNames& columns, std::string header, std::string encoding)
    : header_(std::move(header)), encoding_(std::move(encoding)), json_(columns, 1) {
  if (!encoding_.empty() && !is_utf8(header_)) header_ = to_utf8(header_, encoding_);
  if (header_.starts_with("sep=")) csv_ = layout_of_header(header_, columns, outline_);
}

std::optional<RecordCells> RecordDecoder::cells() const {
  if (chunk_.rows() != 1 || !chunk_.malformed.empty()) return std::nullopt;
  return cells_of(chunk_, 0);
}

std::optional<RecordCells> RecordDecoder::scan_json(std::string_view json, bool typed_by_hand) {
  chunk_.bytes.clear();
  chunk_.rows_max = 1;
  JsonRows::append_record(chunk_.bytes, 1, json);
  try {
    json_.scan_records(chunk_, 0);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (typed_by_hand)
    for (Cells& column : chunk_.columns)
      std::ranges::replace(column.forms, CellForm::string, CellForm::plain);
  return cells();
}

std::optional<RecordCells> RecordDecoder::decode(std::string_view raw) {
  // The pipeline may have learnt the encoding since the record was kept.
  const std::string text =
      encoding_.empty() || is_utf8(raw) ? std::string(raw) : to_utf8(std::string(raw), encoding_);
  if (!csv_) return scan_json(text, header_ == "sheet");
  if (outline_.fault) return std::nullopt;
  chunk_.bytes.clear();
  chunk_.bytes.append(text + '\n');
  chunk_.rows_max = 1 + static_cast<std::size_t>(
                            std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  scan_csv_plainly(chunk_, *csv_);
  return cells();
}

RecordCells cells_of(const Chunk& chunk, std::size_t row) {
  RecordCells cells;
  cells.reserve(chunk.columns.size());
  for (const Cells& column : chunk.columns) {
    RecordCell& cell = cells.emplace_back();
    const Value value = column.values[row];
    if (value.is_null()) continue;
    cell.text = column.typed ? spell(value, *column.typed) : std::string(value.text());
    if (!column.forms.empty()) cell.form = column.forms[row];
  }
  return cells;
}

void append_json(std::string& out, const RecordCell& cell) {
  if (cell.text && (cell.form == CellForm::plain || cell.form == CellForm::string))
    return append_json_string(out, is_utf8(*cell.text) ? *cell.text : printable(*cell.text));
  // Outside of its strings, JSON has line breaks only as space.
  std::ranges::replace_copy_if(
      cell.text.value_or("null"), std::back_inserter(out), [](char c) { return c == '\n' || c == '\r'; },
      ' ');
}

std::string to_json(const RecordCells& cells, const ColumnNames& columns) {
  std::string json;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    append_json_string(json += column == 0 ? '{' : ',', columns.name(column));
    append_json(json += ':', cells[column]);
  }
  return json + '}';
}

}  // namespace elek
