#include "read/text_cutter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"
#include "base/resources.h"
#include "read/csv/simd.h"

namespace elek {

constexpr std::size_t tail_bytes_max = 16 * kibibyte;

Cut cut_after_line(std::string_view text, std::size_t from, bool at_end) {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  const auto end =
      static_cast<std::size_t>(std::find_if(text.begin() + from, text.end(), is_line_end) - text.begin());
  // A CR that comes last may be half of a CR LF.
  if (end + 1 >= text.size()) return {at_end, at_end ? text.size() : from};
  return {true, end + (text.substr(end).starts_with("\r\n") ? 2 : 1)};
}

Error record_too_long(std::int64_t line) {
  return {ErrorKind::input,
          fmt::format("a record is longer than the limit of {} MB", record_bytes_max / mebibyte),
          {.line = line},
          "look for a quote that is never closed, or, in JSON, set the source's root"};
}

TextCutter::TextCutter(std::unique_ptr<ByteStream> stream, std::size_t chunk_bytes, std::size_t columns)
    : stream_(std::move(stream)),
      chunk_bytes_(chunk_bytes),
      lines_max_(std::max<std::size_t>(Chunk::cells_max / std::max<std::size_t>(columns, 1), 4)),
      target_(chunk_bytes) {
  while (peek(byte_order_mark.size()).starts_with(byte_order_mark)) skip(byte_order_mark.size());
}

std::string_view TextCutter::peek(std::size_t size) {
  if (ahead().size() >= size || at_end_) return ahead();
  if (start_ != 0) {
    std::memmove(pending_.data(), pending_.data() + start_, ahead().size());
    pending_.truncate(ahead().size());
    start_ = 0;
  }
  while (pending_.size() < size && !at_end_) {
    stop_if_interrupted();
    const std::size_t wanted = std::max<std::size_t>(size - pending_.size(), 64);
    char* room = pending_.room(wanted);
    const std::size_t count = stream_->read({room, wanted});
    pending_.grow_to(room + count);
    at_end_ = count == 0;
  }
  return ahead();
}

void TextCutter::skip(std::size_t size) {
  line_ += static_cast<std::int64_t>(simd::count_line_ends(ahead().substr(0, size)));
  start_ += size;
}

std::size_t TextCutter::chunk_size(const FindCut& find) {
  for (std::size_t wanted = target_ + (target_ / 32) + 2;;) {
    const std::string_view text = peek(wanted);
    const Cut cut = find(text, std::min(target_, text.size()), at_end_);
    if (cut.found) return cut.at;
    const std::size_t limit = cut.at + record_bytes_max + 3;
    if (text.size() >= limit)
      throw record_too_long(line_ + static_cast<std::int64_t>(simd::count_line_ends(text.substr(0, cut.at))));
    wanted = std::min(2 * text.size(), limit);
  }
}

void TextCutter::skip_blank_lines(std::string_view blanks) {
  for (std::size_t wanted = 256; wanted <= record_bytes_max;) {
    const std::string_view text = peek(wanted);
    const std::size_t content = text.find_first_not_of(blanks);
    if (content == std::string_view::npos && at_end_) return skip(text.size());
    // Stops short of the last byte, which may be half of a CR LF.
    const std::string_view blank = text.substr(0, std::min(content, text.size() - 1));
    std::size_t size = blank.find_last_of("\r\n") + 1;
    if (size != 0 && text.substr(size - 1).starts_with("\r\n")) ++size;
    skip(size);
    if (content != std::string_view::npos) return;
    wanted = std::max(2 * (text.size() - size), chunk_bytes_ + 2);
  }
}

std::pair<std::size_t, std::size_t> TextCutter::tail_after(std::size_t from, std::string_view blanks) {
  const std::string_view rest = peek(from + tail_bytes_max).substr(from);
  if (rest.size() >= tail_bytes_max) return {};
  const std::size_t last = rest.find_last_not_of(blanks);
  if (last == std::string_view::npos) return {};
  const std::size_t size = cut_after_line(rest, last, true).at;
  const std::size_t lines = simd::count_line_ends(rest.substr(0, last)) + 1;
  return lines <= Chunk::tail_lines ? std::pair(size, lines) : std::pair(0UZ, 0UZ);
}

bool TextCutter::cut(Chunk& chunk, const FindCut& find, std::string_view blanks) {
  skip_blank_lines(blanks);
  if (peek(target_ + (target_ / 32) + 2 + tail_bytes_max).empty()) return false;
  // Short lines under a wide contract would make a chunk of too many cells.
  std::size_t lines = 0;
  while ((lines = simd::count_line_ends(ahead().substr(0, target_))) > lines_max_)
    target_ = (std::min(target_, ahead().size()) * lines_max_ * 7 / 8 / lines) + 1;
  std::size_t size = chunk_size(find);
  const auto [tail_size, tail_lines] = tail_after(size, blanks);
  size += tail_size;
  if (lines < lines_max_ / 2) target_ = std::min(2 * target_, chunk_bytes_);

  chunk.bytes.clear();
  chunk.bytes.append(ahead().substr(0, size));
  chunk.first_line = line_;
  chunk.rows_max = lines + tail_lines + 2;
  skip(size);
  skip_blank_lines(blanks);
  chunk.last = peek(1).empty();
  chunk.file_position = stream_->position();
  return true;
}

}  // namespace elek
