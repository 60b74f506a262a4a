#include "batch/privacy/entry_finder.h"

#include "judge/protect.h"
#include "ledger/quarantine/envelopes.h"
#include "types/packing.h"

namespace elek {

EntryFinder::EntryFinder(const LoadedTable& table, const ledger::Batch& batch, const ForgottenValues& values,
                         const std::set<std::string>& keys)
    : table_(table), batch_(batch), tester_(values), keys_(keys) {}

std::string EntryFinder::opened(std::string_view bytes) const {
  try {
    return table_.input.protection.open(bytes);
  } catch (const Error&) {
    return std::string(bytes);
  }
}

bool EntryFinder::has_it(const std::string& text, bool is_edited, bool is_stored, Found& found) {
  const Input& input = table_.input;
  if (!decoder_) decoder_.emplace(*input.flattener, opened(batch_.header), input.read);
  if (!judge_) judge_.emplace(input, batch_.doubts);
  const auto cells = is_edited ? decoder_->decode_edited(text) : decoder_->decode(text);
  if (!cells) return tester_.has_record(text, true);
  chunk_.reset(input.labels.size());
  chunk_.has_stored_rows = is_stored;
  append_row(chunk_, 1, *cells);
  judge_->judge(chunk_, verdict_, {batch_.name, batch_.file_date});
  protect(input, chunk_);

  Buffer row;
  std::size_t key_size = 0;
  for (const RowLayout::Slot& slot : table_.layout.slots()) {
    append_packed(row, slot.source != RowLayout::made_up ? chunk_.columns[slot.source].values[0] : Value{},
                  slot.storage);
    if (&slot == &table_.layout.key().back()) key_size = row.size();
  }
  const bool is_theirs =
      tester_.has_row([&](std::size_t column) { return chunk_.columns[column].values[0]; }) ||
      keys_.contains(std::string(row.view().substr(0, key_size)));
  if (is_theirs) found.row = row.view();
  return is_theirs || tester_.has_record(text, false);
}

std::vector<EntryFinder::Found> EntryFinder::find(LedgerPort& ledger) {
  std::vector<Found> all;
  const auto envelopes = ledger::read_envelopes(ledger, batch_);
  ledger::select_entries(ledger, batch_.id, {.state = ""}, [&](const ledger::Entry& entry) {
    Found found{entry.id, std::string(entry.reasons),
                entry.fate == Fate::unverified && entry.state == "open"};
    const bool is_stored = entry.kind == RecordKind::stored;
    const auto envelope = envelopes.find(entry.line);
    if ((!entry.raw.empty() && has_it(opened(entry.raw), is_stored, is_stored, found)) ||
        (!entry.fixed.empty() && has_it(opened(entry.fixed), true, is_stored, found)) ||
        (envelope != envelopes.end() &&
         tester_.has_record(opened(envelope->second.key.value_or("")) + ' ' + envelope->second.headers,
                            false)))
      all.push_back(std::move(found));
  });
  return all;
}

}  // namespace elek
