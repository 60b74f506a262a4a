#include "ledger/quarantine/envelopes.h"

#include <fmt/format.h>

#include <deque>
#include "ledger/schema.h"

namespace elek::ledger {

void add_envelopes(LedgerPort& transaction, const Batch& batch, std::span<const Envelope> envelopes) {
  if (envelopes.empty()) return;
  constexpr std::array<std::string_view, 7> columns{"batch_id",    "line",    "sent_at", "sent_text",
                                                    "message_key", "headers", "payload"};
  const auto blob = [](const std::optional<std::string>& bytes) { return bytes ? Blob{*bytes} : SqlValue(); };
  const std::map<std::int64_t, Envelope> known = read_envelopes(transaction, batch);
  std::deque<std::string> times;
  std::vector<SqlValue> values;
  for (const Envelope& envelope : envelopes)
    if (!known.contains(envelope.offset))
      values.insert(values.end(), {batch.id, envelope.offset, envelope.sent_at,
                                   times.emplace_back(timestamp_text(envelope.sent_at)), blob(envelope.key),
                                   envelope.headers, blob(envelope.payload)});
  if (!values.empty()) transaction.insert("_elek_envelopes", columns, values);
}

std::map<std::int64_t, Envelope> read_envelopes(LedgerPort& transaction, const Batch& batch) {
  std::map<std::int64_t, Envelope> envelopes;
  if (!traits_of(batch.kind).has_envelopes) return envelopes;
  transaction.query("SELECT line, sent_at, message_key, headers FROM _elek_envelopes WHERE batch_id = ?",
                    {batch.id}, [&](SqlRow row) {
                      envelopes[row[0].integer()] = {
                          row[0].integer(), row[1].integer(),
                          row[2].is_null() ? std::nullopt : std::optional(row[2].text()), row[3].text()};
                    });
  return envelopes;
}

void purge_envelopes(LedgerPort& transaction, const Batch& batch) {
  if (!traits_of(batch.kind).has_envelopes) return;
  transaction.execute(fmt::format("UPDATE _elek_envelopes SET {} WHERE batch_id = ? AND line NOT IN (SELECT "
                                  "line FROM _elek_quarantine WHERE batch_id = ? AND raw IS NOT NULL)",
                                  declared("_elek_envelopes").clearing_of_records()),
                      {batch.id, batch.id});
}

}  // namespace elek::ledger
