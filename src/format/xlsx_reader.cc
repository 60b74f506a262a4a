#include "format/formats.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/json_rows.h"
#include "format/worksheet.h"

namespace elek {
namespace {

std::vector<std::string> names_in(const Worksheet::Row& row) {
  std::vector<std::string> names;
  for (const Worksheet::Cell& cell : row.cells) {
    names.resize(std::max(names.size(), cell.column + 1));
    names[cell.column] = cell.text;
  }
  return names;
}

class XlsxReader final : public Reader {
 public:
  explicit XlsxReader(const ReadRequest& request)
      : book_(request.file, request.options.sheet, request.resources.sixteenths(2)),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes),
        rows_max_((Chunk::cells_max / std::max<std::size_t>(request.columns.size(), 1)) + 1) {
    const std::int64_t header = find_header(request.columns);
    sheet_.emplace(book_);
    while (sheet_->next(row_) && row_.number < header)
      if (!outline_.note)
        outline_.note = "skipped what stands above the header, from " + in_quotes(row_.cells.front().text);
    if (!book_.other_sheets().empty())
      outline_.note =
          fmt::format("read only the first sheet, and not {}{}", fmt::join(book_.other_sheets(), ", "),
                      outline_.note ? "; " + *outline_.note : "");
    names_ = names_in(row_);
    outline_.header = "sheet";
    request.columns.match(names_, outline_);
    has_row_ = sheet_->next(row_);
  }

  bool cut(Chunk& chunk) override {
    chunk.bytes.clear();
    for (chunk.rows_max = 0; has_row_ && chunk.rows_max < rows_max_ && chunk.bytes.size() < chunk_bytes_;
         ++chunk.rows_max) {
      JsonRows::append_record(chunk.bytes, row_.number, to_json(row_));
      has_row_ = sheet_->next(row_);
    }
    chunk.last = !has_row_;
    return chunk.rows_max != 0;
  }

  void scan(Chunk& chunk, std::size_t worker) override {
    rows_.scan_records(chunk, worker);
    chunk.may_end_in_totals = chunk.last;
    // A person types into a cell as into CSV: JSON is text there too, and "12" needs no repair.
    for (Cells& cells : chunk.columns) std::ranges::replace(cells.forms, CellForm::string, CellForm::plain);
  }

  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  [[nodiscard]] std::int64_t find_header(const ColumnNames& columns) const {
    Worksheet sheet(book_);
    std::int64_t best = 0;
    std::size_t best_score = 0;
    Worksheet::Row row;
    for (int tried = 0; tried < header_candidates_max && sheet.next(row); ++tried) {
      const std::vector<std::string> names = names_in(row);
      const std::size_t score = columns.size() != 0 || could_be_names(names) ? columns.score(names) : 0;
      if (best != 0 && score <= best_score) continue;
      best = row.number;
      best_score = score;
    }
    if (best == 0)
      throw Error(ErrorKind::input, "the sheet is empty", {}, "name another as the source's sheet");
    return best;
  }

  std::string to_json(const Worksheet::Row& row) {
    std::string json;
    for (const Worksheet::Cell& cell : row.cells) {
      names_.resize(std::max(names_.size(), cell.column + 1));
      std::string& name = names_[cell.column];
      if (trim(name).empty())
        name = outline_.unknown.emplace_back(fmt::format("(no name, field {})", cell.column + 1));
      json += json.empty() ? '{' : ',';
      append_json_string(json, name);
      json += ':';
      if (cell.form == CellForm::string) {
        append_json_string(json, cell.text);
      } else {
        json += cell.text;
      }
    }
    return json + '}';
  }

  Workbook book_;
  JsonRows rows_;
  std::size_t chunk_bytes_;
  std::size_t rows_max_;
  std::optional<Worksheet> sheet_;
  std::vector<std::string> names_;
  Outline outline_;
  Worksheet::Row row_;
  bool has_row_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_xlsx(const ReadRequest& request) {
  if (request.file.size() == 0) throw empty_file();
  return std::make_unique<XlsxReader>(request);
}

}  // namespace elek
