#include "read/csv/csv_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "base/text.h"
#include "base/unicode.h"
#include "read/csv/csv_scanner.h"
#include "read/csv/simd.h"
#include "read/formats.h"
#include "read/header.h"
#include "read/other_content.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr std::size_t header_bytes_max = mebibyte;

// Whether one space follows each delimiter, as in "a, b, c".
CsvDialect dialect_of_header(std::string_view text, CsvDialect dialect, CsvRecord& record) {
  read_csv_record(text, dialect, record);
  const auto is_padded = [](const CsvField& field) { return field.text.starts_with(' '); };
  dialect.padded = record.fields.size() > 1 &&
                   std::all_of(record.fields.begin() + 1, record.fields.end(), is_padded) &&
                   !record.raw.contains(std::string{dialect.delimiter, '"'});
  dialect.aligned = dialect.padded && record.raw.contains(std::string{dialect.delimiter, ' ', ' '});
  if (dialect.padded) read_csv_record(text, dialect, record);
  return dialect;
}

std::vector<std::string> cells_in(const CsvRecord& record) {
  std::vector<std::string> cells(record.fields.size());
  std::ranges::transform(record.fields, cells.begin(), &CsvField::unescaped);
  return cells;
}

// The first rows of a text, as one delimiter splits them.
struct Top {
  Top(std::string_view text, std::int64_t line, CsvDialect dialect, const ColumnNames& columns)
      : dialect(dialect) {
    CsvRecord record;
    for (std::size_t start = 0; rows.size() < header_candidates_max && start < text.size() && !has_all;
         start += record.size) {
      dialect_of_header(text.substr(start), dialect, record);
      if (!record.blank) {
        rows.push_back({line, cells_in(record)});
        starts.push_back(start);
        if (!record.bad_quote) found = std::max(found, columns.score(rows.back().cells));
        has_all = found == columns.size() && found != 0;
      }
      line += 1 + static_cast<std::int64_t>(simd::count_line_ends(record.raw));
    }
  }

  // How many of them have the commonest width above one, and that width.
  [[nodiscard]] std::pair<std::size_t, std::size_t> regularity() const {
    std::map<std::size_t, std::size_t> counts;
    std::pair<std::size_t, std::size_t> best;
    for (const TopRow& row : rows)
      if (row.cells.size() > 1) best = std::max(best, {++counts[row.cells.size()], row.cells.size()});
    return best;
  }

  CsvDialect dialect;
  std::vector<TopRow> rows;
  std::vector<std::size_t> starts;
  std::size_t found = 0;  // columns of the contract, in the best row
  bool has_all = false;   // so no more was read
};

// Only where no name finds a column does the data have a say.
Top split_top(std::string_view text, std::int64_t line, std::string_view delimiters, bool has_quotes,
              const ColumnNames& columns) {
  std::optional<Top> best;
  for (const char delimiter : delimiters) {
    Top top(text, line, {.delimiter = delimiter, .has_quotes = has_quotes}, columns);
    if (top.has_all) return top;
    if (!best || std::pair(top.found, top.regularity()) > std::pair(best->found, best->regularity()))
      best = std::move(top);
  }
  return std::move(*best);
}

// The width of the rows. It is not the header's if just one of the two ends in delimiters.
std::size_t width_of_rows(std::string_view text, CsvDialect dialect, std::span<const std::string> names) {
  CsvRecord record;
  std::size_t width = 0;
  std::size_t rows = 0;
  for (; rows < header_candidates_max && !text.empty(); text.remove_prefix(record.size)) {
    read_csv_record(text, dialect, record);
    if (record.blank || (rows > 1 && record.field_count == 1)) continue;  // a note, perhaps
    if (rows++ == 0) width = record.field_count;
    const auto beyond = std::views::drop(record.fields, std::ssize(names));
    if (width == names.size() || record.field_count != width ||
        !std::ranges::all_of(beyond, &std::string_view::empty, &CsvField::text))
      return names.size();
  }
  // One row alone may have a delimiter too many inside it, and no last value.
  if (width > names.size()) return rows > 1 && width <= columns_max ? width : names.size();
  return rows != 0 && std::ranges::all_of(names.subspan(width), &std::string::empty) ? width : names.size();
}

CsvLayout layout_for(CsvDialect dialect, std::vector<std::string> names, std::size_t width,
                     const ColumnNames& columns, Outline& outline) {
  const std::size_t named = std::min(names.size(), width);
  names.resize(width);
  CsvLayout layout{dialect, columns.match(names, outline), columns.size()};
  names.resize(named);
  layout.set_names(std::move(names));
  return layout;
}

