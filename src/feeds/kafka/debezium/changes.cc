#include "feeds/kafka/debezium/changes.h"

#include <ranges>

#include <fmt/ranges.h>
#include "base/text.h"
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
  std::vector<Event> events;  // one for each row
  EventReader reader(decoder, to.table.input, topic_id);
  for (const Message& message : messages) reader.add(message, sent, events);
  // Without columns, it would be taken for JSON objects.
  if (sent.columns.empty()) sent.columns.emplace_back();

  std::vector<std::optional<std::int64_t>> keys(events.size());
  std::vector<std::int64_t> hashes;
  std::vector<bool> is_bad(events.size());
  judge_each(to, sent, {}, [&](const JudgedRow& row) {
    const auto index = static_cast<std::size_t>(row.line - 1);
    is_bad[index] = row.is_bad;
    if (!row.key.empty()) keys[index] = hashes.emplace_back(ledger::key_hash(row.key));
  });
  known_ = ledger::read_key_positions(*to.store.read(), source_id_, hashes);
  const std::string truncations = ledger::read_truncation(*to.store.read(), source_id_);
  for (const std::string_view line : split(truncations, '\n')) {
    const LogPosition position = LogPosition::from_text(line);
    truncations_[position.table] = position;
  }
  note_truncations(events);

  const auto ordered = std::make_shared<Extract>(sent.columns);
  sent.for_each([&](const Extract::Row& row) {
    const auto index = static_cast<std::size_t>(row.line - 1);
    // The old key may be another spelling of the new one, or of a row that was never loaded.
    if (row.op == Extract::Op::move && (!keys[index] || is_bad[index] || keys[index] == keys[index + 1]))
      return;
    const auto removes_it = [&](const auto& truncation) {
      return truncation.first > index && truncation.second.shares_table(events[index].position);
    };
    const bool is_passed_over =
        keys[index] && (std::ranges::any_of(new_truncations_, removes_it) ||
                        is_stale(events[index], *keys[index], row.op != Extract::Op::put));
    ordered->add(is_passed_over ? Extract::Row{row.line, Extract::Op::passed_over} : row);
  });
  // From here on a row's line is its offset, which the two rows of a changed key share.
  const auto rows = std::make_shared<Extract>(sent.columns);
  fill_unchanged_values(to, ordered)->for_each([&](const Extract::Row& row) {
    rows->add({events[static_cast<std::size_t>(row.line - 1)].offset, row.op, row.cells});
  });
  rows_ = rows;
}

void Changes::note_truncations(std::span<const Event> events) {
  for (std::size_t index = 0; index < events.size(); ++index) {
    const LogPosition& position = events[index].position;
    if (events[index].kind != Event::Kind::truncate || is_truncated(position)) continue;
    const auto is_the_same = [&](const LogPosition& known) {
      return !position.log.empty() && known.log == position.log && known.shares_table(position) &&
             known.place.starts_with(position.place) && known.commit == position.commit;
    };
    if (std::ranges::any_of(std::views::values(truncations_), is_the_same)) continue;
    new_truncations_.emplace_back(index, truncations_[position.table] = position);
  }
}

bool Changes::is_truncated(const LogPosition& position) const {
  return std::ranges::any_of(std::views::values(truncations_), [&](const LogPosition& truncation) {
    return truncation.shares_table(position) && position.is_before(truncation);
  });
}

bool Changes::is_stale(const Event& event, std::int64_t key, bool removes) {
  LogPosition last = LogPosition::from_text(known_[key]);
  // A tombstone has no position, and shares the fate of the deletion before it.
  if (event.kind == Event::Kind::tombstone) return last.was_followed_by_stale;
  // Another row of the source has the key by now.
  if (removes && event.position.is_of_another_row(last)) return true;
  last.was_followed_by_stale = event.position.is_before(last) || is_truncated(event.position);
  stale_ += last.was_followed_by_stale ? 1 : 0;
  moved_[key] = known_[key] = (last.was_followed_by_stale ? last : event.position).text();
  return last.was_followed_by_stale;
}

void Changes::record(LedgerPort& ledger) const {
  ledger::write_key_positions(ledger, source_id_, moved_);
  if (!truncates()) return;
  const auto lines = std::views::values(truncations_) | std::views::transform(&LogPosition::text);
  ledger::write_truncation(ledger, source_id_, fmt::to_string(fmt::join(lines, "\n")));
}

void Changes::pick_truncated(LedgerPort& ledger, std::vector<std::string_view>& keys) const {
  std::vector<std::int64_t> hashes(keys.size());
  std::ranges::transform(keys, hashes.begin(), ledger::key_hash);
  ledger::KeyPositions positions = ledger::read_key_positions(ledger, source_id_, hashes);
  std::erase_if(keys, [&](std::string_view key) {
    const LogPosition last = LogPosition::from_text(positions[ledger::key_hash(key)]);
    return std::ranges::none_of(std::views::values(new_truncations_), [&](const LogPosition& truncation) {
      has_spared_other_tables_ = has_spared_other_tables_ || !truncation.shares_table(last);
      return truncation.shares_table(last) && !truncation.seems_before(last);
    });
  });
}

}  // namespace elek::debezium
