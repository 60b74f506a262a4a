#include "read/formats.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <utility>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/header.h"
#include "read/json/json_rows.h"
#include "read/xlsx/worksheet.h"

namespace elek {
namespace {

std::vector<std::string> names_in(const Worksheet::Row& row) {
  std::vector<std::string> names;
  for (const Worksheet::Cell& cell : row.cells) {
    names.resize(std::max(names.size(), cell.column + 1));
    names[cell.column] = cell.value.text;
  }
  return names;
}

std::size_t bytes_of(const Worksheet::Row& row) {
  std::size_t bytes = 0;
  for (const Worksheet::Cell& cell : row.cells) bytes += cell.value.text.size();
  return bytes;
}

class XlsxReader final : public Reader {
 public:
  explicit XlsxReader(const ReadRequest& request)
      : columns_(request.columns),
        book_(request.file, request.file.part ? request.file.part->name : request.options.sheet,
              request.resources.sixteenths(2)),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes),
        rows_max_((Chunk::cells_max / std::max<std::size_t>(request.columns.size(), 1)) + 1) {
    const std::vector<TopRow> top = read_top(book_.sheet_path(), merged_);
    if (top.empty())
      throw Error(ErrorKind::input, "the sheet is empty", {}, "name another as the source's sheet");
    const bool has_header = request.options.header != 0;
    const std::size_t index = has_header ? choose_header(top, request.columns, request.options.header) : 0;
    if (index != 0 && !request.options.header)
      look_above_header(std::span(top).first(index), top[index], std::span(top).subspan(index + 1), outline_);
    look_at_other_sheets(top[index], std::span(top).subspan(index + 1));
    if (index != 0)
      add_note("skipped what stands above the header, from " +
               in_quotes(*std::ranges::find_if_not(top[0].cells, &std::string::empty)));
    names_ = has_header
                 ? top[index].cells
                 : names_without_header(request.columns, std::ranges::max(top, {}, [](const TopRow& row) {
                                                           return row.cells.size();
                                                         }).cells.size());
    header_ = names_;
    for (const TopRow& row : std::span(top).subspan(index))
      names_.resize(std::max(names_.size(), row.cells.size()));
    outline_.header = header_of_plain_strings;
    const std::vector<std::size_t> columns = request.columns.match(names_, outline_);
    for (std::size_t place = 0; place < names_.size(); ++place) {
      const bool has_values = std::ranges::any_of(std::span(top).subspan(index), [&](const TopRow& row) {
        return place < row.cells.size() && !row.cells[place].empty();
      });
      if (columns[place] != ColumnNames::none && request.columns.find(names_[place]) != columns[place])
        names_[place] = name_by_place(names_[place], place);
      if (has_values) name_at(place);
    }
    sheet_.emplace(book_, merged_);
    Worksheet::Row skipped;
    for (std::size_t count = has_header ? index + 1 : 0; count > 0; --count) sheet_->next(skipped);
    sheet_->has_filled_merged_cells = false;
    read_ahead();
  }

  bool cut(Chunk& chunk) override {
    chunk.bytes.clear();
    const auto repeats = std::make_shared<std::vector<std::uint32_t>>();
    const auto has_room = [&] { return chunk.rows_max < rows_max_ && chunk.bytes.size() < chunk_bytes_; };
    for (chunk.rows_max = 0;
         !ahead_.empty() && (has_room() || (is_at_end_ && ahead_.size() <= Chunk::tail_lines));
         ++chunk.rows_max) {
      const Worksheet::Row& row = ahead_.front();
      if (row.cells.size() > 1 && row.cells[0].column < header_.size() &&
          row.cells[0].value.text == header_[row.cells[0].column] && names_in(row) == header_)
        repeats->push_back(static_cast<std::uint32_t>(chunk.rows_max));
      has_hidden_rows_ = has_hidden_rows_ || row.is_hidden;
      JsonRows::append_record(chunk.bytes, row.number, to_json(row));
      ahead_bytes_ -= bytes_of(row);
      ahead_.pop_front();
      read_ahead();
    }
    chunk.decoded = repeats;
    chunk.last = ahead_.empty();
    if (chunk.last && std::exchange(has_hidden_rows_, false)) add_note("read rows that the sheet hides, too");
    if (chunk.last && std::exchange(sheet_->has_filled_merged_cells, false))
      add_note("gave each row of a merged cell its value");
    return chunk.rows_max != 0;
  }

