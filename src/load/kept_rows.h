#pragma once

#include <mutex>
#include "format/reader.h"
#include "format/record_decoder.h"
#include "ledger/quarantine.h"
#include "pipeline/pipeline.h"

namespace elek {

// An entry's cells as they now stand: edited if they have been, and else as they came.
std::optional<RecordCells> cells_of(const ledger::Entry& entry, RecordDecoder& decoder);

// Reads some of a batch's open entries as if they were a file. Those that cannot be split into
// cells, and rows of totals, are passed over until someone edits them.
class KeptRows final : public Reader {
 public:
  // Reads the entries that meet `condition` after line `after`, and no more than a slice of them.
  KeptRows(Store& store, const ledger::Batch& batch, std::string condition, std::int64_t after,
           const TableSettings& table, const ColumnNames& names);

  bool cut(Chunk& chunk) override;
  void scan(Chunk& /*chunk*/, std::size_t /*worker*/) override {}
  [[nodiscard]] Outline outline() const override { return {}; }

  std::vector<std::int64_t> ids;
  Counts fates;  // that those entries had
  Counts passed_over;
  std::int64_t last_line;
  bool exhausted = false;
  // Conflicts are the only entries that have passed the rules before. This is safe in any thread.
  [[nodiscard]] bool was_conflict(std::int64_t line) const;

 private:
  void add(const ledger::Entry& entry, Chunk& chunk);

  Store& store_;
  std::int64_t batch_id_;
  std::string condition_;
  const Input& input_;
  std::optional<MessageDecoder> messages_;
  RecordDecoder decoder_;
  mutable std::mutex mutex_;
  std::vector<std::int64_t> conflicts_;
};

}  // namespace elek
