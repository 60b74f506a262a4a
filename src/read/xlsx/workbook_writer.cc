#include "read/xlsx/workbook_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/io/output_file.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/zip_handle.h"

namespace elek {
namespace {

constexpr std::size_t sheet_rows_max = 1'048'576;
constexpr std::size_t cell_bytes_max = 32'000;  // Excel's limit is 32,767 characters
constexpr std::size_t notes_max = 5'000;        // more would take a spreadsheet minutes to open

constexpr std::string_view xml_start = R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";
constexpr std::string_view main_space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
constexpr std::string_view link_space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

// Each has the number format 49, which is text.
enum CellStyle : std::uint8_t { plain_cell = 1, header_cell = 2, bad_cell = 3 };
constexpr std::string_view styles =
    R"(<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>)"
    R"(<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>)"
    R"(<fill><patternFill patternType="solid"><fgColor rgb="FFFFC7CE"/></patternFill></fill></fills>)"
    R"(<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="4"><xf xfId="0"/>)"
    R"(<xf numFmtId="49" xfId="0" applyNumberFormat="1"/><xf numFmtId="49" fontId="1" xfId="0" applyNumberFormat="1" applyFont="1"/>)"
    R"(<xf numFmtId="49" fillId="2" xfId="0" applyNumberFormat="1" applyFill="1"/></cellXfs>)"
    R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>)";

std::string_view cut_at(std::string_view text, std::size_t size) {
  while (size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80U) --size;
  return text.substr(0, size);
}

// XML cannot hold some characters, which a workbook spells _x0001_.
std::string escaped(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (const std::string_view rest = text.substr(at);
        rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf")) {
      out += rest[2] == '\xbe' ? "_xFFFE_" : "_xFFFF_";
      at += 2;
    } else if ((static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') || rest.starts_with("_x")) {
      out += fmt::format("_x{:04X}_", static_cast<int>(c));
    } else {
      out += c == '&'   ? "&amp;"
             : c == '<' ? "&lt;"
             : c == '>' ? "&gt;"
             : c == '"' ? "&quot;"
                        : rest.substr(0, 1);
    }
  }
  return out;
}

std::string cell_name(std::size_t column, std::size_t row) {
  std::string letters;
  for (++column; column != 0; column = (column - 1) / 26)
    letters.insert(0, 1, static_cast<char>('A' + ((column - 1) % 26)));
  return letters + std::to_string(row);
}

std::string link(std::size_t id, std::string_view type, const std::string& target) {
  return fmt::format(R"(<Relationship Id="rId{}" Type="{}/{}" Target="{}"/>)", id, link_space, type, target);
}

std::string links(const std::string& all) {
  return fmt::format(
      R"({}<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>)",
      xml_start, all);
}

std::string content_type(const std::string& part, std::string_view type) {
  return fmt::format(
      R"(<Override PartName="/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
      part, type);
}

}  // namespace

void WorkbookWriter::Part::append(std::string_view text) {
  pending += text;
  if (pending.size() > 64 * kibibyte) file.write(file.size(), std::exchange(pending, {}));
}

File WorkbookWriter::Part::take() {
  file.write(file.size(), pending);
  return std::move(file);
}

void WorkbookWriter::add_sheet(const std::string& name, std::span<const std::string> header) {
  constexpr std::size_t name_max = 31;
  std::string plain = name;
  std::ranges::replace_if(plain, [](char c) { return std::string_view("[]:*?/\\'").contains(c); }, '_');
  std::string unique(cut_at(plain, name_max));
  for (int number = 2;
       equal_ignoring_case(unique, "History") ||  // which Excel keeps for itself
       std::ranges::any_of(sheets_, [&](const Sheet& other) { return fold(other.name) == fold(unique); });
       ++number)
    unique = fmt::format("{} {}", cut_at(plain, name_max - 5), number);
  Sheet& sheet = sheets_.emplace_back(unique);
  sheet.cells.append(fmt::format(
      R"({}<worksheet xmlns="{}" xmlns:r="{}"><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" )"
      R"(activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols><col min="1" max="{}" width="20" style="{}" )"
      R"(customWidth="1"/></cols><sheetData>)",
      xml_start, main_space, link_space, header.size(), int{plain_cell}));
  sheet.comments.append(
      fmt::format(R"({}<comments xmlns="{}"><authors><author>elek</author></authors><commentList>)",
                  xml_start, main_space));
  sheet.shapes.append(
      R"(<xml xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" )"
      R"(xmlns:x="urn:schemas-microsoft-com:office:excel"><v:shapetype id="_x0000_t202" coordsize="21600,21600" o:spt="202" )"
      R"(path="m,l,21600r21600,l21600,xe"/>)");
  std::vector<Cell> cells;
  for (const std::string& column : header) cells.push_back({column});
  add_cells(cells, header_cell);
}

