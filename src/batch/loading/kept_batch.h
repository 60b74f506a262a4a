#pragma once

#include "batch/table/kept_records.h"
#include "batch/writing/source.h"
#include "ledger/quarantine/envelopes.h"
#include "ledger/quarantine/quarantine.h"

namespace elek {

// The next slice of a batch's open entries, to be judged again. A row keeps its batch and line, and so its
// first arrival, and its batch's counts move with its fate. Entries that cannot be split into cells, and rows
// of totals, are passed over until someone edits them.
class KeptBatch final : public PendingBatch, private Reader {
 public:
  KeptBatch(Destination to, Feed& feed, const ledger::Batch& batch, ledger::EntryFilter filter);

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override;
  bool claim(LedgerPort& ledger) override;
  void advance(LedgerPort& ledger, const Merged& merged) override;
  [[nodiscard]] Micros arrival_of(std::int64_t line) const override;
  void done(const BatchOutcome* outcome) override;

  // Once it is done: whether another slice follows, which the next `read` takes.
  [[nodiscard]] bool has_more() const { return !slice_.is_last; }

 private:
  struct Slice {
    std::int64_t last_line = -1;
    bool is_last = false;
    std::vector<std::int64_t> lines;
    Counts fates;  // that those entries had
    Counts passed_over;
  };

  bool cut(Chunk& chunk) override;
  void scan(Chunk& /*chunk*/, std::size_t /*worker*/) override {}
  [[nodiscard]] Outline outline() const override { return {}; }
  void add(const ledger::Entry& kept, Chunk& chunk);

  Destination to_;
  const Input& input_ = to_.table.settings.input;
  Feed& feed_;
  ledger::EntryFilter filter_;
  std::map<std::int64_t, ledger::Envelope> envelopes_;
  std::optional<KeptRecords> records_;
  Slice slice_;
};

}  // namespace elek
