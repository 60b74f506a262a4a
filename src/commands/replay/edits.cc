#include "commands/replay/edits.h"

#include <fmt/format.h>
#include <deque>
#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/table/kept_records.h"
#include "commands/replay/spreadsheet.h"
#include "feeds/files/folders/named_files.h"
#include "read/writer.h"
#include "read/xlsx/sheets.h"
#include "read/xlsx/workbook_writer.h"
#include "types/line.h"

namespace elek {

namespace {

// The export's own columns follow the table's.
constexpr std::size_t id_from_end = 2;

enum class EditsForm : std::uint8_t { json, csv, workbook };

// One table's rows: a file, or a sheet of one.
struct EditedRows {
  const File& file;
  std::string name;
  std::string sheet;

  [[nodiscard]] std::string shown() const { return sheet.empty() ? name : fmt::format("{}/{}", name, sheet); }
};

void scan_export(const EditedRows& edited, std::vector<std::vector<std::string>> labels,
                 const Resources& resources,
                 const std::function<bool(const RecordCells&, const Outline&, const Place&)>& visit) {
  labels.insert(labels.end(), {{"_elek_id"}, {"_elek_line"}});
  const ColumnNames names(labels);
  const ReadOptions options{.sheet = edited.sheet};
  const std::string name = edited.shown();
  try {
    const auto reader = open_reader({edited.file, edited.name, options, names, resources});
    for (Chunk chunk; reader->cut(chunk); stop_if_interrupted()) {
      reader->scan(chunk, 0);
      const Outline outline = reader->outline();
      if (outline.fault) throw Error(ErrorKind::input, *outline.fault);
      if (!chunk.malformed.empty())
        throw Error(ErrorKind::input, chunk.malformed[0].message,
                    {name, chunk.origins[chunk.malformed[0].row].line});
      for (std::size_t row = 0; row < chunk.rows(); ++row)
        if (!visit(cells_of(chunk, row), outline, {name, chunk.origins[row].line})) return;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::usage, error.what(), {name, error.place().line}, error.hint());
  }
}

std::int64_t number_in(const RecordCell& cell) { return SqlValue(trim(cell.text.value_or(""))).integer(); }

std::int64_t id_of(const RecordCells& cells, const Place& place) {
  const std::int64_t id = number_in(cells[cells.size() - id_from_end]);
  if (id == 0)
    throw Error(ErrorKind::usage, "this row has no _elek_id", place,
                "edit what elek quarantine export writes, and keep that column");
  return id;
}

class Editor {
 public:
  Editor(Transaction& transaction, const Run& run, const LoadedTable& table, EditsForm form)
      : transaction_(transaction),
        run_id_(run.id),
        table_(table),
        names_(table.settings.input.labels),
        form_(form) {}

  void take(const RecordCells& edited, const Outline& outline, const Place& place) {
    const std::int64_t id = id_of(edited, place);
    std::int64_t batch_id = 0;
    ledger::select_entry(transaction_, id, [&](const ledger::Entry& entry) {
      if (entry.fixed_in == run_id_)
        throw Error(ErrorKind::usage, fmt::format("_elek_id {} is given twice", id), place, "remove one");
      if (!edited.back().text || number_in(edited.back()) == record_line(entry.line))
        batch_id = entry.batch_id;
    });
    KeptRecords* records = records_of(batch_id);
    if (records == nullptr)
      throw Error(ErrorKind::usage,
                  fmt::format("{} has no entry {} from that line", table_.settings.subject.name, id), place,
                  "is it an export of this store?");
    std::optional<ledger::Edit> fixed;
    bool is_open = false;
    bool edited_before = false;
    ledger::select_entry(transaction_, id, [&](const ledger::Entry& entry) {
      is_open = entry.state == "open" && entry.fate != Fate::unverified;
      if (!is_open) return;
      edited_before = !entry.fixed.empty();
      const auto original = records->cells_of(entry);
      RecordCells cells = original.value_or(RecordCells(names_.size()));
      std::string columns(entry.fixed_columns);
      if (apply(edited, outline,
                entry.fate != Fate::conflict ? reasons_from_json(entry.reasons) : std::vector<Reason>(),
                cells, columns, place))
        fixed = {table_.input.protection.seal(to_json(cells, names_)), columns};
    });
    if (!is_open) return void(++closed);
    if (set_aside_ && !fixed && !edited_before) return void(++unmended);
    ledger::note_edit(transaction_, id, run_id_, fixed);
    if (fixed) ++edited_rows[batch_id];
  }

