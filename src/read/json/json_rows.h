#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "read/columns.h"
#include "types/chunk.h"

namespace elek {

// Splits JSON objects into cells. Numbers stay as their text, so no digit is lost to a double.
class JsonRows {
 public:
  JsonRows(const ColumnNames& columns, std::size_t workers);
  JsonRows(const JsonRows&) = delete;
  JsonRows& operator=(const JsonRows&) = delete;
  ~JsonRows();

  // Each of these scans a chunk on one worker's parser: bytes with one object on each line, or
  // bytes that `append_record` wrote.
  void scan_lines(Chunk& chunk, std::size_t worker);
  void scan_records(Chunk& chunk, std::size_t worker);
  static void append_record(Buffer& bytes, std::int64_t line, std::string_view text);

  // A column is present if any row has it.
  [[nodiscard]] Outline outline() const;

 private:
  class Worker;

  const ColumnNames& columns_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace elek
