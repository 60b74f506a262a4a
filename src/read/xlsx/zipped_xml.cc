#include "read/xlsx/zipped_xml.h"

#include <expat.h>
#include <fmt/format.h>
#include <unistd.h>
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

std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

}  // namespace

ZipArchive::ZipArchive(const File& file) : handle_(nullptr, zip_discard), file_(file) {
  const int descriptor = ::dup(file.descriptor());
  int code = 0;
  handle_.reset(zip_fdopen(descriptor, 0, &code));
  if (!handle_) {
    ::close(descriptor);
    throw Error(ErrorKind::input, "the file is no whole xlsx workbook", {},
                "if it is an .xls file or has a password, save it as plain xlsx; else have it sent again");
  }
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

std::string_view XmlHandler::Attributes::operator[](std::string_view name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2)
    if (local_name(pair[0]) == name) return pair[1];
  return {};
}

// An exception must not cross the parser, which is C.
void XmlStream::deliver(void* self, const auto& call) {
  auto& stream = *static_cast<XmlStream*>(self);
  stream.unreported_ = 0;
  try {
    if (!stream.failure_) call(stream);
  } catch (...) {
    stream.failure_ = std::current_exception();
    XML_StopParser(stream.parser_.get(), XML_FALSE);
  }
}

XmlStream::XmlStream(const ZipArchive& archive, const std::string& name, XmlHandler& handler)
    : handler_(handler),
      member_(zip_fopen(archive.handle(), name.c_str(), ZIP_FL_NOCASE), zip_fclose),
      parser_(XML_ParserCreate(nullptr), XML_ParserFree),
      expansion_(archive.file()) {
  if (!member_) throw damaged("it has no " + name);
  XML_SetUserData(parser_.get(), this);
  XML_SetElementHandler(
      parser_.get(),
      [](void* self, const char* element, const char** attributes) {
        deliver(self, [&](XmlStream& stream) {
          if (++stream.depth_ > nesting_max) throw damaged("it is nested too deep");
          if (stream.extension_depth_ == 0 && local_name(element) == "extLst")
            stream.extension_depth_ = stream.depth_;
          if (stream.extension_depth_ == 0)
            stream.handler_.open(local_name(element), XmlHandler::Attributes(attributes));
        });
      },
      [](void* self, const char* element) {
        deliver(self, [&](XmlStream& stream) {
          if (stream.extension_depth_ == 0) stream.handler_.close(local_name(element));
          if (stream.depth_-- == stream.extension_depth_) stream.extension_depth_ = 0;
        });
      });
  XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
    deliver(self, [&](XmlStream& stream) { stream.handler_.text({text, static_cast<std::size_t>(size)}); });
  });
  // Only a document type can declare entities, which could expand without bound.
  XML_SetStartDoctypeDeclHandler(parser_.get(), [](void* self, const char*, const char*, const char*, int) {
    deliver(self, [](XmlStream&) { throw damaged("it declares a document type"); });
  });
}

bool XmlStream::step() {
  if (done_) return false;
  stop_if_interrupted();
  constexpr int block_bytes = 16 * kibibyte;
  void* block = XML_GetBuffer(parser_.get(), block_bytes);
  if (block == nullptr || unreported_ > 2 * record_bytes_max) throw damaged("one tag is too long");
  const zip_int64_t size = zip_fread(member_.get(), block, block_bytes);
  if (size < 0) throw damaged(zip_file_strerror(member_.get()));
  done_ = size == 0;
  expansion_.add(static_cast<std::uint64_t>(size));
  unreported_ += static_cast<std::size_t>(size);
  const XML_Status status = XML_ParseBuffer(parser_.get(), static_cast<int>(size), done_ ? 1 : 0);
  if (failure_) std::rethrow_exception(failure_);
  if (status != XML_STATUS_OK) throw damaged(XML_ErrorString(XML_GetErrorCode(parser_.get())));
  return !done_;
}

}  // namespace elek