  std::map<std::int64_t, std::int64_t> edited_rows;  // by batch
  std::int64_t closed = 0;
  std::int64_t restored = 0;
  std::string first_restored;
  std::int64_t unasked = 0;  // changes in columns that no reason names
  std::string first_unasked;
  std::int64_t unmended = 0;

 private:
  KeptRecords* records_of(std::int64_t batch_id) {
    if (batch_id != batch_id_) {
      const ledger::Batch batch = ledger::read_batch(transaction_, batch_id_ = batch_id);
      records_.reset();
      set_aside_ = batch.set_aside;
      if (batch.table_id == table_.entry.id) records_.emplace(table_.reader_of(batch).input, batch);
      if (records_) ledger::write_counts(transaction_, batch, batch.counts);
    }
    return records_ ? &*records_ : nullptr;
  }

  // Returns whether any cell has changed, and adds its name to `columns`. A column that no reason blames
  // needs no mending, so what only looks different there is the spreadsheet's doing.
  bool apply(const RecordCells& edited, const Outline& outline, const std::vector<Reason>& reasons,
             RecordCells& cells, std::string& columns, const Place& place) {
    bool changed = false;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      RecordCell cell = edited[column];
      if (cell.text && !is_utf8(*cell.text))
        throw Error(ErrorKind::usage, "this row is not UTF-8", place, "save the file as CSV UTF-8");
      if (cell.text && form_ == EditsForm::csv) cell.text = std::string(unguard_cell(*cell.text));
      const std::string before = cells[column].text.value_or("");
      const std::string after = cell.text.value_or("");
      if (!outline.present[column] || after == before || after == printable(before)) continue;
      if (form_ == EditsForm::workbook && as_in_a_cell(after) == as_in_a_cell(before)) continue;
      if (table_.input.shaping.derivation_of(column) != nullptr && before.empty())
        throw Error(ErrorKind::usage, names_.name(column) + " is derived, so it cannot be edited", place,
                    "mend what it is computed from");
      const auto blames = [&](const Reason& reason) { return reason.column == names_.name(column); };
      const bool may_be_damage = form_ != EditsForm::json && std::ranges::none_of(reasons, blames);
      if (may_be_damage && is_reformatted(before, after)) {
        if (restored++ == 0) first_restored = fmt::format("{} in line {}", names_.name(column), place.line);
        continue;
      }
      const Column as_text{.secrecy = table_.input.masking.secrecy()};
      if (may_be_damage && !before.empty() && unasked++ == 0)
        first_unasked = fmt::format("{} in line {}, from {} to {}", names_.name(column), place.line,
                                    shown(Value::text(before), as_text), shown(Value::text(after), as_text));
      cells[column] = std::move(cell);
      changed = true;
      if (!is_listed(names_.name(column), columns))
        columns += (columns.empty() ? "" : ", ") + names_.name(column);
    }
    return changed;
  }

