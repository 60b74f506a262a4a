#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "batch/judging/batch_judge.h"
#include "spec/pipeline.h"
#include "types/magnitudes.h"

namespace elek {

// What a batch's rows show of their columns, for the profile. Past its first lines, a file is only sampled.
class Observations final : public ChunkSink {
 public:
  struct Example {
    std::int64_t line;
    Value value;
  };
  struct Column {
    bool has_a_value = false;
    double filled = 0;                  // of `sampled`
    std::int64_t rows_since = 0;        // its last value
    std::vector<Magnitudes> stretches;  // one, but a topic's values are judged a few at a time
    std::map<int, Example> examples;    // the first of each bin
  };

  Observations(const TableSettings& table, BatchKind kind, const Resources& resources);

  void begin() override;
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;
  // For a batch that will wait beside many others.
  void shrink() { slots_.clear(); }

  std::int64_t rows = 0;  // that have cells
  double sampled = 0;
  std::vector<Column> columns;  // the table's

 private:
  struct Size {
    int bin;
    std::uint32_t row;  // of `Slot::lines`
    Value value;
  };
  struct Seen {
    bool has_a_value = false;
    double filled = 0;
    std::int64_t rows_since = 0;
    std::vector<Size> sizes;
  };
  struct Slot {
    std::int64_t rows = 0;
    std::vector<std::uint32_t> sampled;
    std::vector<std::int64_t> lines;
    std::vector<Seen> columns;
  };
  [[nodiscard]] double weight_of(std::int64_t line) const;
  void look_at(std::size_t column, std::span<const Value> values, const Verdict& verdict, Slot& slot) const;

  const TableSettings& table_;
  bool is_a_stream_;
  std::size_t slot_count_;
  std::vector<bool> has_a_scale_;
  std::vector<Slot> slots_;
  std::vector<int> in_stretch_;  // values, for each column
};

}  // namespace elek
