// What the journal keeps of one key in one merge. It leaves out whatever the row after the merge tells.
#pragma once

#include <optional>
#include <vector>

#include "base/buffer.h"
#include "merge/planner.h"

namespace elek {

struct JournalEntry {
  // A row without its key. Nothing stands for that of the row after the merge.
  using Content = std::optional<std::string_view>;
  enum class Kind : std::uint8_t {
    merged,
    present,    // the batch has the key in a line that was not merged; nothing else is set
    inherited,  // the row after it is one that another file has
  };
  struct Line {
    std::int64_t number = 0;
    Micros delay = 0;  // of its arrival, after its batch's
    Content content;
    bool repaired = false;
    bool removal = false;
    bool objected = false;  // by a rule that needs the store

    bool operator==(const Line&) const = default;
  };

  std::string_view key;
  Kind kind = Kind::merged;
  std::optional<RowPlace> before;
  Content before_content;
  std::vector<Line> lines;

  // Stores keep these bytes, so their form is part of the ledger's format.
  void append_to(Buffer& bytes) const;
  // Returns where the next one starts. The entry then views the bytes.
  const char* read(const char* bytes);
};

}  // namespace elek
