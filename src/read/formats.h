// The list of formats. Each has a file of its own, which defines its function.
#pragma once

#include <array>

#include "read/reader.h"

namespace elek {

// The header is the line, and the delimiter the character, with which most of the contract's
// columns are found. Data never decides either.
std::unique_ptr<Reader> open_csv(const ReadRequest& request);
// An array of rows, documents with rows at `root`, or JSON Lines under another ending.
std::unique_ptr<Reader> open_json(const ReadRequest& request);
// One row on each line, so that a broken one spoils no other.
std::unique_ptr<Reader> open_json_lines(const ReadRequest& request);
std::unique_ptr<Reader> open_parquet(const ReadRequest& request);
// The header is found as in CSV. A row's line is its number in the sheet, and its raw form is JSON.
std::unique_ptr<Reader> open_xlsx(const ReadRequest& request);
// An object container file. A row's line is its number, and its raw record is its JSON.
std::unique_ptr<Reader> open_avro(const ReadRequest& request);
// One row for each element at `root`, or else for each child of the outermost. Its raw form is JSON.
std::unique_ptr<Reader> open_xml(const ReadRequest& request);
// Lines of fixed width, split at the source's `positions`.
std::unique_ptr<Reader> open_fixed(const ReadRequest& request);

struct Format {
  std::string_view name;  // also an ending
  std::unique_ptr<Reader> (*open)(const ReadRequest&);
  std::string_view magic;  // with which a file starts, unless it is text
};

inline constexpr std::array formats{Format{"csv", open_csv},
                                    Format{"tsv", open_csv},
                                    Format{"json", open_json},
                                    Format{"jsonl", open_json_lines},
                                    Format{"ndjson", open_json_lines},
                                    Format{"parquet", open_parquet, "PAR1"},
                                    Format{"xlsx", open_xlsx, "PK\3\4"},
                                    Format{"avro", open_avro, "Obj\1"},
                                    Format{"xml", open_xml},
                                    Format{"fixed", open_fixed}};

}  // namespace elek
