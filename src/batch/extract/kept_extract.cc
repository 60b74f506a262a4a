#include "batch/extract/kept_extract.h"

#include <nlohmann/json.hpp>

#include "base/interrupt.h"
#include "batch/extract/forgotten_rows.h"
#include "ledger/privacy/protections.h"

namespace elek {

void to_json(nlohmann::json& json, const Extract::Column& column) {
  json = {column.name, column.spelling, column.is_array, column.decimals};
}

void from_json(const nlohmann::json& json, Extract::Column& column) {
  column = {json[0], json[1], json[2], json[3]};
}

std::string seal_state(const Protection& protection, const nlohmann::json& state) {
  std::string bytes;
  nlohmann::json::to_cbor(state, bytes);
  return protection.seal(bytes);
}

nlohmann::json open_state(const Protection& protection, std::string_view sealed) {
  return sealed.empty() ? nlohmann::json::object() : nlohmann::json::from_cbor(protection.open(sealed));
}

void keep_extract(LedgerPort& ledger, const LoadedTable& table, std::int64_t batch_id,
                  const Extracted& extracted, Session& session) {
  if (ledger::read_held(ledger, batch_id)) return;
  const Protection& protection = table.input.protection;
  const nlohmann::json description{{"columns", extracted.rows->columns},
                                   {"times", extracted.times},
                                   {"is_whole", extracted.is_whole},
                                   {"sweeps", extracted.sweeps},
                                   {"removals", extracted.removals},
                                   {"rereads", extracted.rereads},
                                   {"gap", extracted.gap},
                                   {"version", extracted.version},
                                   {"rewind", extracted.rewind},
                                   {"has_changes", extracted.has_changes}};
  ledger::add_held(ledger, batch_id, {seal_state(protection, description), extracted.next});
  const ForgottenRows forgotten(table, table.forgotten, *extracted.rows, session);
  Buffer block;
  std::int64_t part = 0;
  for (std::uint64_t offset = 0; extracted.rows->read(offset, block, mebibyte / 2, mebibyte);
       stop_if_interrupted()) {
    forgotten.erase_from(block);
    ledger::write_held_part(ledger, batch_id, part++, protection.seal(block.view()));
  }
}

std::optional<Extracted> read_kept_extract(LedgerPort& ledger, const Protection& protection,
                                           const ledger::Batch& batch) {
  const std::optional<ledger::HeldExtract> kept = ledger::read_held(ledger, batch.id);
  if (!kept) return std::nullopt;
  const nlohmann::json description = open_state(protection, kept->description);
  const auto rows = std::make_shared<Extract>(description["columns"].get<std::vector<Extract::Column>>());
  for (std::int64_t part = 0; const auto sealed = ledger::read_held_part(ledger, batch.id, part); ++part) {
    const std::string block = protection.open(*sealed);
    for (std::string_view rest = block; !rest.empty();) rows->add(Extract::take(rest));
  }
  return Extracted{rows,
                   kept->next,
                   description["times"],
                   description["is_whole"],
                   description["sweeps"],
                   description["removals"],
                   description["rereads"],
                   batch.digest,
                   description["gap"],
                   description["version"],
                   description.value("rewind", ""),
                   description.value("has_changes", false)};
}

std::int64_t erase_kept_rows(LedgerPort& ledger, const LoadedTable& table, const ForgottenValues& values,
                             const ledger::Batch& batch, Session& session) {
  // A former table may have been loaded without `protect`. With another secret, nothing of it can be read.
  const std::string fingerprint = ledger::read_protection(ledger, batch.table_id).fingerprint;
  if (!fingerprint.empty() && fingerprint != table.input.protection.fingerprint()) return 0;
  const Protection protection = fingerprint.empty() ? Protection() : table.input.protection;
  const std::optional<Extracted> kept = read_kept_extract(ledger, protection, batch);
  if (!kept) return 0;
  const ForgottenRows forgotten(table, values, *kept->rows, session, ForgottenRows::SharedRecords::go);
  std::int64_t erased = 0;
  for (std::int64_t part = 0; const auto sealed = ledger::read_held_part(ledger, batch.id, part); ++part) {
    Buffer block;
    block.append(protection.open(*sealed));
    const std::int64_t count = forgotten.erase_from(block);
    if (count != 0) ledger::write_held_part(ledger, batch.id, part, protection.seal(block.view()));
    erased += count;
  }
  return erased;
}

}  // namespace elek
