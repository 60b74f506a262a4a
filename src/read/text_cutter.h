#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/error.h"
#include "read/bytes/byte_stream.h"
#include "types/chunk.h"

namespace elek {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Where a chunk may end.
struct Cut {
  bool found;
  std::size_t at;  // if not found: the start of what is still open, which more text may close
};

// The first end of a line at or after `from`. At the end of the text there may be more to come.
Cut cut_after_line(std::string_view text, std::size_t from, bool at_end);

Error record_too_long(std::int64_t line);

// Cuts a stream into chunks of whole records, which threads can then scan apart from each other.
// This is the only part of reading that one thread does alone, so it looks at little.
class TextCutter {
 public:
  // Finds the first end of a record at or after `from`, in text that starts with a record.
  using FindCut = std::function<Cut(std::string_view text, std::size_t from, bool at_end)>;

  // Drops a byte-order mark.
  TextCutter(std::unique_ptr<ByteStream> stream, std::size_t chunk_bytes, std::size_t columns);

  // The text ahead: at least `size` bytes, unless it ends before.
  std::string_view peek(std::size_t size);
  void skip(std::size_t size);
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] std::uint64_t file_position() const { return stream_->position(); }
  [[nodiscard]] std::size_t rows_max() const { return lines_max_; }

  // Fills the chunk's bytes and place; false at the end. Lines of nothing but `blanks` that follow
  // the chunk are dropped, so that the chunk with the last record knows that it is the last.
  bool cut(Chunk& chunk, const FindCut& find, std::string_view blanks);

 private:
  [[nodiscard]] std::string_view ahead() const { return pending_.view().substr(start_); }
  std::size_t chunk_size(const FindCut& find);
  // The size and lines of the text after `from`, less blank lines at its end, if that is only a tail.
  std::pair<std::size_t, std::size_t> tail_after(std::size_t from, std::string_view blanks);
  void skip_blank_lines(std::string_view blanks);

  std::unique_ptr<ByteStream> stream_;
  Buffer pending_;
  std::size_t start_ = 0;
  bool at_end_ = false;
  std::int64_t line_ = 1;
  std::size_t chunk_bytes_;
  std::size_t lines_max_;
  std::size_t target_;
};

}  // namespace elek
