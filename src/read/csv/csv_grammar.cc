#include "read/csv/csv_grammar.h"

#include <algorithm>

#include "base/resources.h"
#include "base/text.h"

namespace elek {
namespace {

bool ends_field(char c, CsvDialect dialect) { return c == dialect.delimiter || c == '\n' || c == '\r'; }

struct QuotedField {
  std::size_t close;  // of the closing quote, or std::string_view::npos
  std::size_t end;    // past any spaces after it
  bool proper;
};

QuotedField read_quoted(std::string_view text, std::size_t open, CsvDialect dialect) {
  std::size_t close = text.find('"', open + 1);
  while (close != std::string_view::npos && text.substr(close + 1).starts_with('"'))
    close = text.find('"', close + 2);
  if (close == std::string_view::npos) return {std::string_view::npos, text.size(), false};
  std::size_t end = close + 1;
  while (end < text.size() && text[end] == ' ' && dialect.delimiter != ' ') ++end;
  return {close, end, end == text.size() || ends_field(text[end], dialect)};
}

bool starts_field(std::string_view text, std::size_t at, CsvDialect dialect) {
  while (dialect.aligned && at > 1 && text[at - 1] == ' ' && text[at - 2] == ' ') --at;
  return at == 0 || ends_field(text[at - 1], dialect) ||
         (dialect.padded && at > 1 && text[at - 1] == ' ' && text[at - 2] == dialect.delimiter);
}

}  // namespace

char* undouble_quotes(std::string_view text, char* out) {
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) *out++ = text[at];
  return out;
}

std::string CsvField::unescaped() const {
  std::string plain(text);
  if (escaped) plain.resize(static_cast<std::size_t>(undouble_quotes(text, plain.data()) - plain.data()));
  return plain;
}

void read_csv_record(std::string_view text, CsvDialect dialect, CsvRecord& record) {
  record.fields.clear();
  record.field_count = 0;
  record.bad_quote = false;
  record.blank = true;
  std::size_t at = 0;
  for (;; ++at) {
    if (dialect.padded && at > 0 && text.substr(at).starts_with(' ')) ++at;
    while (dialect.aligned && at > 0 && text.substr(at).starts_with(' ')) ++at;
    const std::size_t start = at;
    CsvField field;
    if (!dialect.has_quotes || !text.substr(at).starts_with('"')) {
      while (at < text.size() && !ends_field(text[at], dialect)) ++at;
      field.text = text.substr(start, at - start);
    } else if (const QuotedField quoted = read_quoted(text, at, dialect); quoted.proper) {
      field.text = text.substr(start + 1, quoted.close - start - 1);
      field.escaped = field.text.contains('"');
      at = quoted.end;
    } else {
      record.bad_quote = true;
      at = std::min(text.find_first_of("\r\n", at), text.size());
    }
    record.blank = record.blank && !record.bad_quote && trim(field.text).empty();
    if (record.field_count++ <= columns_max) record.fields.push_back(field);
    if (at == text.size() || text[at] != dialect.delimiter) break;
  }
  record.raw = text.substr(0, at);
  record.size = std::min(at + (text.substr(at).starts_with("\r\n") ? 2 : 1), text.size());
  // The one way to write a null in a file of one column.
  if (record.raw == "\"\"") record.blank = false;
}

Cut cut_after_csv_record(std::string_view text, std::size_t from, bool at_end, CsvDialect dialect) {
  Cut line = cut_after_line(text, from, at_end);
  for (std::size_t at = 0; line.found && dialect.has_quotes;) {
    const std::size_t open = text.substr(0, line.at).find('"', at);
    if (open == std::string_view::npos) break;
    at = open + 1;
    if (!starts_field(text, open, dialect)) continue;
    const QuotedField quoted = read_quoted(text, open, dialect);
    if (quoted.end == text.size() && !at_end) return {false, open};
    at = quoted.proper ? quoted.end : std::min(text.find_first_of("\r\n", open), text.size());
    if (at >= line.at) line = cut_after_line(text, at, at_end);
  }
  return line;
}

}  // namespace elek
