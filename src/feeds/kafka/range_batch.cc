#include "feeds/kafka/range_batch.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/unicode.h"
#include "feeds/kafka/message_reader.h"
#include "judge/forgotten/screening.h"
#include "ledger/past/message_times.h"
#include "types/line.h"

namespace elek {
namespace {

ledger::Envelope envelope_of(const Message& message, std::int64_t line, const Protection& protection) {
  using Json = nlohmann::json;
  Json headers = Json::array();
  for (const auto& [name, value] : message.headers)
    headers.push_back({{"key", printable(name)}, {"value", value ? Json(printable(*value)) : Json()}});
  const auto sealed = [&](std::string_view bytes) { return protection.seal(bytes); };
  // Headers are kept as text, which cannot be sealed.
  ledger::Envelope envelope{line, message.timestamp, message.key.transform(sealed),
                            protection ? "" : headers.dump()};
  if (message.value && (MessageDecoder::is_framed(message, MessageDecoder::Part::value) ||
                        message.value->size() > record_bytes_max))
    envelope.payload = sealed(*message.value);
  return envelope;
}

}  // namespace

RangeBatch::RangeBatch(Destination to, TopicPositions& positions, std::vector<ledger::Range> ranges,
                       std::int64_t epoch)
    : to(to), positions(positions), ranges_(std::move(ranges)), epoch_(epoch) {
  entry = {.table_id = to.table.entry.id,
           .name = ranges_[0].batch_name(),
           .kind = BatchKind::range,
           .epoch = epoch};
  for (const ledger::Range& range : ranges_)
    entry.digest += fmt::format("{} {} {} {};", range.topic_id, range.partition, range.first, range.next);
  entry.digest = fmt::format("{:016x}", hash_of(entry.digest));
  entry.arrival = entry.covers_until = to.table.wall(now());
}

bool RangeBatch::claim(LedgerPort& ledger) {
  const auto has_moved = [&](const ledger::Range& range) {
    const ledger::Partitions found =
        ledger::read_partitions(ledger, entry.source_id, range.topic, range.partition);
    return found.empty() || found.begin()->second.next != range.first ||
           (epoch_ != 0 && found.begin()->second.epoch != epoch_);
  };
  const std::vector<ledger::Batch> waiting = ledger::stopped_batches(ledger, entry.table_id, entry.source_id);
  const std::int64_t stopped_id = stopped ? stopped->id : 0;
  is_overtaken =
      std::ranges::any_of(ranges_, has_moved) || (waiting.empty() ? 0 : waiting[0].id) != stopped_id;
  if (is_overtaken) return false;
  ledger::open_batch(ledger, stopped_id, stopped ? stopped->digest : "", to.run_id, entry);
  if (entry.id != stopped_id)
    for (const ledger::Range& range : ranges_) ledger::add_range(ledger, entry.id, range);
  return true;
}

void RangeBatch::done(const BatchOutcome* /*outcome*/) { positions.refresh(); }

std::optional<Judgement> GapBatch::read(const BatchJudge& /*judge*/, ChunkSink& /*sink*/) {
  if (is_overtaken) return std::nullopt;
  return Judgement{.hold = Hold{Cause::gap, message_, entry.name}, .readable = false};
}

MessageBatch::MessageBatch(Destination to, TopicPositions& positions, ledger::Partition from,
                           const Messages& messages, MessageDecoder& decoder)
    : RangeBatch(to, positions, {{from.topic, from.number, from.topic_id, messages.first, messages.next}},
                 from.epoch),
      moved_(std::move(from)),
      messages_(messages),
      decoder_(decoder) {
  auto sliding = std::make_unique<SlidingBreaker>(to.table.settings, messages, moved_.recent);
  sliding_ = sliding.get();
  breaker = std::move(sliding);
  entry.in_loading_order = decoder.has_change_events();
  entry.extras.has_times =
      to.table.entry.is_shared ||
      (!entry.in_loading_order && to.table.settings.merge.on_change == OnChange::update &&
       positions.partitions.size() > 1);
  moved_.next = messages.next;
  moved_.active_at = now();
  if (messages.all().empty()) return;
  const Message& last = messages.all().back();
  moved_.last = last.leader_epoch >= 0
                    ? std::optional(ledger::Partition::Mark{last.offset, last.leader_epoch})
                    : std::nullopt;
  const Micros latest = std::min(std::ranges::max(messages.all(), {}, &Message::timestamp).timestamp, now());
  moved_.arrived = std::max(moved_.arrived.value_or(latest), latest);
  entry.arrival = to.table.wall(messages.all().front().timestamp);
  entry.covers_until = to.table.wall(latest);
}

void MessageBatch::prepare() {
  if (is_overtaken || !decoder_.has_change_events()) return;
  changes_.emplace(to, messages_.all(), decoder_, moved_.topic_id);
}

// The deletions of a truncation stand in line 0.
Micros MessageBatch::arrival_of(std::int64_t line) const {
  return to.table.wall(messages_.at(std::max(line, messages_.all().front().offset)).timestamp);
}

void MessageBatch::note_quarantined(std::int64_t line, Fate fate) {
  const Message& message = messages_.at(line);
  ledger::Envelope& envelope = kept_.emplace_back(envelope_of(message, line, to.table.input.protection));
  // The row may have been blanked, or be someone else's.
  const ForgottenValues& forgotten = to.table.forgotten;
  if (forgotten.may_blank()) envelope.payload.reset();
  if (has_forgotten_value(forgotten, std::string(message.key.value_or("")) + ' ' + envelope.headers))
    envelope = {line, message.timestamp};
  if (fate != Fate::unverified) sliding_->rejected_offsets.push_back(record_line(line));
}

TopicKeys MessageBatch::weigh_keys() {
  if (!to.table.input.spelling.tombstones_delete) return TopicKeys::the_tables;
  keys_ = KeyEvidence::in(messages_.all(), decoder_, to);
  if (std::ranges::all_of(messages_.all(), [](const Message& message) { return message.value.has_value(); }))
    return TopicKeys::the_tables;
  Profile::Topic topic = Profile::read(*to.store.read(), to.table).topic;
  keys_.add_to(topic);
  return KeyEvidence::verdict(topic);
}

std::optional<Judgement> MessageBatch::read(const BatchJudge& judge, ChunkSink& sink) {
  if (is_overtaken) return std::nullopt;
  if (changes_)
    return judge.judge_messages(*open_extract(changes_->rows(), to), entry.name, sink, sliding_->metrics);
  MessageReader reader(messages_.all(), decoder_, to.table.settings.input, judge.names(),
                       to.session.resources, weigh_keys());
  return judge.judge_messages(reader, entry.name, sink, sliding_->metrics);
}

bool MessageBatch::claim(LedgerPort& ledger) {
  kept_.clear();
  sliding_->rejected_offsets.clear();
  if (!RangeBatch::claim(ledger)) return false;
  if (!entry.extras.has_times) return true;
  // A clock that is wrong must not keep a key for ever.
  const Micros present = now();
  ledger::MessageTimes times;
  for (const Message& message : messages_.all())
    times.add(message.offset, to.table.wall(std::min(message.timestamp, present)));
  times.write(ledger, entry.id);
  return true;
}

void MessageBatch::consult(Profile& profile) {
  keys_.add_to(profile.topic);
  if (!entry.extras.has_times) return;
  std::map<std::int32_t, Micros>& tombstones = profile.topic.last_tombstones;
  Micros earliest = latest_moment;
  for (const Message& message : messages_.all()) {
    earliest = std::min(earliest, message.timestamp);
    if (!message.value) tombstones[moved_.number] = std::max(tombstones[moved_.number], message.timestamp);
  }
  may_precede_deletions_ = std::ranges::any_of(
      tombstones, [&](const auto& last) { return last.first != moved_.number && last.second >= earliest; });
}

void MessageBatch::keep_envelopes(LedgerPort& ledger) { ledger::add_envelopes(ledger, entry, kept_); }

void MessageBatch::advance(LedgerPort& ledger, const Merged& /*merged*/) {
  keep_envelopes(ledger);
  if (entry.halted_at) return;
  if (changes_) changes_->record(ledger);
  if (changes_ && changes_->stale() != 0)
    to.session.report.warn(to.table.settings.subject.name +
                           ": some events are stale, as later changes of their keys have come before them; a "
                           "connector sends such when it starts again");
  if (changes_ && changes_->has_spared_other_tables())
    to.session.report.warn(to.table.settings.subject.name +
                           ": a truncate has left the rows that came from other tables of the source, or "
                           "from this one under another name");
  // What led to a hold has been dealt with, and must not hold the next batch too.
  moved_.recent = stopped ? "" : sliding_->remembered();
  ledger::move_partition(ledger, entry.source_id, moved_);
}

void MessageBatch::done(const BatchOutcome* outcome) {
  if (outcome == nullptr || outcome->hold || stopped) return positions.refresh();
  positions.partitions.at(moved_.number) = std::move(moved_);
}

}  // namespace elek