  Transaction& transaction_;
  std::int64_t run_id_;
  const LoadedTable& table_;
  ColumnNames names_;
  EditsForm form_;
  std::int64_t batch_id_ = 0;
  bool set_aside_ = false;
  std::optional<KeptRecords> records_;
};

void report_edits(const Editor& editor, Report& report) {
  if (editor.closed != 0)
    report.messages.push_back(
        fmt::format("Left out {} no longer open.", counted(editor.closed, "row that is", "rows that are")));
  if (editor.unmended != 0)
    report.warn(
        fmt::format("{} unchanged, and left in quarantine; replay --batch takes such rows as they are",
                    counted(editor.unmended, "row of a doubted batch is", "rows of a doubted batch are")));
  if (editor.unasked != 0)
    report.warn(fmt::format("{} in columns that no reason names, such as {}",
                            counted(editor.unasked, "cell has changed", "cells have changed"),
                            editor.first_unasked));
  if (editor.restored != 0)
    report.warn(
        fmt::format("kept the original of {} that a spreadsheet seems only to have reformatted, such as {}; "
                    "a .jsonl export is taken as it is",
                    counted(editor.restored, "cell"), editor.first_restored));
}

// Null if there are no rows, or the sheet is a person's own.
const LoadedTable* table_of(Transaction& transaction, Run& run, const EditedRows& edited) {
  const LoadedTable* table = nullptr;
  scan_export(edited, {}, run.session.resources,
              [&](const RecordCells& cells, const Outline& outline, const Place& place) {
                if (!edited.sheet.empty() && !outline.present[0]) return false;
                const std::int64_t id = id_of(cells, place);
                std::int64_t batch_id = 0;
                ledger::select_entry(transaction, id,
                                     [&](const ledger::Entry& entry) { batch_id = entry.batch_id; });
                const std::int64_t table_id = ledger::read_batch(transaction, batch_id).table_id;
                for (const LoadedTable& known : run.tables)
                  table = known.entry.id == table_id ? &known : table;
                if (table == nullptr)
                  throw Error(ErrorKind::usage, fmt::format("the quarantine has no entry {}", id), place,
                              "is it an export of this store?");
                return false;
              });
  return table;
}

std::pair<File, std::vector<std::string>> open_edits(const std::string& name, EditsForm form) try {
  const NamedFiles named({name});
  if (named.names().size() != 1) throw Error(ErrorKind::input, "name one file of edits");
  File file = named.open(named.names()[0]);
  std::vector<std::string> sheets(form == EditsForm::workbook ? 0 : 1);
  if (form == EditsForm::workbook)
    for (const ListedSheet& sheet : list_filled_sheets(file)) sheets.push_back(sheet.name);
  return {std::move(file), std::move(sheets)};
} catch (const Error& error) {
  if (error.kind() != ErrorKind::input) throw;
  throw Error(ErrorKind::usage, error.what(), {name, error.place().line}, error.hint());
}

}  // namespace

void take_edits(Run& run, const Edits& edits) {
  if (edits.file == "-")
    throw Error(ErrorKind::usage, "--fixed needs a file, not standard input", {},
                "save the edits to a file, and name that");
  const std::string ending = ending_of(edits.file);
  const EditsForm form = ending == "xlsx"          ? EditsForm::workbook
                         : ending.contains("json") ? EditsForm::json
                                                   : EditsForm::csv;
  const auto [file, sheets] = open_edits(edits.file, form);
  Report& report = run.session.report;
  const auto transaction = run.store->write();
  std::deque<Editor> editors;
  for (const std::string& sheet : sheets) {
    const EditedRows edited{file, edits.file, sheet};
    const LoadedTable* table = table_of(*transaction, run, edited);
    if (table == nullptr && !sheet.empty())
      report.warn(fmt::format("{}: left out the sheet {}, which has no row with an _elek_id", edits.file,
                              in_quotes(sheet)));
    if (table == nullptr) continue;
    Editor& editor = editors.emplace_back(*transaction, run, *table, form);
    scan_export(edited, table->settings.input.labels, run.session.resources,
                [&](const RecordCells& cells, const Outline& outline, const Place& place) {
                  for (const std::string& name : outline.unknown)
                    if (!name.starts_with("_elek_"))
                      report.warn(fmt::format("{}: left out the column {}", edited.shown(), in_quotes(name)));
                  editor.take(cells, outline, place);
                  return true;
                });
    for (const auto& [batch_id, rows] : editor.edited_rows)
      ledger::record_decision(*transaction, batch_id, "edit", rows,
                              edits.why.empty() ? printable(edits.file) : edits.why);
  }
  transaction->commit();
  for (const Editor& editor : editors) report_edits(editor, report);
}

}  // namespace elek
