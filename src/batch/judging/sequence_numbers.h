#pragma once

#include "base/parallel.h"
#include "batch/judging/batch_judge.h"
#include "ledger/sequences.h"
#include "spec/pipeline.h"

namespace elek {

// Collects which numbers each sender has used. A rejected row's number counts: it has come.
class SequenceNumbers final : public ChunkSink {
 public:
  SequenceNumbers(const TableSettings& table, const Resources& resources)
      : table_(table), slots_(slots_for(resources.workers())) {}

  void begin() override { senders_.clear(); }
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;

  [[nodiscard]] ledger::NumberRuns runs(const std::function<Micros(std::int64_t line)>& arrival_of) const;

 private:
  struct Observation {
    std::string sender;
    std::int64_t number;
    std::int64_t line;
  };
  struct Run {
    std::int64_t last;
    std::int64_t line;  // of its first number
  };

  const TableSettings& table_;
  std::vector<std::vector<Observation>> slots_;
  std::map<std::string, std::map<std::int64_t, Run>> senders_;  // each run by its first number
};

// Counts as lost the numbers that were due by this time on the table's clock, and reports them.
// Returns whether there are any.
bool report_overdue(Store& store, const TableSettings& table, std::int64_t table_id, Micros moment,
                    Report& report, TableReport& result);

}  // namespace elek
