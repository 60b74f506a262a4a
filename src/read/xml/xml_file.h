#pragma once

#include "read/reader.h"
#include "read/text_cutter.h"
#include "read/xml/xml_parser.h"

namespace elek {

// Gives an XML file to a handler, a block at a time. The encoding is the source's, or else what the file's
// first bytes or its declaration say.
class XmlFile {
 public:
  XmlFile(const ReadRequest& request, XmlHandler& handler);

  // False after the last block.
  bool step();
  // Of the tag at hand.
  [[nodiscard]] std::int64_t line() const { return lines_skipped_ + parser_.line(); }
  [[nodiscard]] std::uint64_t position() const { return text_.file_position(); }

 private:
  TextCutter text_;
  XmlParser parser_;
  std::int64_t lines_skipped_ = 0;
  bool is_at_end_ = false;
};

}  // namespace elek