  void scan(Chunk& chunk, std::size_t worker) override {
    rows_.scan_records(chunk, worker);
    for (const std::uint32_t row : *static_cast<const std::vector<std::uint32_t>*>(chunk.decoded.get()))
      chunk.malformed.push_back({row, "the row repeats the header"});
    chunk.is_of_a_sheet = true;
    chunk.may_end_in_totals = chunk.last;
    // A person types into a cell as into CSV: JSON is text there too, and "12" needs no repair.
    for (Cells& cells : chunk.columns) std::ranges::replace(cells.forms, CellForm::string, CellForm::plain);
  }

  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  [[nodiscard]] std::vector<TopRow> read_top(const std::string& path, std::span<const CellRun> merged) const {
    Worksheet sheet(book_, merged, path);
    std::vector<TopRow> top;
    std::size_t bytes = 0;
    for (Worksheet::Row row; top.size() < header_candidates_max && bytes < mebibyte && sheet.next(row);
         bytes += bytes_of(row))
      top.push_back({row.number, names_in(row)});
    return top;
  }

  // One with rows under all the columns that this sheet's header finds, or with only rows like this one's, is
  // more of the table.
  void look_at_other_sheets(const TopRow& header, std::span<const TopRow> rows) {
    const std::size_t found = columns_.score(header.cells);

    std::vector<std::string> names;
    for (const Workbook::Sheet& other : book_.other_sheets()) {
      names.push_back(in_quotes(other.name));
      outline_.other_sheets.push_back(other.name);
      if (found == 0 || !book_.archive().has(other.path)) continue;
      const std::vector<TopRow> top = read_top(other.path, {});
      const auto alike =
          std::ranges::find_if(top, [&](const TopRow& row) { return columns_.score(row.cells) >= found; });
      if (top.end() - alike > 1 || continue_table(top, rows))
        outline_.surprises.push_back(
            {Sign::other_sheet,
             fmt::format("its sheet {} has rows with the table's columns too, and only the first is read; "
                         "have them sent on one sheet, or name the one to read as the source's sheet, or "
                         "\"*\" for all",
                         names.back()),
             other.name});
    }
    if (!names.empty())
      add_note(fmt::format("read only the first sheet, and not {}", fmt::join(names, ", ")));
  }

  // Far enough to know when the table's tail has begun.
  void read_ahead() {
    while (!is_at_end_ && ahead_.size() <= Chunk::tail_lines && ahead_bytes_ < mebibyte) {
      Worksheet::Row row;
      is_at_end_ = !sheet_->next(row);
      if (!is_at_end_) ahead_bytes_ += bytes_of(ahead_.emplace_back(std::move(row)));
    }
  }

  void add_note(const std::string& note) {
    outline_.note = outline_.note ? *outline_.note + "; " + note : note;
  }

  const std::string& name_at(std::size_t place) {
    names_.resize(std::max(names_.size(), place + 1));
    if (!trim(names_[place]).empty()) return names_[place];
    names_[place] = name_by_place("", place);
    if (columns_.find(names_[place]) == ColumnNames::none) outline_.unknown.push_back(names_[place]);
    return names_[place];
  }

  std::string to_json(const Worksheet::Row& row) {
    std::string json;
    for (const Worksheet::Cell& cell : row.cells) {
      append_json_string(json += json.empty() ? '{' : ',', name_at(cell.column));
      json += ':';
      if (cell.value.form == CellForm::string) {
        append_json_string(json, cell.value.text);
      } else if (cell.value.form == CellForm::unreadable) {
        append_unreadable(json, cell.value.text);
      } else {
        json += cell.value.text;
      }
    }
    return json + '}';
  }

  const ColumnNames& columns_;
  Workbook book_;
  std::vector<CellRun> merged_ = find_merged_cells(book_);
  JsonRows rows_;
  std::size_t chunk_bytes_;
  std::size_t rows_max_;
  std::optional<Worksheet> sheet_;
  std::vector<std::string> header_;
  std::vector<std::string> names_;  // by which cells go in a row's JSON
  Outline outline_;
  std::deque<Worksheet::Row> ahead_;
  std::size_t ahead_bytes_ = 0;
  bool is_at_end_ = false;
  bool has_hidden_rows_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_xlsx(const ReadRequest& request) {
  if (request.file.size() == 0) throw empty_file();
  return std::make_unique<XlsxReader>(request);
}

}  // namespace elek
