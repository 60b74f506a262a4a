#include "batch/privacy/entry_finder.h"

#include "judge/protect.h"
#include "ledger/quarantine/envelopes.h"
#include "types/packing.h"

namespace elek {

EntryFinder::EntryFinder(const LoadedTable& table, const ledger::Batch& batch, const ForgottenValues& values,
                         Screening::Depth depth)
    : table_(table), batch_(batch), values_(values), depth_(depth) {}

std::string EntryFinder::opened(std::string_view bytes) const {
  try {
    return table_.input.protection.open(bytes);
  } catch (const Error&) {
    return std::string(bytes);
  }
}

void EntryFinder::fill_chunk(const RecordCells& cells, bool is_stored) {
  chunk_.reset(table_.input.labels.size());
  chunk_.has_stored_rows = is_stored;
  append_row(chunk_, 1, cells);
}

std::string EntryFinder::packed_row(const RecordCells& cells, bool is_stored) {
  fill_chunk(cells, is_stored);
  judge_->judge(chunk_, verdict_, {batch_.name, batch_.file_date});
  protect(table_.input, chunk_);
  Buffer row;
  for (const RowLayout::Slot& slot : table_.layout.slots())
    append_packed(row, slot.source != RowLayout::made_up ? chunk_.columns[slot.source].values[0] : Value{},
                  slot.storage);
  return std::string(row.view());
}

std::string EntryFinder::examine(std::string_view bytes, bool is_edited, bool is_stored, Found& found) {
  if (bytes.empty()) return {};
  const Input& input = table_.input;
  if (!decoder_) decoder_.emplace(*input.flattener, opened(batch_.header), input.read);
  if (!judge_) judge_.emplace(input, batch_.doubts);
  const std::string text = opened(bytes);
  const auto cells = is_edited ? decoder_->decode_edited(text) : decoder_->decode(text);
  if (!cells) {
    found.erases |= has_forgotten_value(
        values_, text, depth_ == Screening::Depth::forget ? Rarity::common : Rarity::distinctive);
    return std::string(bytes);
  }
  fill_chunk(*cells, is_stored);
  chunk_.origins[0].raw = text;
  const BatchFacts facts{batch_.name, batch_.file_date};
  Screening screening(values_, chunk_, depth_);
  judge_->judge(chunk_, verdict_, facts);
  const bool is_open = screening.apply(*judge_, chunk_, verdict_, facts);
  found.is_open |= is_open;
  found.erases |= verdict_.forgotten(0);
  std::string rest(bytes);
  if (is_open && !found.erases) {
    rest = chunk_.blanked.at(0).record;
    if (is_edited) rest.erase(0, rest.find('{'));
    if (text != bytes) rest = input.protection.seal(rest);
  }
  if (screening.has_found_its_own && found.row.empty()) found.row = packed_row(*cells, is_stored);
  return rest;
}

std::vector<EntryFinder::Found> EntryFinder::find(LedgerPort& ledger) {
  std::vector<Found> all;
  const auto envelopes = ledger::read_envelopes(ledger, batch_);
  ledger::select_entries(ledger, batch_.id, {.state = ""}, [&](const ledger::Entry& entry) {
    Found found{entry.id, entry.line, std::string(entry.reasons),
                entry.fate == Fate::unverified && entry.state == "open"};
    const bool is_stored = entry.kind == RecordKind::stored;
    found.raw = examine(entry.raw, is_stored, is_stored, found);
    found.fixed = examine(entry.fixed, true, is_stored, found);
    // What only the envelope has goes without the row, which is someone else's.
    if (const auto envelope = envelopes.find(entry.line); envelope != envelopes.end())
      found.is_open |= has_forgotten_value(
          values_, opened(envelope->second.key.value_or("")) + ' ' + envelope->second.headers);
    found.is_open |= found.erases;
    if (found.is_open || !found.row.empty()) all.push_back(std::move(found));
  });
  return all;
}

}  // namespace elek
