// Checks one batch whose rows lie on many machines, around a shuffle that someone else does:
//
// 1. `judge` turns any part of the rows into notes, each with a key.
// 2. The notes are dealt out by key, and sorted by key, kind and arrival.
// 3. `settle` walks each pile in pieces, and gives the rows their fates.
// 4. `conclude` judges the whole from its counts.
#pragma once

#include "batch/judging/batch_metrics.h"
#include "merge/fold.h"
#include "read/arrow_module.h"
#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

class Shards {
 public:
  // `table` is an entry of a pipeline's `tables`.
  Shards(const Contract& contract, const Setting& table, Doubts doubts);
  Shards(const Shards&) = delete;
  Shards& operator=(const Shards&) = delete;

  // The notes' columns are kind, key, row, count, reasons and `index`, the place of their row in `rows`.
  // Keys and rows are bytes, whatever their type says. Rows that are `stored` need only a key.
  Data judge(const Data& rows, bool stored);

  // It gives the contract's columns, and _elek_fate, _elek_count, _elek_repaired, _elek_accepted,
  // _elek_reasons and _elek_raw. A fate that starts with # is a count for `conclude`.
  Data settle(const Data& notes, bool is_last);

  struct Totals {
    std::map<std::string, std::int64_t> counts;  // by fate, and "repaired"
    ReasonTally reasons;

    [[nodiscard]] std::int64_t of(std::string_view label) const;
  };
  // With any, all must be judged again.
  static Doubts doubts_in(const Totals& totals);
  void conclude(const Data& sample, const Totals& totals, Session& session) const;

 private:
  // The row with the present key that the table would have.
  struct Holder {
    Buffer row;
    std::size_t key_size;
    std::optional<Fate> fate;  // nothing if it is stored already
    bool repaired;
    bool changed = false;  // the table does not have its content yet
  };

  void settle_row(Writer& out, Holder incoming);
  void emit(Writer& out, const Holder& row, bool accepted, const std::vector<Reason>& reasons = {}) const;
  void emit_count(Writer& out, std::string_view fate, std::int64_t count, Value reasons = {},
                  Value raw = {}) const;
  [[nodiscard]] Outline outline_of(const Data& sample, const Totals& totals) const;
  void release_holder(Writer& out);

  std::vector<std::string> warnings_;
  TableSettings table_;

  Resources resources_{.threads = 1};
  const Flattener& flattener_ = *table_.input.flattener;
  RowLayout layout_ = table_.input.layout();
  RowJudge row_judge_;
  BatchMetrics metrics_{table_.input.sent, row_judge_, resources_};
  Write write_;
  Origin origin_;
  Fold fold_{layout_, {}, write_.policy, [this](std::int64_t) -> const Origin& { return origin_; }};
  std::optional<Holder> holder_;
  std::string last_candidate_;
  std::int64_t candidate_count_ = 0;
};

}  // namespace elek
