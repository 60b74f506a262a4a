#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "read/bytes/expansion.h"
#include "read/bytes/zip_handle.h"
#include "read/xml/xml_parser.h"

struct zip_file;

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
  ZipHandle handle_;
  const File& file_;
};

// One XML file of an archive, inflated and parsed a block at a time. Extensions are passed over, as their
// elements may have the same local names as others.
class XmlStream final : private XmlHandler {
 public:
  XmlStream(const ZipArchive& archive, const std::string& name, XmlHandler& handler);

  // False after the last block.
  bool step();
  void run() {
    while (step()) {
    }
  }

 private:
  void open(std::string_view name, Attributes attributes) override;
  void close(std::string_view name) override;
  void text(std::string_view piece) override { handler_.text(piece); }

  XmlHandler& handler_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> member_;
  XmlParser parser_;
  Expansion expansion_;
  std::size_t extension_depth_ = 0;  // within the one that is open
  bool done_ = false;
};

}  // namespace elek
