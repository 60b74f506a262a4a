#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/folders/archive_folder.h"
#include "read/bytes/pgp_message.h"
#include "read/reader.h"
#include "read/xlsx/sheets.h"

namespace elek {
namespace {

class OpenWorkbook final : public Archive {
 public:
  explicit OpenWorkbook(File file) : file(std::move(file)) {}

  [[nodiscard]] bool has(const std::string& member) const override { return chosen.contains(member); }
  [[nodiscard]] File open(const std::string& member) const override {
    File sheet = file.duplicate();
    sheet.part = {member, digest_of_sheet(file, member)};
    return sheet;
  }

  File file;
};

class Workbooks final : public ArchiveKind {
 public:
  explicit Workbooks(const std::string& sheets)
      : sheets_(sheets),
        pattern_(*FilePattern::compile(sheets)),
        folded_(FilePattern::compile(fold(sheets))) {}

  [[nodiscard]] std::string_view tag() const override { return "sheet"; }
  [[nodiscard]] std::string choice() const override { return sheets_; }

  [[nodiscard]] bool is_archive(std::string_view name) const override {
    const std::string ending = ending_of(name);
    return ending == "xlsx" || !std::ranges::contains(format_names(), ending);
  }

  // No sheet has a slash in its name. The workbook may itself lie in a zip archive.
  [[nodiscard]] std::string archive_of(const std::string& name, const Folder& outer) const override {
    const std::string start = name.substr(0, name.contains('/') ? name.rfind('/') : 0);
    if (start.empty() || !is_archive(start) || outer.archive_of(start + '/') == start) return "";
    return outer.matches(start) || !outer.archive_of(start).empty() ? start : "";
  }

  [[nodiscard]] std::optional<FileDate> date_of(const std::string& member) const override {
    return match(member).value_or(FilePattern::Match{}).date;
  }

  [[nodiscard]] std::unique_ptr<Archive> open(File file) const override {
    refuse_pgp_message(file);
    auto book = std::make_unique<OpenWorkbook>(std::move(file));
    std::string names;
    for (const ListedSheet& sheet : list_filled_sheets(book->file)) {
      if (!sheet.is_hidden && names.size() < 200)
        names += (names.empty() ? ", only " : ", ") + in_quotes(sheet.name);
      if (!match(sheet.name)) {
        if (pattern_.resembles(sheet.name)) book->near_misses.push_back(sheet.name);
      } else if (sheet.is_hidden) {
        book->warnings.push_back(fmt::format("hides its sheet {}, which is left out", in_quotes(sheet.name)));
      } else {
        book->chosen.insert(sheet.name);
      }
    }
    if (book->chosen.empty())
      throw Error(ErrorKind::input,
                  fmt::format("the workbook has no sheet that matches {}{}", sheets_, names), {},
                  "check the source's sheet");
    return book;
  }

 private:
  // In any letter case, as a sheet's plain name is matched.
  [[nodiscard]] std::optional<FilePattern::Match> match(const std::string& sheet) const {
    if (sheets_ == "*") return FilePattern::Match{};  // also one that is named like a hidden file
    const auto exact = pattern_.match(sheet);
    return exact || pattern_.dated() || !folded_ ? exact : folded_->match(fold(sheet));
  }

  std::string sheets_;
  FilePattern pattern_;
  std::expected<FilePattern, std::string> folded_;
};

}  // namespace

std::unique_ptr<ArchiveKind> workbooks(const std::string& sheets) {
  return std::make_unique<Workbooks>(sheets);
}

}  // namespace elek
