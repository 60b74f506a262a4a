#include "replay/quarantine.h"

#include <fmt/format.h>
#include <deque>
#include <ranges>
#include "base/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/writer.h"
#include "load/kept_rows.h"

namespace elek {

namespace {

std::string in_words(std::string_view reasons) {
  std::string words;
  for (const Reason& reason : reasons_from_json(reasons))
    words += fmt::format("{}{}: {}", words.empty() ? "" : "; ",
                         reason.column.empty() ? reason.rule : reason.column, reason.message);
  return words;
}

std::string as_text(std::string_view bytes) {
  return is_utf8(bytes) && !bytes.contains('\0') ? std::string(bytes) : printable(bytes);
}

// A record that cannot be split cannot be masked either.
Listing::Cell masked_row(const Selection::Source& source, const ledger::Entry& entry) {
  const auto& columns = source.table.subject.columns;
  auto cells = cells_of(entry, source.decoder);
  if (!cells)
    return entry.raw.empty() || std::ranges::any_of(columns, &Column::sensitive)
               ? Listing::Cell()
               : Listing::Cell("", Listing::Cell(as_text(entry.raw)).json);
  for (const auto [cell, column] : std::views::zip(*cells, columns))
    if (column.sensitive && cell.text) cell = {"(masked)"};
  return {"", to_json(*cells, source.names)};
}

// A key or a header may hold what a sensitive column does.
Listing::Cell describe_message(const Selection::Source& source, const ledger::Entry& entry) {
  const auto found = source.envelopes.find(entry.line);
  if (found == source.envelopes.end()) return {};
  const ledger::Envelope& envelope = found->second;
  const bool masked = std::ranges::any_of(source.table.subject.columns, &Column::sensitive);
  const Listing::Cell key = envelope.key ? masked ? "(masked)" : as_text(*envelope.key) : Listing::Cell();
  return {"", fmt::format(R"({{"partition":{},"offset":{},"timestamp":"{}","key":{},"headers":{}}})",
                          split(source.batch.name, '/')[1], entry.line, utc_text(envelope.sent_at), key.json,
                          masked || envelope.headers.empty() ? "null" : envelope.headers)};
}

std::unique_ptr<Writer> open_export(const std::filesystem::path& path, const Subject& table, bool as_json) {
  std::vector<Column> columns{{"_elek_id", {Kind::integer}}};
  for (const Column& column : table.columns)
    columns.push_back({column.name, {as_json ? Kind::json : Kind::text}});
  columns.insert(columns.end(),
                 {{"_elek_reasons"}, {"_elek_batch"}, {"_elek_line", {Kind::integer}}, {"_elek_raw"}});
  return open_writer(path, std::move(columns), Audience::people);
}
}  // namespace

void list_quarantine(const Selection& selection, std::int64_t limit, Report& report) {
  Listing listing{"quarantine",
                  {"id", "table", "batch", "line", "fate", "state", "reasons", "row", "message"}};
  std::int64_t count = 0;
  selection.for_each([&](const Selection::Source& source, const ledger::Entry& entry) {
    if (++count > limit) return;
    listing.rows.push_back({Listing::Cell(std::to_string(entry.id), std::to_string(entry.id)),
                            source.table.subject.name, source.batch.name, entry.line, name_of(entry.fate),
                            entry.state, Listing::Cell(in_words(entry.reasons), std::string(entry.reasons)),
                            masked_row(source, entry), describe_message(source, entry)});
  });
  report.listings.push_back(std::move(listing));
  report.messages.push_back(count > limit ? fmt::format("{} of {} are shown; --limit shows more.",
                                                        grouped(limit), counted(count, "entry", "entries"))
                                          : counted(count, "entry.", "entries."));
}

void export_quarantine(const Selection& selection, const std::filesystem::path& path, Report& report) {
  const std::string ending = to_lower(path.extension().string());
  const bool as_json = ending == ".jsonl" || ending == ".ndjson";
  if (!as_json && ending != ".csv")
    throw Error(ErrorKind::usage, "its ending does not say which format to write", {path.string()},
                "end it in .csv or .jsonl");
  if (std::error_code code; std::filesystem::exists(path, code))
    throw Error(ErrorKind::usage, "this file exists, and may hold someone's edits", {path.string()},
                "remove it, or name another");
  if (selection.batches().empty())
    return void(report.messages.emplace_back("No entry fits, so nothing was written."));
  const Subject& table = selection.batches().front().first->subject;
  if (&selection.batches().back().first->subject != &table)
    throw Error(ErrorKind::usage, "several tables have such entries, and a file holds one", {},
                "name it with --table");

  const auto writer = open_export(path, table, as_json);
  std::int64_t count = 0;
  bool any_open = false;
  selection.for_each([&](const Selection::Source& source, const ledger::Entry& entry) {
    any_open |= entry.state == "open";
    const auto cells = cells_of(entry, source.decoder);
    std::deque<std::string> texts;
    const auto kept = [&](std::string text) { return Value::text(texts.emplace_back(std::move(text))); };
    std::vector<Value> row{Value::exact(entry.id)};
    for (const RecordCell& cell : cells.value_or(RecordCells(table.columns.size()))) {
      std::string json;
      if (as_json) append_json(json, cell);
      row.push_back(cell.text ? kept(as_json ? json : as_text(*cell.text)) : Value{});
    }
    row.insert(row.end(),
               {kept(in_words(entry.reasons)), kept(as_text(source.batch.name)), Value::exact(entry.line),
                !cells || source.decoder.has_unknown_columns() ? kept(as_text(entry.raw)) : Value{}});
    writer->write(row);
    ++count;
  });
  writer->finish();
  report.messages.push_back(fmt::format("Wrote {} to {}.", counted(count, "row"), path.string()));
  if (any_open)
    report.advice.push_back(
        {"Mend them there, keep _elek_id, and then", "replay --fixed " + shell_word(path.string())});
}

void discard_quarantine(Transaction& transaction, const Selection& selection, const std::string& why,
                        Report& report) {
  std::int64_t total = 0;
  for (const ledger::Batch& batch : std::views::values(selection.batches())) {
    const std::string picked = fmt::format("batch_id = {} AND state = 'open' AND fate <> 'unverified' AND {}",
                                           batch.id, selection.condition());
    const std::int64_t count = transaction.integer("SELECT count(*) FROM _elek_quarantine WHERE " + picked);
    if (count == 0) continue;
    transaction.execute(
        fmt::format("UPDATE _elek_quarantine SET state = 'discarded', closed_at = '{}' WHERE {}",
                    timestamp_text(now()), picked));
    ledger::write_counts(transaction, batch, batch.counts);
    ledger::record_decision(transaction, batch.id, "discard from quarantine", count, why);
    total += count;
  }
  report.messages.push_back(
      total == 0 ? "No rejected row fits, so none was discarded. Unverified rows cannot be: they wait for "
                   "the validator."
                 : fmt::format("Discarded {}. The bytes are kept until a purge.", counted(total, "row")));
}

void purge_quarantine(Transaction& transaction, const Selection& selection, Micros older_than,
                      Report& report) {
  std::int64_t total = 0;
  for (const ledger::Batch& batch : std::views::values(selection.batches())) {
    const std::string picked = fmt::format(
        "batch_id = {} AND state <> 'open' AND raw IS NOT NULL AND closed_at <= '{}' AND {}", batch.id,
        timestamp_text(std::max(now() - older_than, earliest_moment)), selection.condition());
    total += transaction.integer("SELECT count(*) FROM _elek_quarantine WHERE " + picked);
    transaction.execute("UPDATE _elek_quarantine SET raw = NULL, fixed = NULL WHERE " + picked);
    if (batch.of_topic()) ledger::purge_envelopes(transaction, batch.id);
  }
  report.messages.push_back(fmt::format("Removed the bytes of {}. Counts and reasons are kept.",
                                        counted(total, "closed entry", "closed entries")));
}

}  // namespace elek
