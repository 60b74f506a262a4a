#include "batch/extract/extract_batch.h"

#include <fmt/format.h>

#include <ranges>
#include "base/hash.h"
#include "batch/breaker/batch_breaker.h"
#include "batch/extract/judged_rows.h"
#include "ledger/past/message_times.h"
#include "ledger/positions/files.h"
#include "ledger/positions/keys.h"
#include "ledger/publishing/changes.h"
#include "read/extract/extract_reader.h"
#include "types/line.h"

namespace elek {

ExtractStart ExtractStart::read(LedgerPort& ledger, const ledger::Table& table) {
  ExtractStart start{ledger::read_position(ledger, table.source_id)};
  for (ledger::Batch& batch : ledger::stopped_batches(ledger, table.id, table.source_id))
    start.stopped = std::move(batch);
  return start;
}

bool ExtractStart::is_same(const ExtractStart& other) const {
  const auto id_of = [](const ledger::Batch& batch) { return batch.id; };
  return position.batches == other.position.batches &&
         stopped.transform(id_of) == other.stopped.transform(id_of);
}

std::unique_ptr<Reader> open_extract(const Extract& extract, const Destination& to) {
  return open_extract(extract, *to.table.input.flattener, to.table.input.sent.columns(),
                      to.session.resources);
}

ExtractBatch::ExtractBatch(Destination to, BatchKind kind, const std::string& name, ExtractStart start,
                           Extracted extracted)
    : to_(to), start_(std::move(start)), extracted_(std::move(extracted)) {
  if (extracted_.times.empty()) extracted_.times = {{0, now()}};
  entry = {.table_id = to.table.entry.id,
           .name = kind == BatchKind::file ? name : fmt::format("{}@{}", name, start_.position.batches + 1),
           .arrival = to.table.wall(extracted_.times.front().second),
           .covers_until = to.table.wall(extracted_.times.back().second),
           .digest = extracted_.digest.empty() ? fmt::format("{:016x}", extracted_.rows->size().sum +
                                                                            static_cast<std::uint64_t>(now()))
                                               : extracted_.digest,
           .kind = kind,
           .is_whole = kind == BatchKind::extract && extracted_.is_whole};
  entry.extras.has_times = to.table.entry.is_shared && extracted_.times.size() > 1;
  if (start_.stopped && start_.stopped->digest == entry.digest) entry.name = start_.stopped->name;
  repeats_rejects_ =
      extracted_.rereads && !ledger::batches_with_entries(*to.store.read(), entry.table_id).empty();
  breaker = std::make_unique<BatchBreaker>(to.table.settings, !extracted_.is_whole || repeats_rejects_,
                                           repeats_rejects_);
}

void ExtractBatch::note_quarantined(std::int64_t line, Fate /*fate*/) {
  if (extracted_.times.size() > 1) envelopes_.push_back({line, instant_of(line)});
}

bool ExtractBatch::deletes_later(std::string_view key) const {
  return std::ranges::binary_search(extracted_.deleted_later, hash_of(key));
}

bool ExtractBatch::deletes_absent_keys() const {
  return to_.table.settings.merge.replace == Replace::none &&
         (extracted_.sweeps || !extracted_.removals.empty());
}

void ExtractBatch::pick_deleted(LedgerPort& ledger, std::vector<std::string_view>& keys) const {
  std::erase_if(keys, [&](std::string_view key) {
    return !extracted_.sweeps && !std::ranges::binary_search(extracted_.removals, hash_of(key));
  });
  if (extracted_.version.empty()) return;
  std::vector<std::int64_t> hashes(keys.size());
  std::ranges::transform(keys, hashes.begin(), ledger::key_hash);
  ledger::KeyPositions versions = ledger::read_key_positions(ledger, entry.source_id, hashes);
  std::erase_if(keys,
                [&](std::string_view key) { return versions[ledger::key_hash(key)] == extracted_.version; });
}

Micros ExtractBatch::instant_of(std::int64_t line) const {
  const auto& times = extracted_.times;
  return std::prev(std::ranges::upper_bound(times.begin() + 1, times.end(), record_line(line), {},
                                            [](const auto& time) { return time.first; }))
      ->second;
}

std::optional<Judgement> ExtractBatch::read(const BatchJudge& judge, ChunkSink& sink) {
  if (is_given_up_) return std::nullopt;
  if (!extracted_.gap.empty())
    return Judgement{.hold = Hold{Cause::gap, extracted_.gap, entry.name}, .readable = false};
  if (!extracted_.version.empty() && !extracted_.sweeps && keys_of_version_.empty())
    judge_each(to_, *extracted_.rows, {}, [&](const JudgedRow& row) {
      if (!row.key.empty()) keys_of_version_.push_back(ledger::key_hash(row.key));
    });
  BatchMetrics::Earlier earlier{static_cast<double>(to_.table.settings.breaker.min_rows)};
  Judgement judgement =
      judge.judge_rows(*open_extract(*extracted_.rows, to_), entry.name, extracted_.rows->size().bytes, sink,
                       extracted_.is_whole ? nullptr : &earlier);
  if (!extracted_.rewind.empty()) judgement.outline.surprises.push_back({Sign::rewind, extracted_.rewind});
  return judgement;
}

bool ExtractBatch::claim(LedgerPort& ledger) {
  envelopes_.clear();
  const ExtractStart found = ExtractStart::read(ledger, to_.table.entry);
  is_given_up_ = !found.is_same(start_);
  if (is_given_up_) return false;
  if (entry.kind == BatchKind::file) {
    entry.file_id = ledger::file_position(ledger, entry.source_id, entry.name).id;
    if (entry.file_id == 0) entry.file_id = ledger::add_file(ledger, entry.source_id, entry.name);
  }
  ledger::open_batch(ledger, found.stopped ? found.stopped->id : 0,
                     found.stopped ? found.stopped->digest : "", to_.run_id, entry);
  if (!entry.extras.has_times) return true;
  ledger::MessageTimes times;
  for (const auto& [line, time] : extracted_.times) times.add(line, to_.table.wall(time));
  times.write(ledger, entry.id);
  return true;
}

bool ExtractBatch::stop(LedgerPort& ledger) {
  // It takes a stopped batch's place only by passing.
  is_given_up_ = start_.stopped && start_.stopped->id != entry.id;
  if (!is_given_up_) keep_extract(ledger, to_.table, entry.id, extracted_, to_.session);
  return !is_given_up_;
}

void ExtractBatch::advance(LedgerPort& ledger, const Merged& /*merged*/) {
  ledger::add_envelopes(ledger, entry, envelopes_);
  for (const auto some : std::views::chunk(keys_of_version_, 10'000)) {
    ledger::KeyPositions versions;
    for (const std::int64_t key : some) versions[key] = extracted_.version;
    ledger::write_key_positions(ledger, entry.source_id, versions);
  }
  if (entry.halted_at) return keep_extract(ledger, to_.table, entry.id, extracted_, to_.session);
  ledger::move_position(ledger, entry.source_id, extracted_.next);
  if (entry.kind == BatchKind::file) ledger::settle_file(ledger, entry, entry.digest);
}

}  // namespace elek