void WorkbookWriter::add_row(std::span<const Cell> row) {
  if (sheets_.back().rows == sheet_rows_max)
    throw Error(ErrorKind::usage, fmt::format("a sheet holds at most {} rows", grouped(sheet_rows_max - 1)),
                {}, "pick fewer, as with --batch, or write a .csv file");
  add_cells(row, plain_cell);
}

void WorkbookWriter::add_cells(std::span<const Cell> row, int style) {
  Sheet& sheet = sheets_.back();
  sheet.cells.append(fmt::format(R"(<row r="{}">)", ++sheet.rows));
  for (std::size_t column = 0; column < row.size(); ++column) {
    const auto& [text, note] = row[column];
    const std::string name = cell_name(column, sheet.rows);
    sheet.cells.append(fmt::format(R"(<c r="{}" s="{}")", name, note.empty() ? style : bad_cell));
    sheet.cells.append(text.empty()
                           ? "/>"
                           : fmt::format(R"( t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>)",
                                         escaped(cut_at(text, cell_bytes_max))));
    if (note.empty() || ++sheet.notes > notes_max) continue;
    sheet.comments.append(fmt::format(R"(<comment ref="{}" authorId="0"><text><t>{}</t></text></comment>)",
                                      name, escaped(cut_at(note, cell_bytes_max))));
    sheet.shapes.append(fmt::format(
        R"(<v:shape id="_x0000_s{}" type="#_x0000_t202" style="position:absolute;width:240pt;height:60pt;visibility:hidden" )"
        R"(fillcolor="#ffffe1"><v:textbox/><x:ClientData ObjectType="Note"><x:AutoFill>False</x:AutoFill><x:Row>{}</x:Row>)"
        R"(<x:Column>{}</x:Column></x:ClientData></v:shape>)",
        1024 + sheet.notes, sheet.rows - 1, column));
  }
  sheet.cells.append("</row>");
}

void WorkbookWriter::finish(const std::filesystem::path& path, bool is_private) {
  std::vector<std::pair<std::string, File>> parts;
  const auto add = [&](const std::string& name, const std::string& text) {
    parts.emplace_back(name, Part{.pending = text}.take());
  };
  std::string types = content_type("xl/workbook.xml", "sheet.main") + content_type("xl/styles.xml", "styles");
  std::string list;
  std::string sheet_links = link(sheets_.size() + 1, "styles", "styles.xml");
  for (std::size_t number = 0; Sheet& sheet : sheets_) {
    const std::string cells = fmt::format("worksheets/sheet{}.xml", ++number);
    const std::string comments = fmt::format("comments{}.xml", number);
    const std::string shapes = fmt::format("drawings/vmlDrawing{}.vml", number);
    types += content_type("xl/" + cells, "worksheet");
    list += fmt::format(R"(<sheet name="{0}" sheetId="{1}" r:id="rId{1}"/>)", escaped(sheet.name), number);
    sheet_links += link(number, "worksheet", cells);
    sheet.cells.append(fmt::format(
        R"(</sheetData><ignoredErrors><ignoredError sqref="A1:XFD{}" numberStoredAsText="1"/></ignoredErrors>{}</worksheet>)",
        sheet.rows, sheet.notes != 0 ? R"(<legacyDrawing r:id="rId2"/>)" : ""));
    parts.emplace_back("xl/" + cells, sheet.cells.take());
    if (sheet.notes == 0) continue;
    types += content_type("xl/" + comments, "comments");
    sheet.comments.append("</commentList></comments>");
    sheet.shapes.append("</xml>");
    parts.emplace_back("xl/" + comments, sheet.comments.take());
    parts.emplace_back("xl/" + shapes, sheet.shapes.take());
    add(fmt::format("xl/worksheets/_rels/sheet{}.xml.rels", number),
        links(link(1, "comments", "../" + comments) + link(2, "vmlDrawing", "../" + shapes)));
  }
  add("xl/styles.xml",
      fmt::format(R"({}<styleSheet xmlns="{}">{}</styleSheet>)", xml_start, main_space, styles));
  add("xl/_rels/workbook.xml.rels", links(sheet_links));
  add("xl/workbook.xml",
      fmt::format(
          R"({}<workbook xmlns="{}" xmlns:r="{}"><bookViews><workbookView/></bookViews><sheets>{}</sheets></workbook>)",
          xml_start, main_space, link_space, list));
  add("_rels/.rels", links(link(1, "officeDocument", "xl/workbook.xml")));
  add("[Content_Types].xml",
      fmt::format(
          R"({}<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">)"
          R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>)"
          R"(<Default Extension="xml" ContentType="application/xml"/>)"
          R"(<Default Extension="vml" ContentType="application/vnd.openxmlformats-officedocument.vmlDrawing"/>{}</Types>)",
          xml_start, types));
  std::ranges::reverse(parts);
  OutputFile file(path, is_private);
  write_zip(parts, [&](std::string_view bytes) { file.write(bytes); });
  file.finish();
}

std::string as_in_a_cell(std::string_view text) {
  return replace_all(replace_all(std::string(cut_at(text, cell_bytes_max)), "\r\n", "\n"), "\r", "\n");
}

}  // namespace elek
