#include "batch/judging/batch_metrics.h"

#include <algorithm>
#include <atomic>

#include "base/parallel.h"

namespace elek {

BatchMetrics::BatchMetrics(const TableContract& contract, const RowJudge& judge, const Resources& resources)
    : contract_(contract),
      row_judge_(judge),
      workers_(resources.workers()),
      tolerated_(judge.tolerances().size()),
      entries_(slots_for(workers_)) {
  for (const RepeatCheck& check : contract.repeat_checks)
    repeat_keys_.emplace_back(contract.columns(), check.columns, std::span<const std::size_t>());
  if (!repeat_keys_.empty()) repeats_.emplace(resources.sixteenths(1));
}

void BatchMetrics::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot) {
  entries_[slot].clear();
  Buffer packed;
  for (std::size_t check = 0; check < repeat_keys_.size(); ++check) {
    const auto key = repeat_keys_[check].key();
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      const auto is_null = [&](const RowLayout::Slot& column) {
        return chunk.columns[column.source].values[row].is_null();
      };
      if (verdict.malformed(row) || std::ranges::any_of(key, is_null)) continue;
      char* start = packed.room(sizeof check + chunk.packed_size_max(row, key));
      entries_[slot].push_back(
          RepeatFinder::Entry::of({start, chunk.pack(store(start, check), row, key)}, {}, check));
    }
  }
}

void BatchMetrics::consume(const Verdict& verdict, std::size_t slot) {
  std::ranges::transform(tolerated_, verdict.tolerated, tolerated_.begin(), std::plus());
  if (repeats_) repeats_->add(entries_[slot]);
}

std::vector<std::int64_t> BatchMetrics::counts() {
  std::vector<std::atomic<std::int64_t>> repeated(repeat_keys_.size());
  if (repeats_)
    repeats_->find(workers_, {}, [&](std::size_t, const RepeatFinder::Repeat& repeat) {
      if (repeat.first_repeat) ++repeated[repeat.entry.label];
    });
  std::vector<std::int64_t> all = tolerated_;
  all.insert(all.end(), repeated.begin(), repeated.end());
  return all;
}

std::vector<CheckResult> BatchMetrics::results(std::span<const std::int64_t> counts, const std::string& table,
                                               const std::string& batch, std::int64_t rows,
                                               Earlier* earlier) const {
  std::vector<CheckResult> results;
  if (rows == 0) return results;
  Earlier none;
  Earlier& recent = earlier != nullptr ? *earlier : none;
  const double room = std::max<double>(static_cast<double>(recent_messages - rows), 0);
  const double weight = recent.rows > room ? room / recent.rows : 1;
  recent.rows = (weight * recent.rows) + static_cast<double>(rows);
  const auto add = [&](const Expectation& expected, std::int64_t count) {
    auto value = static_cast<double>(count);
    if (expected.threshold.in_percent()) {
      if (earlier != nullptr)
        value = recent.counts[expected.name] = (weight * recent.counts[expected.name]) + value;
      value = 100 * value / recent.rows;
      if (recent.rows < recent.rows_min) return;
    }
    const bool passed = expected.threshold.holds(value);
    results.push_back({expected.name, table, outcome_of(passed, expected.severity), value,
                       passed ? "" : "it " + expected.threshold.describe(value), batch});
  };
  auto count = counts.begin();
  for (const Expectation* tolerance : row_judge_.tolerances()) add(*tolerance, *count++);
  for (const RepeatCheck& check : contract_.repeat_checks) add(check.expectation, *count++);
  return results;
}

}  // namespace elek
