#include "read/record_decoder.h"

#include <ranges>
#include "base/json.h"
#include "base/unicode.h"
#include "read/bytes/byte_stream.h"
#include "read/csv/csv_reader.h"
#include "types/spelling/conversion.h"

namespace elek {
namespace {

constexpr std::string_view blanked_record_start = "_elek_blanked ";

}  // namespace

RecordDecoder::RecordDecoder(const Flattener& columns, std::string header, const ReadOptions& options)
    : columns_(columns), header_(std::move(header)), encoding_(options.encoding), json_(columns.names(), 1) {
  if (!encoding_.empty() && !is_utf8(header_)) header_ = to_utf8(header_, encoding_);
  if (header_.starts_with("sep="))
    csv_ = layout_of_header(header_, options.has_quotes, columns.names(), outline_);
  fixed_ = FixedLayout::of_text(header_, options.positions, columns.names(), outline_);
}

std::optional<RecordCells> RecordDecoder::cells() {
  chunk_.columns.resize(columns_.column_count());
  if (chunk_.rows() != 1 || !chunk_.malformed.empty()) return std::nullopt;
  restore_carried(chunk_, 0);
  RecordCells cells = cells_of(chunk_, 0);
  for (RecordCell& cell : cells)
    if (cell.form == CellForm::nested && cell.text == blanked_cell) cell = {std::nullopt, CellForm::blanked};
  return cells;
}

bool RecordDecoder::scan_json(std::string_view json, bool typed_by_hand) {
  chunk_.bytes.clear();
  chunk_.rows_max = 1;
  JsonRows::append_record(chunk_.bytes, 1, json);
  try {
    json_.scan_records(chunk_, 0);
  } catch (const Error&) {
    return false;
  }
  if (typed_by_hand)
    for (Cells& column : chunk_.columns)
      std::ranges::replace(column.forms, CellForm::string, CellForm::plain);
  return true;
}

std::optional<RecordCells> RecordDecoder::decode(std::string_view raw) {
  if (is_blanked_record(raw)) return decode_edited(raw.substr(blanked_record_start.size()));
  // The pipeline may have learnt the encoding since the record was kept.
  const std::string text =
      encoding_.empty() || is_utf8(raw) ? std::string(raw) : to_utf8(std::string(raw), encoding_);
  const bool is_of_xml = header_ == header_of_xml;
  if (!(csv_ || fixed_ ? scan_line(text) : scan_json(text, is_of_xml || header_ == header_of_plain_strings)))
    return std::nullopt;
  chunk_.is_of_xml = is_of_xml;
  columns_.flatten(chunk_, findings_);
  return cells();
}

bool RecordDecoder::scan_line(const std::string& text) {
  if (outline_.fault) return false;
  chunk_.bytes.clear();
  chunk_.bytes.append(text + '\n');
  chunk_.rows_max = 1 + static_cast<std::size_t>(
                            std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  fixed_ ? fixed_->scan(chunk_) : scan_csv_plainly(chunk_, *csv_);
  return true;
}

void restore_carried(Chunk& chunk, std::size_t row) {
  std::vector<JsonMember> members;
  for (Cells& cells : chunk.columns) {
    if (cells.forms.empty() || cells.forms[row] != CellForm::nested || cells.values[row].is_null()) continue;
    const std::string_view json = cells.values[row].text();
    if (!json.starts_with(carried_start) || !split_json(json, chunk, members) ||
        members[0].form != CellForm::string)
      continue;
    cells.values[row] = members[0].value;
    cells.forms[row] = CellForm::carried;
    chunk.has_carried_cells = true;
  }
}

RecordCells cells_of(const Chunk& chunk, std::size_t row) {
  RecordCells cells;
  cells.reserve(chunk.columns.size());
  for (const Cells& column : chunk.columns) {
    RecordCell& cell = cells.emplace_back();
    const Value value = column.values[row];
    if (!column.forms.empty() && column.forms[row] == CellForm::blanked) cell.form = CellForm::blanked;
    if (value.is_null()) continue;
    cell.text = column.typed ? spell(value, *column.typed) : std::string(value.text());
    if (!column.forms.empty()) cell.form = column.forms[row];
    if (column.typed && !is_spellable(value, *column.typed)) cell.form = CellForm::unreadable;
  }
  return cells;
}

void append_row(Chunk& chunk, std::int64_t line, const RecordCells& cells) {
  for (const auto [cell, column] : std::views::zip(cells, chunk.columns)) {
    column.values.resize(chunk.rows());
    column.values.push_back(cell.text                        ? Value::text(chunk.arena.keep(*cell.text))
                            : cell.form == CellForm::blanked ? Value::spoilt()
                                                             : Value{});
    column.forms.push_back(cell.form);
    chunk.has_carried_cells |= cell.form == CellForm::carried;
  }
  chunk.origins.push_back({line, {}});
}

void append_json(std::string& out, const RecordCell& cell) {
  if (cell.form == CellForm::blanked) return void(out += blanked_cell);
  if (cell.text && cell.form == CellForm::unreadable) return append_unreadable(out, *cell.text);
  if (cell.text && cell.form == CellForm::carried) {
    append_json_string(out += carried_start, *cell.text);
    return void(out += '}');
  }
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

void spell_string_as_json(RecordCell& cell) {
  if (!cell.text || cell.form != CellForm::string) return;
  std::string json;
  append_json(json, cell);
  cell = {json};
}

bool is_blanked_record(std::string_view raw) { return raw.starts_with(blanked_record_start); }

std::string to_blanked_record(const RecordCells& cells, const ColumnNames& columns) {
  return std::string(blanked_record_start) + to_json(cells, columns);
}

}  // namespace elek
