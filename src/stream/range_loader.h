#pragma once

#include "ledger/partitions.h"
#include "load/batch_writer.h"

namespace elek {

// Offsets that the store has not read and the broker no longer has.
struct Gap {
  std::vector<ledger::Range> ranges;
  std::string message;
};

// Loads a range of one partition's offsets as one batch. Each function returns nothing if another
// worker has moved a position, or if the table's stopped batch is another than `stopped`.
class RangeLoader {
 public:
  explicit RangeLoader(Destination to);

  struct Retry {
    const ledger::Batch* stopped = nullptr;
    const Release* release = nullptr;
  };
  // Moves `partition` on if the batch commits.
  std::optional<BatchOutcome> load(ledger::Partition& partition, const Messages& messages,
                                   const Screen& screen, Retry retry);

  // Holds the table, as a batch without rows.
  std::optional<BatchOutcome> hold(const Gap& gap, const ledger::Batch* stopped);

  MessageDecoder& decoder() { return decoder_; }

 private:
  Destination to_;
  Sifter sifter_;
  MessageDecoder decoder_;
};

// Accepts that a gap's messages are gone.
void release_gap(Destination to, const ledger::Batch& gap, const Release& release);

}  // namespace elek
