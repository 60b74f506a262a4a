#include "format/workbook.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>

#include <utility>
#include "base/buffer.h"
#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/text_cutter.h"

namespace elek {
namespace {

using Attributes = XmlHandler::Attributes;

// Reads one of the small parts, of which only opening tags matter.
void for_each_element(const ZipArchive& archive, const std::string& path,
                      const std::function<void(std::string_view, Attributes)>& visit) {
  class Handler final : public XmlHandler {
   public:
    explicit Handler(const std::function<void(std::string_view, Attributes)>& visit) : visit_(visit) {}
    void open(std::string_view name, Attributes attributes) override {
      if (++count_ > 2'000'000)
        throw Error(ErrorKind::input, "the workbook has more sheets or styles than Excel allows");
      visit_(name, attributes);
    }

   private:
    const std::function<void(std::string_view, Attributes)>& visit_;
    std::size_t count_ = 0;
  } handler(visit);
  XmlStream(archive, path, handler).run();
}

CellStyle style_of_code(std::string_view code) {
  if (code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos)
    return {.padded_digits = std::min<std::size_t>(code.size(), 64)};
  std::string letters;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    if (code[at] == '"' || code[at] == '[') {
      if (equal_ignoring_case(code.substr(at, 2), "[h")) letters += 'h';
      at = std::min(code.find(code[at] == '"' ? '"' : ']', at + 1), code.size());
    } else if (code[at] == '\\' || code[at] == '_' || code[at] == '*') {
      ++at;
    } else {
      letters += to_lower(code[at]);
    }
  }
  if (letters.contains("general")) return {};
  const bool time = letters.find_first_of("hs") != std::string::npos;
  return {.date = letters.find_first_of(time ? "yd" : "ydm") != std::string::npos, .time = time};
}

CellStyle built_in_style(int id) {
  const bool time = (id >= 18 && id <= 22) || (id >= 32 && id <= 33) || (id >= 45 && id <= 47);
  return {.date = (id >= 14 && id <= 17) || id == 22 ||
                  (!time && ((id >= 27 && id <= 36) || (id >= 50 && id <= 58))),
          .time = time};
}

std::vector<CellStyle> read_styles(const ZipArchive& archive, const std::string& path) {
  std::map<int, CellStyle> custom;
  std::vector<CellStyle> styles;
  std::string section;
  for_each_element(archive, path, [&](std::string_view name, Attributes attributes) {
    int id = 0;
    std::from_chars(attributes["numFmtId"].begin(), attributes["numFmtId"].end(), id);
    if (name == "numFmts" || name == "cellXfs" || name == "cellStyleXfs" || name == "dxfs") section = name;
    if (name == "numFmt" && section == "numFmts") custom[id] = style_of_code(attributes["formatCode"]);
    if (name == "xf" && section == "cellXfs")
      styles.push_back(custom.contains(id) ? custom[id] : built_in_style(id));
  });
  return styles;
}

}  // namespace

std::string unescape_cell_text(std::string text) {
  for (std::size_t at = 0; (at = text.find("_x00", at)) != std::string::npos && at + 7 <= text.size(); ++at) {
    unsigned code = 0;
    if (text[at + 6] == '_' && std::from_chars(&text[at + 4], &text[at + 6], code, 16).ptr == &text[at + 6] &&
        code < 0x80)
      text.replace(at, 7, 1, static_cast<char>(code));
  }
  return text;
}

void RichText::open(std::string_view name) {
  in_phonetics_ |= name == "rPh";
  in_text_ = name == "t" && !in_phonetics_;
}

void RichText::close(std::string_view name) {
  in_phonetics_ &= name != "rPh";
  in_text_ = false;
}

void RichText::text(std::string_view piece) {
  if (in_text_) text_ += piece;
  if (text_.size() > record_bytes_max) throw record_too_long(0);
}

std::string RichText::take() { return unescape_cell_text(std::exchange(text_, {})); }

Workbook::Workbook(const File& file, const std::string& sheet, std::size_t memory)
    : archive_(file), strings_(memory / 2), string_extents_(memory / 2) {
  if (!archive_.has("xl/workbook.xml"))
    throw Error(ErrorKind::input, "the file is a zip archive, and no xlsx workbook", {}, "unzip it");
  std::vector<std::string> names;
  std::string chosen;
  for_each_element(archive_, "xl/workbook.xml", [&](std::string_view name, Attributes attributes) {
    if (name == "workbookPr") from_1904_ = attributes["date1904"] == "1" || attributes["date1904"] == "true";
    if (name != "sheet") return;
    names.emplace_back(attributes["name"].substr(0, 100));
    const bool fits =
        sheet.empty() ? !attributes["state"].contains("idden") : fold(sheet) == fold(attributes["name"]);
    if (fits && !chosen.empty()) other_sheets_.push_back(in_quotes(names.back()));
    if (fits && chosen.empty()) chosen = attributes["id"];
  });
  if (chosen.empty())
    throw Error(ErrorKind::input, "the workbook has no sheet " + in_quotes(sheet), {},
                printable(suggest(sheet, std::vector<std::string_view>(names.begin(), names.end()))));

  std::string strings_path;
  std::string styles_path;
  for_each_element(
      archive_, "xl/_rels/workbook.xml.rels", [&](std::string_view /*name*/, Attributes attributes) {
        const std::string_view target = attributes["Target"];
        const std::string path =
            target.starts_with('/') ? std::string(target.substr(1)) : "xl/" + std::string(target);
        if (attributes["Id"] == chosen) sheet_path_ = path;
        if (attributes["Type"].ends_with("/sharedStrings")) strings_path = path;
        if (attributes["Type"].ends_with("/styles")) styles_path = path;
      });
  if (!styles_path.empty()) styles_ = read_styles(archive_, styles_path);
  if (archive_.has(strings_path)) read_shared_strings(strings_path);
}

void Workbook::read_shared_strings(const std::string& path) {
  class Handler final : public XmlHandler {
   public:
    explicit Handler(Workbook& book) : book_(book) {}
    void open(std::string_view name, Attributes /*attributes*/) override { text_.open(name); }
    void text(std::string_view piece) override { text_.text(piece); }
    void close(std::string_view name) override {
      text_.close(name);
      if (name != "si") return;
      const Tape::Extent extent = book_.strings_.append(text_.take());
      book_.string_extents_.append({reinterpret_cast<const char*>(&extent), sizeof extent});
      ++book_.string_count_;
    }

   private:
    Workbook& book_;
    RichText text_;
  } handler(*this);
  XmlStream(archive_, path, handler).run();
}

std::string Workbook::shared_string(std::size_t index) const {
  if (index >= string_count_)
    throw Error(ErrorKind::input, "the workbook is corrupt, as a cell refers to text that it lacks");
  std::string spare;
  const auto extent = load<Tape::Extent>(
      string_extents_.view({index * sizeof(Tape::Extent), sizeof(Tape::Extent)}, spare).begin());
  return std::string(strings_.view(extent, spare));
}

}  // namespace elek
