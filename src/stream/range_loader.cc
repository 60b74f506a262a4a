#include "stream/range_loader.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/unicode.h"
#include "ledger/envelopes.h"
#include "stream/message_reader.h"
#include "stream/stream_breaker.h"

namespace elek {
namespace {

ledger::Envelope envelope_of(const Message& message) {
  const auto copy = [](std::string_view bytes) { return std::string(bytes); };
  ledger::Envelope envelope{message.offset, message.timestamp, message.key.transform(copy), "["};
  std::string& json = envelope.headers;
  for (const auto& [name, value] : message.headers) {
    append_json_string(json += json == "[" ? R"({"key":)" : R"(,{"key":)", printable(name));
    json += value ? R"(,"value":)" : R"(,"value":null)";
    if (value) append_json_string(json, printable(*value));
    json += '}';
  }
  json += ']';
  if (message.value && (MessageDecoder::is_framed(message, MessageDecoder::Part::value) ||
                        message.value->size() > record_bytes_max))
    envelope.payload = *message.value;
  return envelope;
}

// A batch of offsets, whatever they hold.
class OffsetWriter : public BatchWriter {
 public:
  OffsetWriter(Destination to, std::vector<ledger::Range> ranges, std::int64_t epoch, JudgedBatch* judged,
               RangeLoader::Retry retry)
      : BatchWriter(to, {.table_id = to.table.entry.id, .file_date = ledger::Batch::date_of_epoch(epoch)},
                    judged, retry.release),
        stopped(retry.stopped),
        ranges_(std::move(ranges)),
        epoch_(epoch) {
    batch.name = ranges_[0].batch_name();
    for (const ledger::Range& range : ranges_)
      batch.digest += fmt::format("{} {} {} {};", range.topic_id, range.partition, range.first, range.next);
    batch.digest = fmt::format("{:016x}", hash_of(batch.digest));
    batch.arrival = batch.covers_until = to.table.wall(now());
  }

 protected:
  void settle(Transaction& transaction, const Counts& counts, const Merged& merged,
              BatchOutcome& /*outcome*/) override {
    ledger::commit_batch(transaction, batch, counts, merged.reasons, "");
  }

  const ledger::Batch* stopped;

 private:
  // The compare of compare-and-set: the table's lock is held from here to the commit.
  bool open(Transaction& transaction) override {
    for (const ledger::Range& range : ranges_) {
      const ledger::Partitions found =
          ledger::read_partitions(transaction, batch.table_id, range.topic, range.partition);
      if (found.empty() || found.begin()->second.next != range.first ||
          (epoch_ != 0 && found.begin()->second.epoch != epoch_))
        return false;
    }
    const std::vector<ledger::Batch> waiting = ledger::stopped_batches(transaction, batch.table_id);
    const std::int64_t stopped_id = stopped != nullptr ? stopped->id : 0;
    if ((waiting.empty() ? 0 : waiting[0].id) != stopped_id) return false;
    ledger::open_batch(transaction,
                       {.stopped_id = stopped_id, .stopped_digest = stopped_id != 0 ? stopped->digest : ""},
                       to.run_id, batch);
    if (batch.id != stopped_id)
      for (const ledger::Range& range : ranges_) ledger::add_range(transaction, batch.id, range);
    return true;
  }

  std::vector<ledger::Range> ranges_;
  std::int64_t epoch_;
};

class MessageWriter final : public OffsetWriter {
 public:
  MessageWriter(Destination to, ledger::Partition from, const Messages& messages, JudgedBatch& judged,
                StreamBreaker& breaker, RangeLoader::Retry retry, bool set_aside)
      : OffsetWriter(to, {{from.topic, from.number, from.topic_id, messages.first, messages.next}},
                     from.epoch, &judged, retry),
        moved(std::move(from)),
        messages_(messages),
        breaker_(breaker) {
    batch.set_aside = set_aside;
    moved.next = messages.next;
    moved.active_at = now();
    if (messages.all().empty()) return;
    const Micros latest =
        std::min(std::ranges::max(messages.all(), {}, &Message::timestamp).timestamp, now());
    moved.arrived = std::max(moved.arrived.value_or(latest), latest);
    batch.arrival = to.table.wall(messages.all().front().timestamp);
    batch.covers_until = to.table.wall(latest);
  }

  ledger::Partition moved;

 private:
  void watch(MergeScope& scope) override {
    rejected_.clear();
    kept_.clear();
    scope.arrival_of = [this](std::int64_t offset) { return to.table.wall(messages_.at(offset).timestamp); };
    scope.on_kept = [this](std::int64_t offset, Fate fate) {
      kept_.push_back(envelope_of(messages_.at(offset)));
      if (fate != Fate::unverified) rejected_.push_back(offset);
    };
  }

