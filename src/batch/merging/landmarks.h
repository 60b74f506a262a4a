#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch/judging/staged_batch.h"
#include "batch/table/loaded_table.h"
#include "ledger/batches.h"

// A few short hashes by which a batch that replaces rows can be held against the one before it.
namespace elek {

struct Landmarks {
  // The keys at each end, the outermost first.
  std::vector<std::uint32_t> first;
  std::vector<std::uint32_t> last;
  // Its rejected rows that have no readable key, and the first few of them.
  std::int64_t unkeyed = 0;
  std::vector<std::uint32_t> unkeyed_rows;
};

struct LandmarkFindings {
  std::string text;      // the batch's own, for the ledger
  std::string replaced;  // the name of the batch before it
  // How many rows in a row it deletes from each end of that one.
  std::int64_t lost_from_start = 0;
  std::int64_t lost_from_end = 0;
  std::int64_t new_unkeyed_line = 0;  // of a reject without a readable key, which that one did not have

  // In a table without a key: the lowest hashes of its rows, and how many distinct ones it has.
  std::vector<std::uint32_t> sample;
  std::int64_t distinct_rows = 0;
};

// As `LandmarkFindings::sample`, for a file that is loaded.
std::vector<std::uint32_t> sample_of_file(Transaction& transaction, const LoadedTable& table,
                                          std::int64_t file_id);

class LandmarkFinder {
 public:
  static constexpr std::size_t sample_size = 16;

  // `replaced` has the id 0 if there is no such batch.
  LandmarkFinder(Transaction& transaction, const LoadedTable& table, const ledger::Batch& replaced,
                 const Judgement& judgement);

  // Each of the batch's records, in the order of their keys.
  void see(const Record& record) {
    if (record.header.line <= first_lines_ || record.header.line >= last_lines_) note_at_an_end(record);
    if (layout_.keyless()) sample(record);
  }
  void note_deleted(std::string_view key);
  LandmarkFindings finish(const StagedBatch& staged);

 private:
  void note_at_an_end(const Record& record);
  void sample(const Record& record);

  const RowLayout& layout_;
  std::int64_t first_lines_;  // up to this one
  std::int64_t last_lines_;   // from this one on
  Landmarks before_;
  std::vector<std::pair<std::int64_t, std::uint32_t>> at_the_ends_;  // lines and keys
  std::set<std::uint32_t> deleted_;                                  // of `before_`
  LandmarkFindings found_;
};

}  // namespace elek
