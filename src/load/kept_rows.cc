#include "load/kept_rows.h"
#include <fmt/format.h>
#include <ranges>

namespace elek {

std::optional<RecordCells> cells_of(const ledger::Entry& entry, RecordDecoder& decoder) {
  return entry.fixed.empty() ? decoder.decode(entry.raw) : decoder.decode_edited(entry.fixed);
}

KeptRows::KeptRows(Store& store, const ledger::Batch& batch, std::string condition, std::int64_t after,
                   const TableSettings& table, const ColumnNames& names)
    : last_line(after),
      store_(store),
      batch_id_(batch.id),
      condition_(std::move(condition)),
      input_(table.input),
      decoder_(names, batch.header, input_.read.encoding) {
  if (table.topic) messages_.emplace(table.topic->registry, input_.read, names);
}

bool KeptRows::was_conflict(std::int64_t line) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::binary_search(conflicts_, line);
}

void KeptRows::add(const ledger::Entry& entry, Chunk& chunk) {
  last_line = entry.line;
  const bool is_totals = entry.fixed.empty() && !input_.spelling.load_totals &&
                         entry.reasons.contains(R"("column":null,"rule":"totals")");
  auto cells = is_totals ? std::nullopt : cells_of(entry, decoder_);
  // The registry may have learnt a message's schema since.
  if (!cells && messages_ && entry.raw.starts_with('\0'))
    if (const auto json = messages_->decode({.value = entry.raw}, MessageDecoder::Part::value))
      cells = decoder_.decode(*json);
  Counts& counts = cells ? fates : passed_over;
  ++counts.received;
  ++counts[entry.fate];
  if (!cells) return;
  ids.push_back(entry.id);
  if (entry.fate == Fate::conflict) {
    const std::scoped_lock lock(mutex_);
    conflicts_.push_back(entry.line);
  }
  if (entry.reasons.contains(R"("column":null,"rule":"tombstone")"))
    chunk.tombstones.push_back(static_cast<std::uint32_t>(chunk.rows()));
  chunk.origins.push_back({entry.line, {}});
  for (const auto [cell, column] : std::views::zip(*cells, chunk.columns)) {
    column.values.push_back(cell.text ? Value::text(chunk.arena.keep(*cell.text)) : Value{});
    column.forms.push_back(cell.form);
  }
}

bool KeptRows::cut(Chunk& chunk) {
  constexpr std::size_t slice_rows = 200'000;
  const std::size_t page_rows = std::max<std::size_t>(Chunk::cells_max / input_.labels.size() / 4, 1);
  chunk.reset(input_.labels.size());
  for (Cells& column : chunk.columns) column.values.clear();
  while (chunk.rows() == 0 && !exhausted && ids.size() < slice_rows) {
    std::size_t bytes = 0;
    exhausted = true;
    ledger::select_entries(
        *store_.read(),
        fmt::format("batch_id = ? AND line > ? AND state = 'open' AND {} ORDER BY line LIMIT {}", condition_,
                    page_rows),
        {batch_id_, last_line}, [&](const ledger::Entry& entry) {
          exhausted = false;
          if (std::exchange(bytes, bytes + entry.raw.size() + entry.fixed.size()) < mebibyte)
            add(entry, chunk);
        });
  }
  return chunk.rows() != 0;
}

}  // namespace elek
