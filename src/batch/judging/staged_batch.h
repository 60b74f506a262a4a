#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/io/spill_buffer.h"
#include "batch/judging/sequence_numbers.h"
#include "batch/table/loaded_table.h"
#include "merge/content_hash.h"
#include "merge/sort/row_sorter.h"

namespace elek {

// A judged batch, laid by until the store is locked: its good rows in a sorter, and its rejected ones
// on a spill buffer. Without a key, a staged row has only the hash of its content in place of one.
class StagedBatch final : public ChunkSink {
 public:
  struct Plan {
    const RowLayout& layout;
    bool keeps_raw;  // a good row may yet be rejected when it meets the store
    bool keeps_rejected_keys;
    std::vector<std::size_t> hashed;          // without a key: the slots that make up a row's identity
    const TableSettings* numbered = nullptr;  // if it has a sequence
    bool keeps_empty_records = false;
  };

  // For the rows of a file; 0 for one that the ledger does not know.
  static Plan plan_for(const LoadedTable& table, Store& store, std::int64_t file_id);
  StagedBatch(Plan plan, const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void work_on_empty_records(const Chunk& records, std::size_t worker) override;
  void consume(std::size_t slot) override;
  void tidy(std::size_t worker) override { held_->sorter.writer(worker).flush_if_nearly_full(); }

  [[nodiscard]] const std::optional<SequenceNumbers>& numbers() const { return numbers_; }
  RowSorter& sorter() { return held_->sorter; }
  [[nodiscard]] std::string_view raw_of(const Record& record, std::string& spare) const;

  struct Rejected {
    std::int64_t line;
    std::string_view reasons;  // JSON
    std::string_view raw;
    Fate fate;
    RecordKind kind;
    bool is_forgotten;
    bool lacks_key;  // though it may be a row, and the plan keeps rejected keys
  };
  // In the order of their lines, with the unverified ones, and the stale ones, which are empty.
  void for_each_rejected(const std::function<void(const Rejected&)>& visit) const;

  // For a batch that will wait beside many others.
  void shrink();
  // The bytes that it holds, in memory or not.
  [[nodiscard]] std::size_t size() const {
    return held_ ? held_->sorter.size() + held_->raw.size() + held_->rejected.size() : 0;
  }

 private:
  struct Held {
    explicit Held(const Resources& resources);

    RowSorter sorter;
    SpillBuffer raw;
    SpillBuffer rejected;
    std::vector<SpillBuffer::Extent> rejected_blocks;
  };
  struct Slot {
    Buffer raw;
    Buffer rejected;
    std::vector<SpillBuffer::Extent> rejected_blocks;  // that came before
  };

  void stage_row(const Chunk& chunk, std::size_t row, Record::Header header, RowSorter::Writer& writer) const;
  std::vector<SpillBuffer::Extent> keep_originals(const Chunk& chunk, const Verdict& verdict,
                                                  Buffer& block) const;
  // False if it has none that can be read.
  bool stage_key(const Chunk& chunk, std::size_t row, RowSorter::Writer& writer) const;
  [[nodiscard]] std::int64_t content_hash(const Chunk& chunk, std::size_t row, char* scratch) const;

  Plan plan_;
  const Resources& resources_;
  std::unique_ptr<Held> held_;
  std::vector<Slot> slots_;
  std::optional<SequenceNumbers> numbers_;
  ContentHash hash_{plan_.layout, plan_.hashed};
};

}  // namespace elek
