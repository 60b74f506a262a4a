#pragma once

#include <ranges>

#include "ledger/quarantine/quarantine.h"
#include "read/record_decoder.h"
#include "spec/input.h"

namespace elek {

// Opens and splits what the quarantine keeps of one batch.
class KeptRecords {
 public:
  KeptRecords(const Input& input, const ledger::Batch& batch)
      : fields_(input.sent.fields),
        protection_(input.protection),
        decoder_(*input.flattener, protection_.open(batch.header), input.read) {}

  [[nodiscard]] std::string raw_of(const ledger::Entry& entry) const { return protection_.open(entry.raw); }
  // As they now stand: edited if they have been, and else as they came. Nothing if the record cannot be
  // split.
  std::optional<RecordCells> cells_of(const ledger::Entry& entry) {
    auto cells = entry.fixed.empty() ? decoder_.decode(raw_of(entry))
                                     : decoder_.decode_edited(protection_.open(entry.fixed));
    if (!cells) return cells;
    for (const auto [cell, field] : std::views::zip(*cells, fields_))
      if (field.takes_any_json()) spell_string_as_json(cell);
    return cells;
  }
  RecordDecoder& decoder() { return decoder_; }

 private:
  const std::vector<Field>& fields_;
  const Protection& protection_;
  RecordDecoder decoder_;
};

}  // namespace elek
