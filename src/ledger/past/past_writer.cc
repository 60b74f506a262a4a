#include "ledger/past/past_writer.h"

#include <ranges>

namespace elek::ledger {
namespace {

// The log is read back by the rows that were stored between its writes. Any rows will do for that, as the
// fold looks only at the events. Here each is the last that was put.
void write_events(KeyLog& log, std::span<const Event> events, LogEntry& entry,
                  std::optional<StoredRow>& row) {
  const Write& write = *events[0].write;
  const std::optional<StoredRow> before = row;
  const bool is_repeated = row && implies_repeat(log.fold, write, *row);
  const Event& first = events[0];
  if (events.size() == 1 && (first.is_row() ? is_repeated && first.row.packed == row->packed
                                            : first.kind == Event::Kind::absence && !is_repeated))
    return;
  for (const Event& event : events)
    if (event.kind != Event::Kind::rejected && event.kind != Event::Kind::erased)
      row = event.row.packed.empty() ? std::nullopt : std::optional(event.row);
  entry.write = write.id;
  entry.set_before(before, row);
  entry.lines.clear();
  for (const Event& event : events)
    entry.add_line(event, event.arrival - log.batches[write.batch_id].arrival, row);
  log.chunks.append(entry);
}

void write_past(KeyLog& log, std::span<Event> events, LogEntry entry, std::optional<StoredRow> row,
                const Write& last) {
  std::ranges::stable_sort(events, {},
                           [](const Event& event) { return std::pair(event.write->id, event.row.line); });
  for (const auto same :
       std::views::chunk_by(events, [](const Event& a, const Event& b) { return a.write == b.write; }))
    write_events(log, same, entry, row);
  entry = {entry.key, last.id, 0, entry.layout_id, LogEntry::Before::nothing};
  if (row) entry.set_before(row, {});
  log.chunks.append(entry);
}

}  // namespace

void PastWriter::add(std::string_view key, std::int64_t write_id, const Event& event) {
  const bool has_row = !event.row.packed.empty();
  events_.add({write_id, event.kind, {event.row.batch, event.row.line}, event.arrival, has_row}, key,
              has_row ? event.row.packed.substr(key.size()) : "");
}

void PastWriter::write(KeyLog& log, const Write& last, const std::function<bool(RowPlace)>& is_left_out) {
  WriteCache writes(log.transaction, log.table.entry.id, log.layouts(), log.batches, {});
  events_.read(0, [&](auto groups) {
    for (const auto& [key, items] : groups) {
      LogEntry entry{.key = key, .layout_id = log.table.entry.layout_id};
      std::optional<StoredRow> row;
      std::vector<Event> events;
      for (const auto& [label, packed] : items) {
        const StoredRow own{label.has_row ? packed : "", label.place.batch, label.place.line};
        if (label.has_row && is_left_out(label.place)) continue;
        if (label.write_id != 0) {
          events.push_back({label.kind, &writes[label.write_id], own, label.arrival});
        } else if (label.kind == Event::Kind::overrule) {
          row = own;
        } else {
          entry.lines.push_back(
              {label.kind, label.place, 0, label.has_row ? entry.content_of(own, {}) : std::nullopt});
        }
      }
      if (!entry.lines.empty()) log.chunks.append(entry);
      if (log.table.keeps_writes) write_past(log, events, entry, row, last);
    }
  });
}

}  // namespace elek::ledger
