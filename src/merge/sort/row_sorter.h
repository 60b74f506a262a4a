// An external merge sort of records. Each writer sorts what fits its buffer into a run; runs go to a
// spill, which spills; reading merges them. Stores take rows several times faster in key order, and
// rows with one key come out side by side, in the order of their lines.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/buffer.h"
#include "base/io/spill_buffer.h"
#include "merge/sort/record.h"

namespace elek {

class RowSorter {
  struct Run {
    SpillBuffer::Extent extent;
    std::size_t largest_record;
  };

 public:
  class alignas(64) Writer {
   public:
    Writer(RowSorter& sorter, std::size_t capacity) : sorter_(&sorter), capacity_(capacity) {}

    // Where to pack a row of at most this size. `add` then keeps it.
    char* room(std::size_t row_size_max);
    void add(const Record::Header& header);
    void add(Record::Header header, std::string_view row);
    // Sorts what it has now, rather than in the middle of the next chunk.
    void flush_if_nearly_full();

   private:
    friend RowSorter;
    // The first 16 bytes of the key decide nearly every comparison without a look at the record.
    struct Entry {
      std::uint64_t high;
      std::uint64_t low;
      const char* record;
    };

    static void sort(std::span<Entry> entries, std::span<Entry> spare);
    [[nodiscard]] std::size_t used() const { return records_.size() + (2 * count_ * sizeof(Entry)); }
    void flush();

    RowSorter* sorter_;
    std::size_t capacity_;
    Buffer records_;
    std::size_t count_ = 0;
    std::vector<Entry> entries_;
    std::vector<Entry> spare_;
  };

  class Reader {
   public:
    Reader(const SpillBuffer& spill, std::span<const Run> runs, std::size_t memory,
           std::size_t block_size = 0);

    // Replaces `block` by the next records in order; false at the end.
    bool read(Buffer& block);
    // That of the record which follows the last block; else empty.
    [[nodiscard]] std::string_view next_key() const {
      return heap_.empty() ? std::string_view() : Record::at(heap_[0].record).key();
    }

   private:
    struct Cursor {
      SpillBuffer::Extent unread;
      std::size_t buffer_size;
      Buffer buffer;
      std::size_t next = 0;
    };
    struct Head {
      unsigned __int128 prefix;
      const char* record;
      Cursor* cursor;
    };

    bool advance(Head& head);
    void sift_down(std::size_t index);

    const SpillBuffer* spill_;
    std::size_t block_size_;
    std::vector<Cursor> cursors_;
    std::vector<Head> heap_;
  };

  RowSorter(std::size_t memory, std::size_t writers);

  // Of all records, in bytes.
  [[nodiscard]] std::size_t size() const;

  // For one thread at a time.
  Writer& writer(std::size_t index) { return writers_[index]; }
  // Ends the writing, and keeps no more memory than the records take.
  void shrink();
  // Ends the writing. A sorter can be read more than once. Blocks are small unless told otherwise.
  Reader read(std::size_t block_size = 0);

 private:
  static std::size_t buffer_for(const Run& run);
  void end_writing();
  void merge_until_readable();

  std::size_t memory_;
  SpillBuffer spill_;
  std::vector<Writer> writers_;
  std::mutex adding_;
  std::vector<Run> runs_;
};

}  // namespace elek
