#include "commands/replay/quarantine.h"

#include <fmt/format.h>
#include <deque>
#include <nlohmann/json.hpp>
#include <ranges>
#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/writer.h"
#include "types/line.h"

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

Listing::Cell masked_row(const Selection::Batch& source, const ledger::Entry& entry) {
  const Input& input = source.table.input;
  auto cells = source.records.cells_of(entry);
  if (!cells)
    return entry.raw.empty() || input.masking ? Listing::Cell()
                                              : Listing::Cell("", Listing::Cell(as_text(entry.raw)).json);
  for (RecordCell& cell : *cells)
    if (input.masking || !cell.text) cell = cell.text ? RecordCell{std::string(masked_text)} : RecordCell();
  return {"", to_json(*cells, input.flattener->names())};
}

// A key or a header may hold what a classified column does.
Listing::Cell describe_message(const Selection::Batch& source, const ledger::Entry& entry) {
  const auto found = source.envelopes.find(entry.line);
  // An extract's envelope has only the time of its row.
  if (found == source.envelopes.end() || source.batch.kind != BatchKind::range) return {};
  const ledger::Envelope& envelope = found->second;
  const bool masked = source.table.input.masking.is_private;
  using Json = nlohmann::ordered_json;
  const Json message{
      {"partition", SqlValue(split(source.batch.name, '/')[1]).integer()},
      {"offset", record_line(entry.line)},
      {"timestamp", utc_text(envelope.sent_at)},
      {"key", !envelope.key ? Json()
              : masked      ? Json(masked_text)
                            : Json(as_text(*envelope.key))},
      {"headers", masked || envelope.headers.empty() ? Json() : Json::parse(envelope.headers)}};
  return {"", message.dump()};
}

std::unique_ptr<Writer> open_export(const std::filesystem::path& path, const TableContract& table,
                                    bool as_json) {
  std::vector<Column> columns{{"_elek_id", {Kind::integer}}};
  for (const Column& column : table.columns())
    columns.push_back({column.name, {as_json ? Kind::json : Kind::text}, column.secrecy});
  columns.insert(columns.end(),
                 {{"_elek_reasons"}, {"_elek_batch"}, {"_elek_line", {Kind::integer}}, {"_elek_raw"}});
  return open_writer(path, std::move(columns), Audience::people);
}
}  // namespace

void list_quarantine(const Selection& selection, std::int64_t limit, Report& report) {
  Listing listing{"quarantine",
                  {"id", "table", "batch", "line", "fate", "state", "reasons", "row", "message", "source"}};
  std::int64_t count = 0;
  selection.for_each([&](const Selection::Batch& source, const ledger::Entry& entry) {
    if (++count > limit) return;
    const std::string reasons = source.table.input.masking.of_reasons(entry.reasons);
    listing.rows.push_back({Listing::Cell(std::to_string(entry.id), std::to_string(entry.id)),
                            source.table.subject.name, source.batch.name, record_line(entry.line),
                            name_of(entry.fate), entry.state, Listing::Cell(in_words(reasons), reasons),
                            masked_row(source, entry), describe_message(source, entry),
                            Listing::Cell::unless_empty(source.batch.sender)});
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
  const TableContract& table = selection.batches().front().first->input.sent;
  if (&selection.batches().back().first->input.sent != &table)
    throw Error(ErrorKind::usage, "several tables have such entries, and a file holds one", {},
                "name it with --table");

  const auto writer = open_export(path, table, as_json);
  std::int64_t count = 0;
  bool any_open = false;
  selection.for_each([&](const Selection::Batch& source, const ledger::Entry& entry) {
    any_open |= entry.state == "open";
    const auto cells = source.records.cells_of(entry);
    std::deque<std::string> texts;
    const auto kept = [&](std::string text) { return Value::text(texts.emplace_back(std::move(text))); };
    std::vector<Value> row{Value::exact(entry.id)};
    for (const RecordCell& cell : cells.value_or(RecordCells(table.fields.size()))) {
      std::string json;
      if (as_json) append_json(json, cell);
      row.push_back(cell.text ? kept(as_json ? json : as_text(*cell.text)) : Value{});
    }
    row.insert(row.end(), {kept(in_words(entry.reasons)), kept(as_text(source.batch.name)),
                           Value::exact(record_line(entry.line)),
                           !cells || source.records.decoder().has_unknown_columns()
                               ? kept(as_text(source.records.raw_of(entry)))
                               : Value{}});
    writer->write(row);
    ++count;
  });
  writer->finish();
  report.messages.push_back(fmt::format("Wrote {} to {}.", counted(count, "row"), path.string()));
  if (selection.batches().front().first->input.protection)
    report.warn(path.string() + " has the plain values of protected columns; delete it when you are done");
  if (any_open)
    report.advice.push_back(
        {"Mend them there, keep _elek_id, and then", "replay --fixed " + shell_word(path.string())});
}

void discard_quarantine(Transaction& transaction, const Selection& selection, const std::string& why,
                        Report& report) {
  std::int64_t total = 0;
  for (const ledger::Batch& batch : std::views::values(selection.batches())) {
    const std::int64_t count = ledger::discard_entries(transaction, batch.id, selection.entries());
    if (count == 0) continue;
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
    total += ledger::purge_entries(transaction, batch.id, selection.entries(),
                                   std::max(now() - older_than, earliest_moment));
    ledger::purge_envelopes(transaction, batch);
  }
  report.messages.push_back(fmt::format("Removed the bytes of {}. Counts and reasons are kept.",
                                        counted(total, "closed entry", "closed entries")));
}

}  // namespace elek