class CsvReader final : public Reader {
 public:
  explicit CsvReader(const ReadRequest& request)
      : cutter_(open_stream(request.file, request.options.encoding, request.resources),
                request.resources.chunk_bytes, request.columns.size()) {
    const std::string delimiters = possible_delimiters(request.options);
    const std::string_view text = cutter_.peek(header_bytes_max).substr(0, header_bytes_max);
    const bool has_header = request.options.header != 0;
    const Top top = split_top(text, cutter_.line(), delimiters, request.options.has_quotes,
                              request.options.header ? ColumnNames({}) : request.columns);
    if (top.rows.empty()) throw empty_file();
    if (top.found == 0 || is_tar_archive(text)) refuse_other_content(text, "csv", request);
    if (top.found == 0 && std::ranges::count(text.substr(top.starts[0], 1000), '\0') > 2)
      throw Error(ErrorKind::input, "the file is not UTF-8 text", {},
                  "if it is text, set the source's encoding");

    const std::size_t index = !has_header ? 0
                              : top.has_all
                                  ? top.rows.size() - 1
                                  : choose_header(top.rows, request.columns, request.options.header);
    const std::size_t start = top.starts[index];
    CsvRecord record;
    const CsvDialect dialect = dialect_of_header(text.substr(start), top.dialect, record);
    if (has_header && start + record.size == header_bytes_max && record.size == record.raw.size())
      throw Error(ErrorKind::input, "the header does not end within the file's first 1 MB", {},
                  "check the source's format, and that each quote in the header is closed");
    const std::vector<std::string> names =
        has_header ? top.rows[index].cells : names_without_header(request.columns, record.field_count);
    const std::size_t rows_start = has_header ? start + record.size : start;
    const std::size_t width = width_of_rows(text.substr(rows_start), dialect, names);
    layout_ = layout_for(dialect, names, width, request.columns, outline_);
    outline_.delimiter = dialect.delimiter;
    outline_.header =
        fmt::format("sep={}\n{}\n{}", dialect.delimiter,
                    has_header && dialect.has_quotes ? std::string(record.raw) : header_for(names, dialect),
                    width != names.size() ? std::to_string(width) : "");
    describe(text.substr(0, start), text.substr(rows_start));
    if (index != 0 && !request.options.header)
      look_above_header(std::span(top.rows).first(index), top.rows[index],
                        Top(text.substr(rows_start), 0, top.dialect, ColumnNames({})).rows, outline_);
    cutter_.skip(rows_start);
    blanks_ = dialect.blanks();
  }

  bool cut(Chunk& chunk) override {
    const auto find = [dialect = layout_.dialect](std::string_view text, std::size_t from, bool at_end) {
      return cut_after_csv_record(text, from, at_end, dialect);
    };
    return cutter_.cut(chunk, find, blanks_);
  }

  void scan(Chunk& chunk, std::size_t /*worker*/) override { scan_csv(chunk, layout_); }

  [[nodiscard]] Outline outline() const override { return outline_; }

 private:
  std::string possible_delimiters(const ReadOptions& options) {
    std::string delimiters = options.format == "tsv" ? "\t" : ",;\t|";
    // Excel's first line, which it also writes in quotes.
    const std::string_view text = cutter_.peek(64);
    const std::size_t line = cut_after_line(text, 0, true).at;
    const std::string_view hint = text.substr(text.starts_with('"') ? 1 : 0);
    if (line <= 9 && hint.size() > 4 && equal_ignoring_case(hint.substr(0, 4), "sep=") &&
        !std::string_view("\r\n\"").contains(hint[4]) && hint[4] != '\0') {
      delimiters = hint[4];
      cutter_.skip(line);
    }
    return options.delimiter ? std::string{*options.delimiter} : delimiters;
  }

  static std::string header_for(std::span<const std::string> names, CsvDialect dialect) {
    const auto quoted = [](const std::string& name) { return '"' + replace_all(name, "\"", "\"\"") + '"'; };
    return fmt::to_string(fmt::join(std::views::transform(names, quoted),
                                    dialect.delimiter + std::string(dialect.padded ? " " : "")));
  }

  void describe(std::string_view above, std::string_view rows) {
    if (const std::size_t title = above.find_first_not_of(layout_.dialect.blanks());
        title != std::string_view::npos)
      outline_.note = "skipped what stands above the header, from " +
                      in_quotes(above.substr(title, above.find_first_of("\r\n", title) - title));
    // A column without a name is only worth a word if it has values.
    std::vector<std::size_t> unnamed;
    for (std::size_t index = 0; index < layout_.names.size(); ++index)
      if (trim(layout_.names[index]).empty() && layout_.columns[index] == ColumnNames::none)
        unnamed.push_back(index);
    for (CsvRecord record; !unnamed.empty() && !rows.empty(); rows.remove_prefix(record.size)) {
      read_csv_record(rows, layout_.dialect, record);
      std::erase_if(unnamed, [&](std::size_t index) {
        const bool has_value =
            record.fields.size() == layout_.columns.size() && !trim(record.fields[index].text).empty();
        if (has_value) outline_.unknown.push_back(name_by_place("", index));
        return has_value;
      });
    }
  }

  TextCutter cutter_;
  CsvLayout layout_;
  Outline outline_;
  std::string blanks_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(const ReadRequest& request) { return std::make_unique<CsvReader>(request); }

CsvLayout layout_of_header(std::string_view header, bool has_quotes, const ColumnNames& columns,
                           Outline& outline) {
  constexpr std::size_t hint_size = std::string_view("sep=,\n").size();
  CsvRecord record;
  CsvDialect dialect = dialect_of_header(header.substr(hint_size), {header[hint_size - 2]}, record);
  dialect.has_quotes = has_quotes;
  const std::string width(header.substr(hint_size + record.size));
  return layout_for(dialect, cells_in(record), width.empty() ? record.fields.size() : std::stoul(width),
                    columns, outline);
}

}  // namespace elek
