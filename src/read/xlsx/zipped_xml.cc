#include "read/xlsx/zipped_xml.h"

#include <fmt/format.h>
#include <zip.h>

#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/unicode.h"

namespace elek {
namespace {

Error damaged(std::string_view detail) {
  return {ErrorKind::input,
          fmt::format("the workbook is cut short or corrupt ({})", printable(detail)),
          {},
          "have it sent again"};
}

ZipHandle open_workbook(const File& file) {
  auto opened = open_zip(file);
  if (!opened)
    throw Error(ErrorKind::input, "the file is no whole xlsx workbook", {},
                "if it is an .xls file or has a password, save it as plain xlsx; else have it sent again");
  return *std::move(opened);
}

}  // namespace

ZipArchive::ZipArchive(const File& file) : handle_(open_workbook(file)), file_(file) {
  // A part may be larger than it says, so each read of one counts too.
  Expansion expansion(file);
  zip_stat_t part{};
  for (zip_uint64_t index = 0; zip_stat_index(handle(), index, 0, &part) == 0; ++index)
    expansion.add(part.size);
}

bool ZipArchive::has(const std::string& name) const {
  return zip_name_locate(handle(), name.c_str(), ZIP_FL_NOCASE) >= 0;
}

bool ZipArchive::mentions(const std::string& name, std::string_view word) const {
  const std::unique_ptr<zip_file, int (*)(zip_file*)> member(zip_fopen(handle(), name.c_str(), ZIP_FL_NOCASE),
                                                             zip_fclose);
  std::string block(64 * kibibyte, '\0');
  Expansion expansion(file_);
  for (zip_int64_t size = 0;
       member && (size = zip_fread(member.get(), &block[word.size()], block.size() - word.size())) > 0;
       stop_if_interrupted()) {
    expansion.add(static_cast<std::uint64_t>(size));
    const std::string_view text(block.data(), word.size() + static_cast<std::size_t>(size));
    if (::memmem(text.data(), text.size(), word.data(), word.size()) != nullptr) return true;
    std::memmove(block.data(), text.end() - word.size(), word.size());
  }
  return false;
}

XmlStream::XmlStream(const ZipArchive& archive, const std::string& name, XmlHandler& handler)
    : handler_(handler),
      member_(zip_fopen(archive.handle(), name.c_str(), ZIP_FL_NOCASE), zip_fclose),
      parser_(*this, {[](std::string_view what, std::int64_t /*line*/) { return damaged(what); }}),
      expansion_(archive.file()) {
  if (!member_) throw damaged("it has no " + name);
}

void XmlStream::open(std::string_view name, Attributes attributes) {
  if (extension_depth_ != 0 || name == "extLst") return void(++extension_depth_);
  handler_.open(name, attributes);
}

void XmlStream::close(std::string_view name) {
  if (extension_depth_ != 0) return void(--extension_depth_);
  handler_.close(name);
}

bool XmlStream::step() {
  if (done_) return false;
  stop_if_interrupted();
  std::array<char, 16 * kibibyte> block{};
  const zip_int64_t size = zip_fread(member_.get(), block.data(), block.size());
  if (size < 0) throw damaged(zip_file_strerror(member_.get()));
  done_ = size == 0;
  expansion_.add(static_cast<std::uint64_t>(size));
  parser_.parse({block.data(), static_cast<std::size_t>(size)});
  return !done_;
}

}  // namespace elek
