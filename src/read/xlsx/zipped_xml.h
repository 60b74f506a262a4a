#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/file.h"
#include "read/bytes/expansion.h"

struct zip;
struct zip_file;
struct XML_ParserStruct;

namespace elek {

class ZipArchive {
 public:
  explicit ZipArchive(const File& file);

  [[nodiscard]] bool has(const std::string& name) const;
  // Far quicker than parsing it.
  [[nodiscard]] bool mentions(const std::string& name, std::string_view word) const;
  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] zip* handle() const { return handle_.get(); }

 private:
  std::unique_ptr<zip, void (*)(zip*)> handle_;
  const File& file_;
};

// Names come without their namespace prefix. Extensions are passed over, as theirs may be the same.
class XmlHandler {
 public:
  class Attributes {
   public:
    explicit Attributes(const char** pairs) : pairs_(pairs) {}
    // Empty if absent.
    std::string_view operator[](std::string_view name) const;

   private:
    const char** pairs_;
  };

  virtual ~XmlHandler() = default;
  virtual void open(std::string_view name, Attributes attributes) = 0;
  virtual void close(std::string_view /*name*/) {}
  virtual void text(std::string_view /*piece*/) {}
};

// One XML file of an archive, inflated and parsed a block at a time.
class XmlStream {
 public:
  XmlStream(const ZipArchive& archive, const std::string& name, XmlHandler& handler);
  XmlStream(const XmlStream&) = delete;
  XmlStream& operator=(const XmlStream&) = delete;

  // False after the last block.
  bool step();
  void run() {
    while (step()) {
    }
  }

 private:
  static void deliver(void* self, const auto& call);

  XmlHandler& handler_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> member_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  Expansion expansion_;
  std::exception_ptr failure_;
  std::size_t depth_ = 0;
  std::size_t extension_depth_ = 0;  // of the one that is open
  std::size_t unreported_ = 0;       // bytes since the parser last called
  bool done_ = false;
};

}  // namespace elek
