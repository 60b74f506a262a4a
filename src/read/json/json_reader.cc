#include "read/formats.h"

#include "base/text.h"
#include "read/json/json_rows.h"
#include "read/json/json_splitter.h"
#include "read/other_content.h"

namespace elek {
namespace {

class JsonReader final : public Reader {
 public:
  JsonReader(const ReadRequest& request, bool in_lines)
      : text_(open_stream(request.file, request.options.encoding, request.resources),
              request.resources.chunk_bytes, request.columns.size()),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes) {
    const std::string_view start = trim(text_.peek(mebibyte).substr(0, mebibyte));
    if (start.empty() && text_.peek(mebibyte).size() < mebibyte) throw empty_file();
    // One broken line at the top spoils no other.
    const bool has_objects = start.starts_with('{') || start.substr(0, 10 * kibibyte).contains("\n{\"");
    if (!has_objects || start.substr(0, 4).contains('\0'))
      refuse_other_content(text_.peek(kibibyte), "json", request);
    if (start.substr(0, 4).contains('\0'))
      throw Error(ErrorKind::input, "the file is not UTF-8 text", {},
                  "if it is text, set the source's encoding");
    if (!request.options.root.empty() || (in_lines ? starts_a_document(start) : !starts_with_a_line(start)))
      splitter_.emplace(text_, request.options.root);
  }

  bool cut(Chunk& chunk) override {
    if (!splitter_) return text_.cut(chunk, cut_after_line, " \t\r\n");
    chunk.bytes.clear();
    for (chunk.rows_max = 0; chunk.rows_max < text_.rows_max() && chunk.bytes.size() < chunk_bytes_;
         ++chunk.rows_max) {
      const auto row = splitter_->next();
      if (!row) break;
      JsonRows::append_record(chunk.bytes, row->line, row->raw);
    }
    chunk.file_position = text_.file_position();
    return chunk.rows_max != 0;
  }

  void scan(Chunk& chunk, std::size_t worker) override {
    if (splitter_) return rows_.scan_records(chunk, worker);
    rows_.scan_lines(chunk, worker);
  }

  [[nodiscard]] Outline outline() const override {
    Outline outline = rows_.outline();
    outline.may_need_root = true;
    if (splitter_) outline.beside_root = splitter_->passed_over();
    return outline;
  }

 private:
  // Whether it is an array of objects, or an object laid out over many lines, whatever its ending says.
  static bool starts_a_document(std::string_view text) {
    if (text.starts_with('[')) return trim(text.substr(1)).starts_with('{') || text == "[]";
    return trim(text.substr(0, text.find_first_of("\r\n"))) == "{" && trim(text.substr(1)).starts_with('"');
  }

  // Whether the first line is a whole object and nothing else.
  static bool starts_with_a_line(std::string_view text) {
    const std::string_view line = trim(text.substr(0, text.find_first_of("\r\n")));
    return line.starts_with('{') && ValueEnd().find(line) == line.size();
  }

  TextCutter text_;
  JsonRows rows_;
  std::size_t chunk_bytes_;
  std::optional<JsonSplitter> splitter_;
};

}  // namespace

std::unique_ptr<Reader> open_json(const ReadRequest& request) {
  return std::make_unique<JsonReader>(request, false);
}

std::unique_ptr<Reader> open_json_lines(const ReadRequest& request) {
  return std::make_unique<JsonReader>(request, true);
}

}  // namespace elek
