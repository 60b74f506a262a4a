#include "read/writer.h"

#include <algorithm>
#include "base/error.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "read/arrow_module.h"
#include "types/spelling/number.h"

namespace elek {

namespace {

// What already starts with an apostrophe is guarded too, so that the two can be told apart.
bool needs_guard(std::string_view text) {
  const std::string_view shown = text.substr(std::min(text.find_first_not_of(' '), text.size()));
  return shown.find_first_of("=+-@\t\r\n'") == 0 && !is_json_number(text);
}

class TextWriter : public Writer {
 public:
  TextWriter(const std::filesystem::path& path, std::vector<Column> columns)
      : file_(path, has_secrets(columns)), columns_(std::move(columns)) {}

  void write(std::span<const Value> row) final {
    line_.clear();
    spell(row, line_);
    file_.write(line_ += '\n');
  }
  void finish() final { file_.finish(); }

 protected:
  virtual void spell(std::span<const Value> row, std::string& out) const = 0;
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  OutputFile& file() { return file_; }

 private:
  OutputFile file_;
  std::vector<Column> columns_;
  std::string line_;
};

class CsvWriter final : public TextWriter {
 public:
  CsvWriter(const std::filesystem::path& path, std::vector<Column> list, Audience audience)
      : TextWriter(path, std::move(list)), guards_(audience == Audience::people) {
    std::string header = guards_ ? "\xef\xbb\xbf" : "";
    for (const Column& column : columns()) {
      append_field(header, column.name);
      header += &column == &columns().back() ? '\n' : ',';
    }
    file().write(header);
  }

 private:
  void append_field(std::string& out, std::string_view cell) const {
    const std::string text = guards_ ? guard_cell(cell) : std::string(cell);
    // A spreadsheet may split at a semicolon or tab, too.
    out += text.empty() || text.find_first_of(",;\t\"\r\n") != std::string::npos
               ? '"' + replace_all(text, "\"", "\"\"") + '"'
               : text;
  }

  void spell(std::span<const Value> row, std::string& out) const override {
    for (std::size_t index = 0; index < row.size(); ++index) {
      const Type type = columns()[index].type;
      if (index > 0) out += ',';
      if (!row[index].is_null())
        append_field(out, to_text(row[index], type) + (type.kind == Kind::timestamp ? "Z" : ""));
    }
  }

  bool guards_;
};

class JsonLinesWriter final : public TextWriter {
 public:
  using TextWriter::TextWriter;

 private:
  void spell(std::span<const Value> row, std::string& out) const override {
    append_json(out, row, columns());
  }
};
}  // namespace

std::string guard_cell(std::string_view text) { return (needs_guard(text) ? "'" : "") + std::string(text); }

std::string_view unguard_cell(std::string_view text) {
  return text.starts_with('\'') && needs_guard(text.substr(1)) ? text.substr(1) : text;
}

std::unique_ptr<Writer> open_writer(const std::filesystem::path& path, std::vector<Column> columns,
                                    Audience audience) {
  const std::string ending = to_lower(path.extension().string());
  if (ending == ".csv") return std::make_unique<CsvWriter>(path, std::move(columns), audience);
  if (ending == ".jsonl" || ending == ".ndjson")
    return std::make_unique<JsonLinesWriter>(path, std::move(columns));
  if (ending == ".parquet") return module<ArrowModule>().open_parquet_writer(path, std::move(columns));
  throw Error(ErrorKind::usage, "its ending does not say which format to write", {path.string()},
              "end it in .csv, .jsonl or .parquet");
}

}  // namespace elek
