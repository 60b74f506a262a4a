#include "read/extract/extract_reader.h"

#include "base/unicode.h"
#include "read/extract/cell_speller.h"
#include "read/json/json_rows.h"
#include "read/record_decoder.h"

namespace elek {
namespace {

using Op = Extract::Op;

// Returns whether the row has cells.
bool note_op(const Extract::Row& row, std::uint32_t index, Chunk& chunk) {
  if (row.op == Op::remove || row.op == Op::move) chunk.tombstones.push_back(index);
  if (row.op == Op::passed_over) chunk.passed_over.push_back(index);
  if (row.op == Op::malformed)
    chunk.malformed.push_back(
        {index, std::string(CellLine::unescape(row.cells.substr(0, row.cells.find('\t')), chunk.arena))});
  return row.op != Op::passed_over && row.op != Op::malformed;
}

class ExtractReader : public Reader {
 public:
  ExtractReader(const Extract& extract, const ColumnNames& names, const Resources& resources)
      : extract_(extract), rows_max_(Chunk::rows_fitting(names.size())), bytes_max_(resources.chunk_bytes) {}

  bool cut(Chunk& chunk) override {
    const bool has_rows = extract_.read(offset_, chunk.bytes, bytes_max_, rows_max_);
    chunk.file_position = offset_;
    return has_rows;
  }

 private:
  const Extract& extract_;
  std::size_t rows_max_;
  std::size_t bytes_max_;
  std::uint64_t offset_ = 0;
};

class ColumnsReader final : public ExtractReader {
 public:
  ColumnsReader(const Extract& extract, const Flattener& flattener, std::span<const Column> contract,
                const Resources& resources)
      : ExtractReader(extract, flattener.names(), resources),
        columns_(extract.columns),
        names_(flattener.names()),
        speller_(columns_, flattener, contract) {}

  void scan(Chunk& chunk, std::size_t /*worker*/) override {
    chunk.reset(names_.size());
    std::vector<Op> ops;
    for (std::string_view rest = chunk.bytes.view(); !rest.empty();) {
      const Extract::Row row = Extract::take(rest);
      chunk.origins.push_back({row.line, row.cells});
      ops.push_back(row.op);
    }
    for (Cells& column : chunk.columns) column.values.assign(chunk.rows(), {});
    chunk.text = TextQuality::ascii;
    std::vector<std::string_view> cells;
    for (std::uint32_t row = 0; row < chunk.rows(); ++row) {
      const std::string_view line = chunk.origins[row].raw;
      if (!note_op({0, ops[row], line}, row, chunk)) continue;
      if (!is_ascii(line))
        chunk.text = std::min(chunk.text, is_utf8(line) ? TextQuality::utf8 : TextQuality::unchecked);
      if (line.contains('\0')) chunk.text = TextQuality::unchecked;
      CellLine::split(line, cells);
      for (std::size_t index = 0; index < std::min(cells.size(), columns_.size()); ++index)
        if (speller_.targets[index] != ColumnNames::none) set_cell(chunk, row, index, cells[index]);
    }
    chunk.render = [this, &chunk, ops = std::move(ops)](std::size_t row, std::string& out) {
      speller_.render({0, ops[row], chunk.origins[row].raw}, out);
    };
  }

  [[nodiscard]] Outline outline() const override { return speller_.outline; }

 private:
  void set_cell(Chunk& chunk, std::uint32_t row, std::size_t index, std::string_view cell) const {
    Cells& column = chunk.columns[speller_.targets[index]];
    const auto [value, form] = speller_.spell(index, cell, chunk.arena);
    column.values[row] = value;
    if (form == CellForm::plain) return;
    if (column.forms.empty()) column.forms.assign(chunk.rows(), CellForm::plain);
    column.forms[row] = form;
    chunk.has_carried_cells |= form == CellForm::carried;
    if (form == CellForm::unreadable)
      chunk.malformed.push_back({row, printable(columns_[index].name) + ' ' + std::string(value.text())});
  }

  const std::vector<Extract::Column>& columns_;
  const ColumnNames& names_;
  CellSpeller speller_;
};

class ObjectsReader final : public ExtractReader {
 public:
  ObjectsReader(const Extract& extract, const ColumnNames& names, const Resources& resources)
      : ExtractReader(extract, names, resources), names_(names), rows_(names, resources.workers()) {}

  void scan(Chunk& chunk, std::size_t worker) override {
    const Buffer block = std::exchange(chunk.bytes, {});
    std::vector<Extract::Row> rows;
    Arena arena;
    for (std::string_view rest = block.view(); !rest.empty();) {
      const Extract::Row& row = rows.emplace_back(Extract::take(rest));
      JsonRows::append_record(chunk.bytes, row.line,
                              row.op == Op::malformed
                                  ? CellLine::unescape(row.cells.substr(row.cells.find('\t') + 1), arena)
                              : row.op == Op::passed_over ? "{}"
                                                          : row.cells);
    }
    chunk.rows_max = rows.size();
    rows_.scan_records(chunk, worker);
    // Of two faults of one row, the first is told.
    const std::vector<Chunk::Malformed> found = std::exchange(chunk.malformed, {});
    for (std::uint32_t index = 0; index < rows.size(); ++index) {
      note_op(rows[index], index, chunk);
      if (rows[index].op == Op::carrying) restore_carried(chunk, index);
    }
    chunk.malformed.insert(chunk.malformed.end(), found.begin(), found.end());
  }

  // An object that lacks a column is a bad row, not a bad batch.
  [[nodiscard]] Outline outline() const override {
    std::vector<std::string> unknown = rows_.outline().unknown;
    // Singer's notes on a record are no columns of the source.
    std::erase_if(unknown, [](const std::string& name) { return name.starts_with("_sdc_"); });
    return {.present = std::vector(names_.size(), true), .unknown = std::move(unknown), .noun = "source"};
  }

 private:
  const ColumnNames& names_;
  JsonRows rows_;
};

}  // namespace

std::unique_ptr<Reader> open_extract(const Extract& extract, const Flattener& flattener,
                                     std::span<const Column> contract, const Resources& resources) {
  if (extract.columns.empty()) return std::make_unique<ObjectsReader>(extract, flattener.names(), resources);
  return std::make_unique<ColumnsReader>(extract, flattener, contract, resources);
}

}  // namespace elek
