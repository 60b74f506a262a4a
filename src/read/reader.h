#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "base/resources.h"
#include "read/avro/schema.h"
#include "read/columns.h"
#include "types/chunk.h"

namespace elek {

class Reader;
struct PathTree;
struct ReadRequest;

// Where a field stands in a line of fixed width: from `start`, counted from 0, up to `end`, in characters.
struct Position {
  std::string name;
  std::size_t start;
  std::size_t end;

  // Such a field is not read, unless a column has its name.
  [[nodiscard]] bool is_filler() const { return name.starts_with("filler"); }
};

struct ReadOptions {
  std::string format;  // if empty, the file's ending or first bytes decide
  std::string encoding;
  std::optional<char> delimiter;
  bool has_quotes = true;
  std::optional<std::int64_t> header;               // its line, or 0 if there is none; else it is looked for
  std::string root;                                 // where rows sit in a JSON or XML document
  std::string sheet;                                // of a workbook
  std::vector<Position> positions;                  // from left to right
  std::shared_ptr<const PathTree> xml_shape;        // see xml/xml_shape.h
  std::shared_ptr<const avro::Schema> avro_schema;  // the reader's, for its defaults and aliases
  // Reads a file in place of its format, unless it returns null. A drill damages files so.
  std::function<std::unique_ptr<Reader>(const ReadRequest&)> stand_in;
};

// What a reader is opened on. All of it must outlive the reader.
struct ReadRequest {
  const File& file;
  std::string_view name;
  const ReadOptions& options;
  const ColumnNames& columns;
  const Resources& resources;
};

// Reads one file as chunks. A fault of the whole file is an Error of kind `input`, whose place has
// a line but no file.
class Reader {
 public:
  virtual ~Reader() = default;
  // Takes the next piece of the file; false at its end. One caller at a time.
  virtual bool cut(Chunk& chunk) = 0;
  // Splits a piece into rows and cells. Many callers at once, each with its own `worker`.
  virtual void scan(Chunk& chunk, std::size_t worker) = 0;
  // Complete once every chunk has been scanned.
  [[nodiscard]] virtual Outline outline() const = 0;
};

std::unique_ptr<Reader> open_reader(const ReadRequest& request);
std::vector<std::string_view> format_names();
// In lower case, and without the endings of encryption and compression: csv for a.CSV.gz.pgp.
std::string ending_of(std::string_view name);
// The format that the file is read as.
std::string_view format_of(const ReadRequest& request);

Error empty_file();

}  // namespace elek
