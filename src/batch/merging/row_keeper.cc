#include "batch/merging/row_keeper.h"

#include <ranges>
#include "ledger/quarantine/quarantine.h"
#include "types/packing.h"

namespace elek {

void RowKeeper::add(std::int64_t batch, std::int64_t line, Fate fate, const std::vector<Reason>& reasons,
                    std::string_view json) {
  Buffer place;
  for (const std::int64_t part : {batch, line}) append_packed(place, Value::exact(part), Storage::exact);
  const std::string why = to_json(reasons);
  rows_.add({batch, line, fate, why.size()}, place.view(), why + protection_.seal(json));
}

std::map<std::int64_t, std::int64_t> RowKeeper::write(LedgerPort& transaction) {
  std::map<std::int64_t, std::int64_t> counts;
  if (rows_.empty()) return counts;
  std::optional<ledger::QuarantineWriter> writer;
  rows_.read(0, [&](auto groups) {
    for (const auto& [key, items] : groups) {
      for (const auto& [label, row] : items) {
        if (counts[label.batch]++ == 0) {
          if (writer) writer->finish();
          writer.emplace(transaction, label.batch, true);
        }
        writer->add(label.line, label.fate, row.substr(key.size(), label.reasons_size),
                    row.substr(key.size() + label.reasons_size), RecordKind::stored);
      }
    }
  });
  writer->finish();
  for (const std::int64_t batch : std::views::keys(counts)) {
    ledger::write_reasons(transaction, batch,
                          ledger::recount_reasons(transaction, ledger::read_batch(transaction, batch)));
  }
  return counts;
}

}  // namespace elek
