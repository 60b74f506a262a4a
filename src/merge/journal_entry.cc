#include "merge/journal_entry.h"

#include "types/packing.h"

namespace elek {
namespace {

char* write_text(char* out, std::string_view text) {
  return std::ranges::copy(text, pack_exact(out, text.size())).out;
}

char* write_content(char* out, const JournalEntry::Content& content) {
  return content ? write_text(out, *content) : store(out, '\0');
}

std::int64_t read_number(const char*& in) {
  Value number;
  in = unpack(in, Storage::exact, number);
  return number.integer();
}

JournalEntry::Content read_content(const char*& in) {
  Value size;
  in = unpack(in, Storage::exact, size);
  if (size.is_null()) return std::nullopt;
  const char* start = std::exchange(in, in + size.integer());
  return std::string_view(start, in);
}

}  // namespace

void JournalEntry::append_to(Buffer& bytes) const {
  std::size_t size = key.size() + before_content.value_or("").size() + (6 * packed_overhead_max);
  for (const Line& line : lines) size += line.content.value_or("").size() + (4 * packed_overhead_max);
  char* out = write_text(bytes.room(size), key);
  out = pack_exact(out, (lines.size() * 8) + (before ? 4 : 0) + std::to_underlying(kind));
  if (before) out = write_content(pack_exact(pack_exact(out, before->batch), before->line), before_content);
  for (const Line& line : lines) {
    out = pack_exact(out, (Int128{line.delay} * 8) + (line.repaired ? 4 : 0) + (line.removal ? 2 : 0) +
                              (line.objected ? 1 : 0));
    out = write_content(pack_exact(out, line.number), line.content);
  }
  bytes.grow_to(out);
}

const char* JournalEntry::read(const char* bytes) {
  key = *read_content(bytes);
  const auto head = static_cast<std::uint64_t>(read_number(bytes));
  kind = static_cast<Kind>(head % 4);
  before.reset();
  before_content.reset();
  if ((head & 4U) != 0) {
    before = {read_number(bytes), read_number(bytes)};
    before_content = read_content(bytes);
  }
  lines.resize(head / 8);
  for (Line& line : lines) {
    const std::int64_t marks = read_number(bytes);
    line = {read_number(bytes), marks >> 3,       read_content(bytes),
            (marks & 4) != 0,   (marks & 2) != 0, (marks & 1) != 0};
  }
  return bytes;
}

}  // namespace elek