  std::optional<Hold> hold_after_merge(const Merged& merged) override {
    std::optional<Hold> hold = breaker_.pass(messages_, rejected_);
    if (hold) {
      hold->batch = batch.name;
      hold->evidence = merged.reasons;
    }
    return hold;
  }

  void written(Transaction& transaction) override { ledger::add_envelopes(transaction, batch.id, kept_); }

  void settle(Transaction& transaction, const Counts& counts, const Merged& merged,
              BatchOutcome& outcome) override {
    OffsetWriter::settle(transaction, counts, merged, outcome);
    if (merged.outranked != 0)
      to.session.report.warn(
          fmt::format("{}: a change or tombstone in partition {} is stale, as a higher partition has its key "
                      "too; keep each key "
                      "in one partition",
                      to.table.settings.subject.name, moved.number));
    // What led to a hold has been dealt with, and must not hold the next batch too.
    moved.recent = stopped != nullptr ? "" : breaker_.remembered();
    ledger::move_partition(transaction, batch.table_id, moved);
  }

  const Messages& messages_;
  StreamBreaker& breaker_;
  std::vector<std::int64_t> rejected_;
  std::vector<ledger::Envelope> kept_;
};

// Offsets that only transactions or compaction have used make no batch.
std::optional<BatchOutcome> pass_over(Destination to, ledger::Partition& partition, std::int64_t next) {
  const auto transaction = to.store.write_table(to.table.settings.subject.target);
  ledger::Partitions found =
      ledger::read_partitions(*transaction, to.table.entry.id, partition.topic, partition.number);
  if (!found[partition.number].stands_at(partition) ||
      !ledger::stopped_batches(*transaction, to.table.entry.id).empty())
    return std::nullopt;
  found[partition.number].next = next;
  ledger::move_partition(*transaction, to.table.entry.id, found[partition.number]);
  transaction->commit();
  partition.next = next;
  return BatchOutcome{BatchOutcome::Kind::empty};
}

}  // namespace

RangeLoader::RangeLoader(Destination to)
    : to_(to),
      sifter_(to.table.settings.input, to.table.settings.subject.name, to.session),
      decoder_(to.table.settings.topic->registry, to.table.settings.input.read, sifter_.names()) {}

std::optional<BatchOutcome> RangeLoader::load(ledger::Partition& partition, const Messages& messages,
                                              const Screen& screen, Retry retry) {
  if (messages.first != partition.next) return std::nullopt;
  if (messages.all().empty() && retry.stopped == nullptr) return pass_over(to_, partition, messages.next);

  const TableSettings& settings = to_.table.settings;
  const Resources& resources = to_.session.resources;
  JudgedBatch judged(to_.table, to_.table.plan_intake(to_.store, 0), resources);
  StreamBreaker breaker(settings, partition.recent, resources);
  MessageReader reader(messages.all(), decoder_, settings.input, sifter_.names(), resources);
  ChunkSinks sinks({&judged.intake, &breaker});
  judged.sifted = sifter_.sift_messages(
      reader, ledger::Range{partition.topic, partition.number, "", messages.first}.batch_name(), sinks,
      retry.release != nullptr ? retry.release->screen(screen) : screen, breaker.metrics);

  const bool set_aside =
      retry.release != nullptr &&
      retry.release->sets_aside(ledger::read_hold(*to_.store.read(), retry.stopped->id).cause);
  MessageWriter writer(to_, partition, messages, judged, breaker, retry, set_aside);
  std::optional<BatchOutcome> outcome = writer.write();
  if (outcome && !outcome->hold) partition = std::move(writer.moved);
  return outcome;
}

std::optional<BatchOutcome> RangeLoader::hold(const Gap& gap, const ledger::Batch* stopped) {
  return OffsetWriter(to_, gap.ranges, 0, nullptr, {stopped})
      .hold({Cause::gap, gap.message, gap.ranges[0].batch_name()});
}

void release_gap(Destination to, const ledger::Batch& gap, const Release& release) {
  const auto transaction = to.store.write_table(to.table.settings.subject.target);
  if (!std::ranges::contains(ledger::stopped_batches(*transaction, gap.table_id), gap.id, &ledger::Batch::id))
    throw Error(ErrorKind::usage, "it is no longer stopped", {gap.name}, "see elek status");
  ledger::skip_ranges(*transaction, gap);
  ledger::discard_batch(*transaction, gap);
  ledger::record_decision(*transaction, gap.id, "release", 0, release.why);
  transaction->commit();
}

}  // namespace elek
