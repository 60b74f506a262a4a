#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "feeds/files/file_source.h"
#include "ledger/positions/files.h"

namespace elek {

// Throws a usage Error if a text is no date, or if the interval is empty.
Interval parse_interval(const std::string& from, const std::string& to);

// Of a batch whose file has not come.
constexpr const char* missing_digest = "missing";

// A file that has to be read, if only to learn that it has not changed.
struct PendingFile {
  enum class Why : std::uint8_t {
    may_be_new,
    reread,   // by `lookback` or the interval, though it looks as it did
    blocked,  // held, and gone or outside the interval
    missing,  // only its manifest is there
    mended,   // an archive that was held, and whose members can now be read
  };

  SourceFile file;
  ledger::FilePosition position;
  Why why;
  bool is_done = false;
  bool is_stray = false;     // its name just misses the pattern
  bool is_archived = false;  // it lies in cold storage, and cannot be read for now
};

// `positions` is only called if the folder asks.
KnownFiles known_files(std::function<ledger::FilePositions()> positions);

// In arrival order. Which files are pending never depends on the event time of their rows.
std::vector<PendingFile> find_pending(const Inquiry& inquiry, const FileSettings& files,
                                      const Interval& interval);
// Nothing if there is more to the folder than its files.
std::optional<ledger::FileStamps> stamps_in_folder(const Inquiry& inquiry, const FileSettings& files);

// Whether a pending file has bytes that are not loaded, as far as can be told without loading it.
bool has_new_bytes(const PendingFile& pending, const TableSettings& table, const FileSettings& files);

// Nothing if it cannot be read.
std::optional<std::string> digest_of(const PendingFile& pending, const TableSettings& table,
                                     const FileSettings& files);
// Without a key, a compressed copy of a file has to be known as a copy.
std::string digest_for(const TableSettings& table, const File& file, const ledger::FilePosition& position,
                       const Resources& resources = {});

}  // namespace elek
