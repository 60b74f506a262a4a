#pragma once

#include "base/parallel.h"
#include "ledger/batches.h"
#include "load/magnitudes.h"
#include "load/sifter.h"
#include "pipeline/pipeline.h"

namespace elek {

// Sees when a column changes its unit, as when cents are sent for dollars.
//
// The baseline is the recent batches. A released batch starts a level of its own, and a batch passes
// if it is like any level that is still among them.
class ScaleGuard final : public ChunkSink {
 public:
  ScaleGuard(const TableSettings& table, const Resources& resources)
      : table_(table), slots_(slots_for(resources.workers())) {}

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  // Adds the batch to the baseline, and returns the hold that it has earned, if any.
  [[nodiscard]] std::optional<Hold> enter(Transaction& transaction, const ledger::Batch& batch) const;

 private:
  struct Sighting {
    std::int64_t line;
    Value value;
    std::size_t bin;
  };
  struct Bin {
    std::int64_t count = 0;
    std::int64_t line = 0;  // of the first
    Value value;
  };
  [[nodiscard]] std::string describe(std::size_t index, const Magnitudes& now, const Magnitudes& usual) const;

  const TableSettings& table_;
  std::vector<std::vector<std::vector<Sighting>>> slots_;
  std::vector<std::vector<Bin>> columns_;
};

}  // namespace elek
