#include "batch/loading/kept_batch.h"
#include <ranges>
#include "batch/privacy/quarantine_eraser.h"

namespace elek {

KeptBatch::KeptBatch(Destination to, Feed& feed, const ledger::Batch& batch, ledger::EntryFilter filter)
    : to_(to), feed_(feed), filter_(std::move(filter)) {
  entry = batch;
  filter_.limit = std::max<std::size_t>(Chunk::cells_max / input_.labels.size() / 4, 1);
}

Micros KeptBatch::arrival_of(std::int64_t line) const {
  const auto found = envelopes_.find(line);
  return found != envelopes_.end() ? to_.table.wall(found->second.sent_at) : entry.arrival;
}

std::optional<Judgement> KeptBatch::read(const BatchJudge& judge, ChunkSink& sink) {
  {
    const auto transaction = to_.store.read();
    entry = ledger::read_batch(*transaction, entry.id);
    envelopes_ = ledger::read_envelopes(*transaction, entry);
  }
  records_.emplace(input_, entry);
  slice_ = {.last_line = filter_.after_line};
  return judge.judge_again(*this, {entry.name, entry.file_date}, entry.doubts, sink);
}

void KeptBatch::add(const ledger::Entry& kept, Chunk& chunk) {
  slice_.last_line = kept.line;
  const RecordKind kind = kept.kind;
  const bool is_totals = kind == RecordKind::totals && kept.fixed.empty() && !input_.spelling.load_totals;
  auto cells = is_totals ? std::nullopt : records_->cells_of(kept);
  const std::string raw = cells ? "" : records_->raw_of(kept);
  if (!cells && !is_totals)
    if (const auto json = feed_.decode(raw)) cells = records_->decoder().decode(*json);
  Counts& counts = cells ? slice_.fates : slice_.passed_over;
  ++counts.received;
  ++counts[kept.fate];
  if (!cells) return;
  slice_.lines.push_back(kept.line);
  if (kept.fate == Fate::conflict) chunk.passed_before.push_back(static_cast<std::uint32_t>(chunk.rows()));
  if (kind == RecordKind::tombstone) chunk.tombstones.push_back(static_cast<std::uint32_t>(chunk.rows()));
  append_row(chunk, kept.line, *cells);
}

bool KeptBatch::cut(Chunk& chunk) {
  constexpr std::size_t slice_rows = 200'000;
  chunk.reset(input_.labels.size());
  for (Cells& column : chunk.columns) column.values.clear();
  ledger::EntryFilter page = filter_;
  while (chunk.rows() == 0 && !slice_.is_last && slice_.lines.size() < slice_rows) {
    std::size_t bytes = 0;
    bool is_full = false;
    slice_.is_last = true;
    page.after_line = slice_.last_line;
    ledger::select_entries(*to_.store.read(), entry.id, page, [&](const ledger::Entry& kept) {
      slice_.is_last = false;
      const bool is_stored = kept.kind == RecordKind::stored;
      if (chunk.rows() == 0) chunk.has_stored_rows = is_stored;
      is_full = is_full || bytes >= mebibyte || is_stored != chunk.has_stored_rows;
      bytes += kept.raw.size() + kept.fixed.size();
      if (!is_full) add(kept, chunk);
    });
  }
  return chunk.rows() != 0;
}

bool KeptBatch::claim(LedgerPort& ledger) {
  if (ledger::read_batch(ledger, entry.id).revision != entry.revision) return false;
  ledger::close_as_replayed(ledger, entry.id, slice_.lines);
  return true;
}

void KeptBatch::advance(LedgerPort& ledger, const Merged& merged) {
  Counts counts = entry.counts;
  counts += merged.counts;
  counts.received -= slice_.fates.received;
  std::ranges::transform(counts.fates, slice_.fates.fates, counts.fates.begin(), std::minus());
  if (counts[Fate::unverified] == 0) entry.failures = 0;
  if (slice_.is_last && merged.counts[Fate::unverified] != 0) ++entry.failures;
  ledger::write_counts(ledger, entry, counts);
  if (slice_.is_last) ledger::write_reasons(ledger, entry.id, ledger::recount_reasons(ledger, entry));
  // An edit may have shown a row to be a forgotten person's.
  if (slice_.is_last && filter_.fixed_in != 0 && !to_.table.forgotten.empty())
    erase_entries(ledger, to_.table, ledger::read_batch(ledger, entry.id), to_.table.forgotten,
                  Screening::Depth::load);
}

void KeptBatch::done(const BatchOutcome* outcome) {
  to_.result.counts += outcome->counts;
  to_.result.counts += slice_.passed_over;
  to_.result.reasons.add(outcome->reasons);
  to_.result.repairs += outcome->repairs;
  filter_.after_line = slice_.last_line;
}

}  // namespace elek
