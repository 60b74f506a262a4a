#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ledger/batches.h"
#include "pipeline/pipeline.h"

namespace elek {

// A moment as the user gave it: with an offset, or on the wall clock.
struct Boundary {
  Micros moment;
  bool is_instant;
};

// The file dates to load. The end is excluded.
struct Interval {
  std::optional<Boundary> from;
  std::optional<Boundary> to;

  [[nodiscard]] bool given() const { return from || to; }
};

// Throws a usage Error if a text is no date, or if the interval is empty.
Interval parse_interval(const std::string& from, const std::string& to);

// Of a batch whose file has not come.
constexpr const char* missing_digest = "missing";

// A file that has to be read, if only to learn that it has not changed.
struct Pending {
  enum class Why : std::uint8_t {
    may_be_new,
    reread,   // by `lookback` or the interval, though it looks as it did
    blocked,  // held, and gone or outside the interval
    missing,  // only its manifest is there
  };

  SourceFile file;
  ledger::FilePosition position;
  Why why;
};

// In arrival order. Which files are pending never depends on the event time of their rows.
std::vector<Pending> find_pending(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                                  const Interval& interval, Report& report);

// Whether a pending file has bytes that are not loaded, as far as can be told without loading it.
bool has_new_bytes(const Pending& pending, const TableSettings& table);

// Without a key, a compressed copy of a file has to be known as a copy.
std::string digest_for(const TableSettings& table, const File& file);

}  // namespace elek
