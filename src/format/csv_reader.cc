#include "format/csv_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "base/unicode.h"
#include "format/csv_scanner.h"
#include "format/formats.h"
#include "format/text_cutter.h"

namespace elek {
namespace {

constexpr std::size_t header_bytes_max = mebibyte;

struct Candidate {
  CsvDialect dialect;
  std::size_t start = 0;
  std::size_t found = 0;  // columns of the contract
  std::vector<std::string> names;
};

Candidate read_candidate(std::string_view text, std::size_t start, char delimiter, const ColumnNames& columns,
                         CsvRecord& record) {
  Candidate candidate{.dialect = {delimiter}, .start = start};
  read_csv_record(text.substr(start), candidate.dialect, record);
  const auto is_padded = [](const CsvField& field) { return field.text.starts_with(' '); };
  if (record.fields.size() > 1 && std::all_of(record.fields.begin() + 1, record.fields.end(), is_padded) &&
      !record.raw.contains(std::string{delimiter, '"'})) {
    candidate.dialect.padded = true;
    read_csv_record(text.substr(start), candidate.dialect, record);
  }
  for (const CsvField& field : record.fields) candidate.names.push_back(field.unescaped());
  candidate.found = record.bad_quote ? 0 : columns.score(candidate.names);
  return candidate;
}

// With no contract to go by: a header has names, and the next row is as wide.
bool may_head(const Candidate& candidate, std::string_view rest) {
  if (!could_be_names(candidate.names)) return false;
  CsvRecord record;
  for (; !rest.empty(); rest.remove_prefix(record.size)) {
    read_csv_record(rest, candidate.dialect, record);
    if (!record.blank) return record.field_count == candidate.names.size();
  }
  return true;
}

// With no column found anywhere, this is the first line, split into as many names as it can be.
std::optional<Candidate> find_header(std::string_view text, std::string_view delimiters,
                                     const ColumnNames& columns) {
  std::optional<Candidate> best;
  CsvRecord record;
  for (const char delimiter : delimiters) {
    std::size_t start = 0;
    for (int tried = 0; tried < header_candidates_max && start < text.size(); start += record.size) {
      Candidate candidate = read_candidate(text, start, delimiter, columns, record);
      if (record.blank) continue;
      ++tried;
      if (candidate.found == columns.size() && columns.size() != 0) return candidate;
      if (columns.size() == 0 && !may_head(candidate, text.substr(start + record.size))) candidate.found = 0;
      if (!best || std::tuple(candidate.found, best->start, candidate.names.size()) >
                       std::tuple(best->found, candidate.start, best->names.size()))
        best = std::move(candidate);
    }
  }
  return best;
}

class CsvReader final : public Reader {
 public:
  explicit CsvReader(const ReadRequest& request)
      : cutter_(open_stream(request.file, request.options.encoding), request.resources.chunk_bytes,
                request.columns.size()) {
    const std::string delimiters = possible_delimiters(request.options);
    const std::string_view text = cutter_.peek(header_bytes_max).substr(0, header_bytes_max);
    const auto header = find_header(text, delimiters, request.columns);
    if (!header) throw empty_file();
    if (header->found == 0 && text.substr(header->start, 1000).contains('\0'))
      throw Error(ErrorKind::input, "the file is not UTF-8 text", {},
                  "if it is text, set the source's encoding (Excel's Unicode text is utf-16)");

    CsvRecord record;
    read_csv_record(text.substr(header->start), header->dialect, record);
    layout_ = {header->dialect, request.columns.match(header->names, outline_), request.columns.size(),
               std::string(record.raw)};
    if (header->start + record.size == header_bytes_max && record.size == record.raw.size())
      throw Error(ErrorKind::input, "the header does not end within the file's first 1 MB");
    describe(*header, text, text.substr(header->start + record.size));
    cutter_.skip(header->start + record.size);
    blanks_ = layout_.dialect.blanks();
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

  void describe(const Candidate& header, std::string_view text, std::string_view rows) {
    outline_.semicolons = header.dialect.delimiter == ';';
    outline_.header = fmt::format("sep={}\n{}\n", header.dialect.delimiter, layout_.header);
    const std::string_view above = text.substr(0, header.start);
    if (const std::size_t title = above.find_first_not_of(header.dialect.blanks());
        title != std::string_view::npos)
      outline_.note = "skipped what stands above the header, from " +
                      in_quotes(above.substr(title, above.find_first_of("\r\n", title) - title));
    // A column without a name is only worth a word if it has values.
    CsvRecord record;
    for (std::size_t index = 0; index < header.names.size(); ++index) {
      if (!trim(header.names[index]).empty()) continue;
      std::string_view rest = rows;
      for (int tried = 0; tried < header_candidates_max && !rest.empty();
           ++tried, rest.remove_prefix(record.size)) {
        read_csv_record(rest, header.dialect, record);
        if (record.fields.size() != header.names.size() || trim(record.fields[index].text).empty()) continue;
        outline_.unknown.push_back(fmt::format("(no name, field {})", index + 1));
        break;
      }
    }
  }

  TextCutter cutter_;
  CsvLayout layout_;
  Outline outline_;
  std::string blanks_;
};

}  // namespace

std::unique_ptr<Reader> open_csv(const ReadRequest& request) { return std::make_unique<CsvReader>(request); }

CsvLayout layout_of_header(std::string_view header, const ColumnNames& columns, Outline& outline) {
  constexpr std::size_t hint_size = std::string_view("sep=,\n").size();
  CsvRecord record;
  const Candidate found = read_candidate(header, hint_size, header[hint_size - 2], columns, record);
  return {found.dialect, columns.match(found.names, outline), columns.size(), std::string(record.raw)};
}

}  // namespace elek
