#include "commands/replay/quarantine.h"

#include <fmt/format.h>
#include <deque>
#include <nlohmann/json.hpp>
#include <ranges>
#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/answers/entry_keys.h"
#include "read/writer.h"
#include "read/xlsx/workbook_writer.h"
#include "types/line.h"

namespace elek {

namespace {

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

Listing::Cell key_of(const Selection::Batch& source, const ledger::Entry& entry) {
  const Input& input = source.table.sender_or_first(source.batch.sender).input;
  const std::string key = key_of_entry(input, source.batch, source.records, entry);
  return key.empty() ? Listing::Cell() : describe_key(key, input.layout());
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

std::vector<Column> export_columns(const TableContract& table, bool as_json) {
  std::vector<Column> columns{{"_elek_id", {Kind::integer}}};
  for (const Column& column : table.columns())
    columns.push_back({column.name, {as_json ? Kind::json : Kind::text}, column.secrecy});
  columns.insert(columns.end(),
                 {{"_elek_reasons"}, {"_elek_batch"}, {"_elek_line", {Kind::integer}}, {"_elek_raw"}});
  return columns;
}

// In the order of `export_columns`. It views `texts`.
std::vector<Value> export_row(const Selection::Batch& source, const ledger::Entry& entry, bool as_json,
                              std::deque<std::string>& texts) {
  const auto cells = source.records.cells_of(entry);
  const auto kept = [&](std::string text) { return Value::text(texts.emplace_back(std::move(text))); };
  std::vector<Value> row{Value::exact(entry.id)};
  for (const RecordCell& cell : cells.value_or(RecordCells(source.table.input.sent.fields.size()))) {
    std::string json;
    if (as_json) append_json(json, cell);
    row.push_back(cell.text ? kept(as_json ? json : as_text(*cell.text)) : Value{});
  }
  row.insert(row.end(), {kept(in_words(reasons_from_json(entry.reasons))), kept(as_text(source.batch.name)),
                         Value::exact(record_line(entry.line)),
                         !cells || source.records.decoder().has_unknown_columns()
                             ? kept(as_text(source.records.raw_of(entry)))
                             : Value{}});
  return row;
}

struct Exported {
  void note(const Selection::Batch& source, const ledger::Entry& entry) {
    ++rows;
    any_open |= entry.state == "open";
    any_protected |= static_cast<bool>(source.table.input.protection);
  }

  std::int64_t rows = 0;
  bool any_open = false;
  bool any_protected = false;
};

Exported write_text_file(const Selection& selection, const std::filesystem::path& path, bool as_json) {
  const TableContract& table = selection.batches().front().first->input.sent;
  if (&selection.batches().back().first->input.sent != &table)
    throw Error(ErrorKind::usage, "several tables have such entries, and this file holds one", {},
                "name it with --table, or write a workbook that ends in .xlsx");
  const auto writer = open_writer(path, export_columns(table, as_json), Audience::people);
  Exported exported;
  selection.for_each([&](const Selection::Batch& source, const ledger::Entry& entry) {
    std::deque<std::string> texts;
    writer->write(export_row(source, entry, as_json, texts));
    exported.note(source, entry);
  });
  writer->finish();
  return exported;
}

// A reason that is of no one column marks the cell with all reasons.
void mark_bad_cells(const ledger::Entry& entry, std::span<const Column> columns,
                    std::span<WorkbookWriter::Cell> cells) {
  for (const Reason& reason : reasons_from_json(entry.reasons)) {
    const auto is_blamed = [&](const Column& column) {
      return reason.column == column.name || reason.column.starts_with(column.name + '.') ||
             reason.column.starts_with(column.name + '[') || is_listed(column.name, reason.column);
    };
    const bool has_a_column = std::ranges::any_of(columns, is_blamed);
    for (const auto [column, cell] : std::views::zip(columns, cells))
      if (has_a_column ? is_blamed(column) : column.name == "_elek_reasons")
        cell.note += (cell.note.empty() ? "" : "\n") + reason.message;
  }
}

Exported write_workbook(const Selection& selection, const std::filesystem::path& path) {
  WorkbookWriter workbook;
  const TableSettings* table = nullptr;
  std::vector<Column> columns;
  bool is_private = false;
  Exported exported;
  selection.for_each([&](const Selection::Batch& source, const ledger::Entry& entry) {
    if (std::exchange(table, &source.table) != &source.table) {
      columns = export_columns(table->input.sent, false);
      is_private = is_private || has_secrets(columns);
      const auto names = std::views::transform(columns, &Column::name);
      workbook.add_sheet(table->name(), std::vector(names.begin(), names.end()));
    }
    std::deque<std::string> texts;
    std::vector<WorkbookWriter::Cell> cells;
    for (const auto [value, column] : std::views::zip(export_row(source, entry, false, texts), columns))
      cells.push_back({value.is_null() ? "" : to_text(value, column.type)});
    mark_bad_cells(entry, columns, cells);
    workbook.add_row(cells);
    exported.note(source, entry);
  });
  workbook.finish(path, is_private);
  return exported;
}
}  // namespace

void list_quarantine(const Selection& selection, std::int64_t limit, Report& report) {
  Listing listing{
      "quarantine",
      {"id", "table", "key", "batch", "line", "fate", "state", "reasons", "row", "message", "source"}};
  std::int64_t count = 0;
  selection.for_each([&](const Selection::Batch& source, const ledger::Entry& entry) {
    if (++count > limit) return;
    const std::string reasons = source.table.input.masking.of_reasons(entry.reasons);
    listing.rows.push_back(
        {Listing::Cell(std::to_string(entry.id), std::to_string(entry.id)), source.table.subject.name,
         key_of(source, entry), source.batch.name, record_line(entry.line), name_of(entry.fate), entry.state,
         Listing::Cell(in_words(reasons_from_json(reasons)), reasons), masked_row(source, entry),
         describe_message(source, entry), Listing::Cell::unless_empty(source.batch.sender)});
  });
  report.listings.push_back(std::move(listing));
  report.messages.push_back(count > limit ? fmt::format("{} of {} are shown; --limit shows more.",
                                                        grouped(limit), counted(count, "entry", "entries"))
                                          : counted(count, "entry.", "entries."));
  if (count != 0 && selection.entries().state == "open")
    report.messages.emplace_back(
        "Mend a rule and run elek replay; or mend the rows with elek quarantine export rows.xlsx; or give up "
        "on them with elek quarantine discard.");
}

void export_quarantine(const Selection& selection, const std::filesystem::path& path, Report& report) {
  const std::string ending = to_lower(path.extension().string());
  const bool as_json = ending == ".jsonl" || ending == ".ndjson";
  if (!as_json && ending != ".csv" && ending != ".xlsx")
    throw Error(ErrorKind::usage, "its ending does not say which format to write", {path.string()},
                "end it in .xlsx, .csv or .jsonl");
  if (std::error_code code; std::filesystem::exists(path, code))
    throw Error(ErrorKind::usage, "this file exists, and may hold someone's edits", {path.string()},
                "remove it, or name another");
  if (selection.batches().empty())
    return void(report.messages.emplace_back("No entry fits, so nothing was written."));
  const Exported exported =
      ending == ".xlsx" ? write_workbook(selection, path) : write_text_file(selection, path, as_json);
  report.messages.push_back(fmt::format("Wrote {} to {}.", counted(exported.rows, "row"), path.string()));
  if (exported.any_protected)
    report.warn(path.string() + " has the plain values of protected columns; delete it when you are done");
  if (exported.any_open)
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
