// What the key log keeps of one key in one write. It leaves out whatever the row after the write tells.
#pragma once

#include "base/buffer.h"
#include "merge/event.h"

namespace elek::ledger {

struct LogEntry {
  // A row without its key. It is left out if the key has the same row after the write.
  using Content = std::optional<std::string_view>;
  // No packed value starts with this byte.
  static constexpr std::string_view erased = "\xff";

  struct Line {
    Event::Kind kind;
    RowPlace place;    // with the batch 0 for that of the write
    Micros delay = 0;  // of its arrival, after its batch's
    Content content;
  };
  // What the key had before. An `untouched` row is the same afterwards, in the same place.
  enum class Before : std::uint8_t { untouched, nothing, row };

  std::string_view key;
  // 0 for what outlasts the writes that have expired: a deletion, a change that was left out, or a file's
  // offer.
  std::int64_t write = 0;
  std::int64_t sequence = 0;  // within the write
  std::int64_t layout_id = 0;
  Before before = Before::untouched;
  RowPlace before_place{};
  Content before_content;
  std::vector<Line> lines;

  void set_before(const std::optional<StoredRow>& row, const std::optional<StoredRow>& after);
  void add_line(const Event& event, Micros delay, const std::optional<StoredRow>& after);
  [[nodiscard]] Content content_of(const StoredRow& row, const std::optional<StoredRow>& after) const {
    if (row.packed.empty()) return erased;
    return after && row.packed == after->packed ? Content() : row.packed.substr(key.size());
  }
  // Whether it has a deletion or a rejected line.
  [[nodiscard]] bool has_marks() const;

  // All but the key. Stores keep these bytes, so their form is part of the ledger's format.
  void append_to(Buffer& bytes) const;
  // The entry then views the bytes.
  void read(std::string_view body);
};

// The forms of a number and a text in such bytes.
char* write_text(char* out, std::string_view text);
std::int64_t read_number(const char*& in);
LogEntry::Content read_text(const char*& in);

// With zstd.
Buffer compress(std::string_view bytes);
void decompress(std::string_view stored, Buffer& bytes);

}  // namespace elek::ledger
