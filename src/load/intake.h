#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/tape.h"
#include "load/sequence_tap.h"
#include "spool/spool.h"

namespace elek {

// A judged file, laid by until the store is locked: its good rows in a spool, and its rejected ones
// on a tape. Without a key, a spooled row has only the hash of its content in place of one.
class Intake final : public ChunkSink {
 public:
  struct Plan {
    const RowLayout& layout;
    bool keeps_raw;  // a good row may yet be rejected when it meets the store
    bool keeps_rejected_keys;
    std::vector<std::size_t> hashed;  // without a key: the slots that make up a row's identity
    std::function<bool(std::int64_t line)> repair_was_counted;
    const TableSettings* numbered = nullptr;  // if it has a sequence
  };

  Intake(Plan plan, const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;
  void tidy(std::size_t worker) override { held_->spool.writer(worker).flush_if_nearly_full(); }

  [[nodiscard]] const std::optional<SequenceTap>& numbers() const { return numbers_; }
  Spool& spool() { return held_->spool; }
  [[nodiscard]] std::string_view raw_of(const Record& record, std::string& spare) const;

  struct Rejected {
    std::int64_t line;
    std::string_view reasons;  // JSON
    std::string_view raw;
    Fate fate;
  };
  // In the order of their lines, with the unverified ones.
  void for_each_rejected(const std::function<void(const Rejected&)>& visit) const;

  // The bytes that it holds, in memory or not.
  [[nodiscard]] std::size_t size() const {
    return held_ ? held_->spool.size() + held_->raw.size() + held_->rejected.size() : 0;
  }

 private:
  struct Held {
    explicit Held(const Resources& resources);

    Spool spool;
    Tape raw;
    Tape rejected;
    std::vector<Tape::Extent> rejected_blocks;
  };
  struct Slot {
    Buffer raw;
    Buffer rejected;
  };

  void spool_row(const Chunk& chunk, std::size_t row, Record::Header header, Spool::Writer& writer) const;
  void spool_key(const Chunk& chunk, std::size_t row, Spool::Writer& writer) const;
  [[nodiscard]] std::int64_t content_hash(const Chunk& chunk, std::size_t row, char* scratch) const;

  Plan plan_;
  const Resources& resources_;
  std::unique_ptr<Held> held_;
  std::vector<Slot> slots_;
  std::optional<SequenceTap> numbers_;
  std::vector<std::uint64_t> seeds_;  // one for each hashed slot
};

}  // namespace elek
