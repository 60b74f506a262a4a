#include "read/xlsx/workbook.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>

#include <utf8proc.h>
#include <filesystem>
#include <utility>
#include "base/buffer.h"
#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/text_cutter.h"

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

bool is_true(std::string_view flag) { return flag == "1" || flag == "true"; }

struct Link {
  std::string type;  // the last word of it
  std::string path;
};

// What a part refers to, by id. The package itself is the part "".
std::map<std::string, Link> links_of(const ZipArchive& archive, const std::filesystem::path& part) {
  std::map<std::string, Link> links;
  const std::string list = part.parent_path() / "_rels" / (part.filename().string() + ".rels");
  if (!archive.has(list)) return links;
  for_each_element(archive, list, [&](std::string_view /*name*/, Attributes attributes) {
    const std::string target = replace_all(std::string(attributes["Target"]), "\\", "/");
    std::string path = (("/" / part.parent_path()) / target).lexically_normal().relative_path();
    if (!archive.has(path)) path = unescaped(replace_all(path, "%", "\\x"));
    links[std::string(attributes["Id"])] = {
        std::string(attributes["Type"].substr(attributes["Type"].rfind('/') + 1)), path};
  });
  return links;
}

std::string path_of(const std::map<std::string, Link>& links, std::string_view type) {
  for (const auto& [id, link] : links)
    if (link.type == type) return link.path;
  return "";
}

std::string find_workbook(const ZipArchive& archive) {
  std::string path = path_of(links_of(archive, ""), "officeDocument");
  if (!archive.has(path)) path = "xl/workbook.xml";
  if (path.ends_with(".bin") || archive.has("content.xml"))
    throw Error(
        ErrorKind::input,
        fmt::format("the file is {} workbook", path.ends_with(".bin") ? "an xlsb" : "an OpenDocument"), {},
        "save it as xlsx or CSV");
  if (!archive.has(path))
    throw Error(ErrorKind::input, "the file is a zip archive, and no xlsx workbook", {},
                "to load the files in it, set the source's members, as in members: \"*.csv\"");
  return path;
}

std::vector<NumberFormat> read_styles(const ZipArchive& archive, const std::string& path) {
  std::map<int, NumberFormat> custom;
  std::vector<NumberFormat> styles;
  std::string section;
  for_each_element(archive, path, [&](std::string_view name, Attributes attributes) {
    int id = 0;
    std::from_chars(attributes["numFmtId"].begin(), attributes["numFmtId"].end(), id);
    if (name == "numFmts" || name == "cellXfs" || name == "cellStyleXfs" || name == "dxfs") section = name;
    if (name == "numFmt" && section == "numFmts")
      custom[id] = NumberFormat::of_code(attributes["formatCode"]);
    if (name == "xf" && section == "cellXfs")
      styles.push_back(custom.contains(id) ? custom[id] : NumberFormat::built_in(id));
  });
  return styles;
}

}  // namespace

std::string unescape_cell_text(std::string text) {
  std::string plain;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.find("_x", at)) != std::string::npos && at + 7 <= text.size();) {
    std::uint16_t code = 0;
    std::array<utf8proc_uint8_t, 4> bytes{};
    if (text[at + 6] != '_' || std::from_chars(&text[at + 2], &text[at + 6], code, 16).ptr != &text[at + 6] ||
        !utf8proc_codepoint_valid(code)) {
      ++at;
      continue;
    }
    plain.append(text, copied, at - copied)
        .append(reinterpret_cast<const char*>(bytes.data()),
                static_cast<std::size_t>(utf8proc_encode_char(code, bytes.data())));
    copied = at += 7;
  }
  if (copied == 0) return text;
  return plain.append(text, copied);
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
  const std::string path = find_workbook(archive_);
  auto links = links_of(archive_, path);
  std::vector<std::string> names;
  std::string chosen;
  for_each_element(archive_, path, [&](std::string_view name, Attributes attributes) {
    if (name == "workbookPr" && is_true(attributes["date1904"])) calendar_ = Calendar::from_1904;
    if (name == "workbookPr" && !attributes["dateCompatibility"].empty() &&
        !is_true(attributes["dateCompatibility"]))
      calendar_ = Calendar::from_1900_without_leap_day;
    if (name == "calcPr") awaits_computing_ = is_true(attributes["fullCalcOnLoad"]);
    if (name != "sheet" || links[std::string(attributes["id"])].type == "chartsheet") return;
    names.emplace_back(attributes["name"].substr(0, 100));
    const Sheet& own = sheets_.emplace_back(names.back(), links[std::string(attributes["id"])].path,
                                            attributes["state"].contains("idden"));
    const bool fits = sheet.empty() ? !own.is_hidden : fold(sheet) == fold(attributes["name"]);
    if (fits && !chosen.empty()) other_sheets_.push_back(own);
    if (fits && chosen.empty()) chosen = attributes["id"];
  });
  if (chosen.empty())
    throw Error(ErrorKind::input, "the workbook has no sheet " + in_quotes(sheet), {},
                printable(suggest(sheet, std::vector<std::string_view>(names.begin(), names.end()))));

  sheet_path_ = links[chosen].path;
  if (const std::string styles = path_of(links, "styles"); !styles.empty())
    styles_ = read_styles(archive_, styles);
  if (const std::string strings = path_of(links, "sharedStrings"); archive_.has(strings))
    read_shared_strings(strings);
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
      const SpillBuffer::Extent extent = book_.strings_.append(text_.take());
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
  const auto extent = load<SpillBuffer::Extent>(
      string_extents_.view({index * sizeof(SpillBuffer::Extent), sizeof(SpillBuffer::Extent)}, spare)
          .begin());
  return std::string(strings_.view(extent, spare));
}

}  // namespace elek
