#include "read/extract/extract.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/text.h"

namespace elek {
namespace {

constexpr std::size_t row_header_size = sizeof(std::uint32_t) + sizeof(std::int64_t) + sizeof(Extract::Op);
constexpr std::size_t extract_block_bytes = 256 * kibibyte;

// The row keeps its short cells, and so its key.
std::string without_long_cells(std::string_view line) {
  std::vector<std::string_view> cells;
  CellLine::split(line, cells);
  CellLine shorter;
  for (const std::string_view cell : cells) {
    if (cell.size() <= record_bytes_max / cells.size()) {
      shorter.add_escaped(cell);
    } else {
      shorter.add(fmt::format("has {} bytes, and the limit for a row is 16 MB", grouped(std::ssize(cell))),
                  CellLine::unreadable);
    }
  }
  return std::string(shorter.view());
}

}  // namespace

void CellLine::add(std::string_view text, std::string_view mark) {
  add_escaped(mark);
  for (const char* next = text.begin(); next != text.end();) {
    const char* special = std::find_if(next, text.end(), [](char c) { return c == '\\' || c == '\t'; });
    text_.append(next, special);
    if (special == text.end()) break;
    text_ += *special == '\t' ? "\\t" : "\\\\";
    next = special + 1;
  }
}

void CellLine::split(std::string_view line, std::vector<std::string_view>& cells) {
  cells.clear();
  for (std::size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    cells.emplace_back(line.begin(), tab);
    line.remove_prefix(tab + 1);
  }
  cells.push_back(line);
}

std::string_view CellLine::unescape(std::string_view cell, Arena& arena) {
  if (!cell.contains('\\')) return cell;
  constexpr std::string_view letters = "bfnrtv";
  constexpr std::string_view meanings = "\b\f\n\r\t\v";
  char* start = arena.allocate(cell.size());
  char* out = start;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const bool is_escape = cell[at] == '\\' && at + 1 < cell.size();
    const std::size_t letter = is_escape ? letters.find(cell[++at]) : std::string_view::npos;
    *out++ = letter != std::string_view::npos ? meanings[letter] : cell[at];
  }
  return {start, out};
}

void Extract::append(Buffer& block, const Row& row) {
  char* out =
      store(block.room(row_header_size + row.cells.size()), static_cast<std::uint32_t>(row.cells.size()));
  block.grow_to(std::ranges::copy(row.cells, store(store(out, row.line), row.op)).out);
}

Extract::Row Extract::take(std::string_view& block) {
  const Row row{load<std::int64_t>(&block[sizeof(std::uint32_t)]), load<Op>(&block[row_header_size - 1]),
                block.substr(row_header_size, load<std::uint32_t>(block.begin()))};
  block.remove_prefix(row_header_size + row.cells.size());
  return row;
}

std::uint64_t Extract::add(const Row& row) {
  if (row.cells.size() > record_bytes_max + mebibyte)
    return add({row.line, row.op, without_long_cells(row.cells)});
  if (tail_.size() >= extract_block_bytes) {
    stop_if_interrupted();
    if (!file_) file_ = File::temporary();
    file_->write(size_.bytes - tail_.size(), tail_.view());
    tail_.clear();
  }
  append(tail_, row);
  if (size_.rows++ == 0) size_.first_line = row.line;
  size_.last_line = row.line;
  size_.sum += hash_of(row.cells);
  size_.lacks_values = size_.lacks_values || row.cells.contains(CellLine::unchanged);
  return std::exchange(size_.bytes, size_.bytes + row_header_size + row.cells.size());
}

void Extract::roll_back(const Size& size) {
  tail_.truncate(tail_.size() - std::min<std::uint64_t>(size_.bytes - size.bytes, tail_.size()));
  size_ = size;
}

void Extract::copy(std::uint64_t offset, std::size_t count, Buffer& out) const {
  const std::uint64_t in_file = size_.bytes - tail_.size();
  const std::size_t first = offset < in_file ? std::min<std::uint64_t>(count, in_file - offset) : 0;
  out.clear();
  char* start = out.room(count);
  if (first != 0) invariant(file_->read(offset, {start, first}) == first, "an extract's file is whole");
  if (first < count)
    std::ranges::copy(tail_.view().substr(offset + first - in_file, count - first), start + first);
  out.grow_to(start + count);
}

bool Extract::read(std::uint64_t& offset, Buffer& block, std::size_t bytes_max, std::size_t rows_max) const {
  if (offset == size_.bytes) return false;
  copy(offset, std::min<std::uint64_t>(std::max(bytes_max, row_header_size), size_.bytes - offset), block);
  const auto row_size_at = [&](std::size_t at) {
    return row_header_size + load<std::uint32_t>(block.data() + at);
  };
  if (row_size_at(0) > block.size()) copy(offset, row_size_at(0), block);
  std::size_t end = 0;
  for (std::size_t rows = 0;
       rows < rows_max && end + row_header_size <= block.size() && end + row_size_at(end) <= block.size();
       ++rows)
    end += row_size_at(end);
  block.truncate(end);
  offset += end;
  return true;
}

void Extract::for_each(const std::function<void(const Row&)>& visit) const {
  Buffer block;
  for (std::uint64_t offset = 0; read(offset, block, extract_block_bytes, extract_block_bytes);
       stop_if_interrupted())
    for (std::string_view rest = block.view(); !rest.empty();) visit(take(rest));
}

Extract::Row Extract::at(std::uint64_t offset, Buffer& spare) const {
  read(offset, spare, kibibyte, 1);
  std::string_view bytes = spare.view();
  return take(bytes);
}

}  // namespace elek
