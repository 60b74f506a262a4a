#include "ledger/past/log_entry.h"

#include <zstd.h>

#include "store/store.h"
#include "types/packing.h"

namespace elek::ledger {
namespace {

char* write_content(char* out, const LogEntry::Content& content) {
  return content ? write_text(out, *content) : store(out, '\0');
}

}  // namespace

char* write_text(char* out, std::string_view text) {
  return std::ranges::copy(text, pack_exact(out, text.size())).out;
}

std::int64_t read_number(const char*& in) {
  Value number;
  in = unpack(in, Storage::exact, number);
  return number.integer();
}

LogEntry::Content read_text(const char*& in) {
  Value size;
  in = unpack(in, Storage::exact, size);
  if (size.is_null()) return std::nullopt;
  const char* start = std::exchange(in, in + size.integer());
  return std::string_view(start, in);
}

void LogEntry::set_before(const std::optional<StoredRow>& row, const std::optional<StoredRow>& after) {
  before = row == after ? Before::untouched : row ? Before::row : Before::nothing;
  before_content.reset();
  if (before != Before::row) return;
  before_place = {row->batch, row->line};
  before_content = content_of(*row, after);
}

void LogEntry::add_line(const Event& event, Micros delay, const std::optional<StoredRow>& after) {
  // The write itself tells of these two, but not of an overrule's own time.
  if (event.kind == Event::Kind::absence || (event.kind == Event::Kind::overrule && delay == 0)) return;
  const bool is_amendment = event.kind == Event::Kind::amendment;
  lines.push_back({event.kind,
                   {is_amendment ? event.row.batch : 0, event.row.line},
                   delay,
                   event.is_row() || event.kind == Event::Kind::overrule ? content_of(event.row, after)
                   : is_amendment                                        ? content_of(event.row, {})
                                                                         : Content()});
}

bool LogEntry::has_marks() const {
  return std::ranges::any_of(lines, [](const Line& line) {
    return line.kind == Event::Kind::deletion || line.kind == Event::Kind::rejected;
  });
}

void LogEntry::append_to(Buffer& bytes) const {
  std::size_t size = before_content.value_or("").size() + (7 * packed_overhead_max);
  for (const Line& line : lines) size += line.content.value_or("").size() + (4 * packed_overhead_max);
  char* out = bytes.room(size);
  for (const std::int64_t number :
       {write, sequence, layout_id, (4 * std::ssize(lines)) + std::to_underlying(before)})
    out = pack_exact(out, number);
  if (before == Before::row)
    out = write_content(pack_exact(pack_exact(out, before_place.batch), before_place.line), before_content);
  for (const Line& line : lines) {
    out = pack_exact(out, (Int128{line.delay} * 8) + std::to_underlying(line.kind));
    out = write_content(pack_exact(pack_exact(out, line.place.batch), line.place.line), line.content);
  }
  bytes.grow_to(out);
}

void LogEntry::read(std::string_view body) {
  const char* in = body.begin();
  for (std::int64_t* number : {&write, &sequence, &layout_id}) *number = read_number(in);
  const std::int64_t head = read_number(in);
  before = static_cast<Before>(head % 4);
  before_content.reset();
  if (before == Before::row) {
    before_place = {read_number(in), read_number(in)};
    before_content = read_text(in);
  }
  lines.resize(static_cast<std::size_t>(head / 4));
  for (Line& line : lines) {
    const std::int64_t marks = read_number(in);
    line = {
        static_cast<Event::Kind>(marks & 7), {read_number(in), read_number(in)}, marks >> 3, read_text(in)};
  }
}

Buffer compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Buffer packed;
  const std::size_t bound = ZSTD_compressBound(bytes.size());
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), packed.room(bound), bound, bytes.begin(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.truncate(size);
  return packed;
}

void decompress(std::string_view stored, Buffer& bytes) {
  const auto size = ZSTD_getFrameContentSize(stored.begin(), stored.size());
  bytes.clear();
  if (size > 1024 * mebibyte ||
      ZSTD_decompress(bytes.room(size), size, stored.begin(), stored.size()) != size)
    throw Error(ErrorKind::usage, "the ledger's key log is damaged", {}, changed_by_others);
  bytes.truncate(size);
}

}  // namespace elek::ledger
