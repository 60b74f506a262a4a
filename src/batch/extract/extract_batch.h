#pragma once

#include "batch/extract/kept_extract.h"
#include "batch/writing/source.h"
#include "ledger/quarantine/envelopes.h"

namespace elek {

// What the ledger had of a table before its source was read.
struct ExtractStart {
  ledger::SourcePosition position;
  std::optional<ledger::Batch> stopped;

  static ExtractStart read(LedgerPort& ledger, const ledger::Table& table);
  // Whether no batch has been settled or stopped between the two.
  [[nodiscard]] bool is_same(const ExtractStart& other) const;
};

// It commits only if the table still stands at its start. Under the kind `file`, extracts are versions of one
// name.
class ExtractBatch final : public PendingBatch {
 public:
  ExtractBatch(Destination to, BatchKind kind, const std::string& name, ExtractStart start,
               Extracted extracted);

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override;
  bool claim(LedgerPort& ledger) override;
  void advance(LedgerPort& ledger, const Merged& merged) override;
  bool stop(LedgerPort& ledger) override;
  [[nodiscard]] Micros arrival_of(std::int64_t line) const override {
    return to_.table.wall(instant_of(line));
  }
  [[nodiscard]] bool deletes_absent_keys() const override;
  void pick_deleted(LedgerPort& ledger, std::vector<std::string_view>& keys) const override;
  [[nodiscard]] bool repeats_rejects() const override { return repeats_rejects_; }
  [[nodiscard]] bool has_changes() const override { return extracted_.has_changes; }
  [[nodiscard]] bool deletes_later(std::string_view key) const override;
  void note_quarantined(std::int64_t line, Fate fate) override;

 private:
  [[nodiscard]] Micros instant_of(std::int64_t line) const;

  Destination to_;
  ExtractStart start_;
  Extracted extracted_;
  std::vector<ledger::Envelope> envelopes_;
  std::vector<std::int64_t> keys_of_version_;
  bool repeats_rejects_ = false;
  bool is_given_up_ = false;
};

std::unique_ptr<Reader> open_extract(const Extract& extract, const Destination& to);

}  // namespace elek
