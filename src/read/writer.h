#pragma once

#include <filesystem>
#include <memory>
#include "types/type.h"

namespace elek {

// Writes typed rows to a file, which appears once `finish` is called.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void write(std::span<const Value> row) = 0;
  virtual void finish() = 0;
};

// Who opens a CSV file. For people, it starts with a byte-order mark, and text is guarded.
enum class Audience : std::uint8_t { programs, people };

// CSV, JSON Lines or Parquet, by the ending. With a secret column, the file is private.
std::unique_ptr<Writer> open_writer(const std::filesystem::path& path, std::vector<Column> columns,
                                    Audience audience);

// Puts an apostrophe before text that a spreadsheet would run as a formula, and takes it off again.
std::string guard_cell(std::string_view text);
std::string_view unguard_cell(std::string_view text);

}  // namespace elek
