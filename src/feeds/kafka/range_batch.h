#pragma once

#include "feeds/kafka/debezium/changes.h"
#include "feeds/kafka/key_evidence.h"
#include "feeds/kafka/sliding_breaker.h"
#include "feeds/kafka/topic_positions.h"
#include "ledger/quarantine/envelopes.h"

namespace elek {

// A batch of offsets, whatever they hold. It commits only if each partition still stands at its first one,
// and the table's stopped batch is still the one that `positions` knows.
class RangeBatch : public PendingBatch {
 public:
  bool claim(LedgerPort& ledger) override;
  void done(const BatchOutcome* outcome) override;

 protected:
  // `epoch` is 0 for any.
  RangeBatch(Destination to, TopicPositions& positions, std::vector<ledger::Range> ranges,
             std::int64_t epoch);

  Destination to;
  TopicPositions& positions;
  std::optional<ledger::Batch> stopped = positions.stopped;
  bool is_overtaken = false;  // by another worker

 private:
  std::vector<ledger::Range> ranges_;
  std::int64_t epoch_;
};

// It has no rows, and holds the table.
class GapBatch final : public RangeBatch {
 public:
  GapBatch(Destination to, TopicPositions& positions, Gap gap)
      : RangeBatch(to, positions, std::move(gap.ranges), 0), message_(std::move(gap.message)) {}

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override;
  void advance(LedgerPort& /*ledger*/, const Merged& /*merged*/) override {}

 private:
  std::string message_;
};

class MessageBatch final : public RangeBatch {
 public:
  // The messages must start at the partition's position, and outlive it.
  MessageBatch(Destination to, TopicPositions& positions, ledger::Partition from, const Messages& messages,
               MessageDecoder& decoder);

  void prepare() override;
  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override;
  bool claim(LedgerPort& ledger) override;
  void keep_envelopes(LedgerPort& ledger) override;
  void consult(Profile& profile) override;
  void advance(LedgerPort& ledger, const Merged& merged) override;
  [[nodiscard]] bool may_precede_deletions() const override { return may_precede_deletions_; }
  [[nodiscard]] Micros arrival_of(std::int64_t line) const override;
  [[nodiscard]] bool deletes_absent_keys() const override { return changes_ && changes_->truncates(); }
  void pick_deleted(LedgerPort& ledger, std::vector<std::string_view>& keys) const override {
    changes_->pick_truncated(ledger, keys);
  }
  [[nodiscard]] bool has_changes() const override { return changes_.has_value(); }
  void note_quarantined(std::int64_t line, Fate fate) override;
  void done(const BatchOutcome* outcome) override;

 private:
  TopicKeys weigh_keys();

  ledger::Partition moved_;
  const Messages& messages_;
  MessageDecoder& decoder_;
  SlidingBreaker* sliding_;
  std::vector<ledger::Envelope> kept_;
  std::optional<debezium::Changes> changes_;
  KeyEvidence keys_;
  bool may_precede_deletions_ = false;
};

}  // namespace elek
