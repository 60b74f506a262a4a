#include "feeds/kafka/debezium/changes.h"

#include <ranges>

#include "batch/extract/judged_rows.h"
#include "batch/extract/unchanged_values.h"

namespace elek::debezium {
namespace {

using Event = EventReader::Event;

}  // namespace

Changes::Changes(const Destination& to, std::span<const Message> messages, MessageDecoder& decoder,
                 const std::string& topic_id)
    : source_id_(to.table.entry.source_id) {
  Extract sent;
  std::vector<Event> events;
  EventReader reader(decoder, to.table.input, topic_id);
  for (const Message& message : messages) events.push_back(reader.add(message, sent));
  // Without columns, it would be taken for JSON objects.
  if (sent.columns.empty()) sent.columns.emplace_back();

  const auto index_of = [&](std::int64_t offset) {
    return static_cast<std::size_t>(std::ranges::lower_bound(messages, offset, {}, &Message::offset) -
                                    messages.begin());
  };
  std::vector<std::optional<std::int64_t>> keys(events.size());
  std::vector<std::int64_t> hashes;
  judge_each(to, sent, {}, [&](const JudgedRow& row) {
    if (!row.key.empty()) keys[index_of(row.line)] = hashes.emplace_back(ledger::key_hash(row.key));
  });
  known_ = ledger::read_key_positions(*to.store.read(), source_id_, hashes);
  truncation_ = LogPosition::from_text(ledger::read_truncation(*to.store.read(), source_id_));

  std::size_t first = 0;  // of the events that no truncation follows
  for (std::size_t index = 0; index < events.size(); ++index) {
    const LogPosition& position = events[index].position;
    if (events[index].kind != Event::Kind::truncate || position.is_before(truncation_) ||
        (!position.log.empty() && position.text() == truncation_.text()))
      continue;
    truncates_ = true;
    truncation_ = position;
    first = index;
  }

  const auto ordered = std::make_shared<Extract>(sent.columns);
  std::size_t index = 0;
  sent.for_each([&](const Extract::Row& row) {
    const bool is_passed_over = keys[index] && (index < first || is_stale(events[index], *keys[index]));
    ordered->add(is_passed_over ? Extract::Row{row.line, Extract::Op::passed_over} : row);
    ++index;
  });
  rows_ = fill_unchanged_values(to, ordered);
}

bool Changes::is_stale(const Event& event, std::int64_t key) {
  LogPosition last = LogPosition::from_text(known_[key]);
  // A tombstone has no position, and shares the fate of the deletion before it.
  if (event.kind == Event::Kind::tombstone) return last.was_followed_by_stale;
  last.was_followed_by_stale = event.position.is_before(last) || event.position.is_before(truncation_);
  stale_ += last.was_followed_by_stale ? 1 : 0;
  moved_[key] = known_[key] = (last.was_followed_by_stale ? last : event.position).text();
  return last.was_followed_by_stale;
}

void Changes::record(LedgerPort& ledger) const {
  ledger::write_key_positions(ledger, source_id_, moved_);
  if (truncates_) ledger::write_truncation(ledger, source_id_, truncation_.text());
}

void Changes::pick_truncated(LedgerPort& ledger, std::vector<std::string_view>& keys) const {
  std::vector<std::int64_t> hashes(keys.size());
  std::ranges::transform(keys, hashes.begin(), ledger::key_hash);
  ledger::KeyPositions positions = ledger::read_key_positions(ledger, source_id_, hashes);
  std::erase_if(keys, [&](std::string_view key) {
    return truncation_.is_before(LogPosition::from_text(positions[ledger::key_hash(key)]));
  });
}

}  // namespace elek::debezium
