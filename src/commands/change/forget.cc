#include "commands/change/forget.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "batch/privacy/eraser.h"
#include "judge/protect.h"
#include "ledger/privacy/erasure.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/publishing/builds.h"
#include "publish/erase_from_models.h"
#include "publish/publish.h"
#include "read/record_decoder.h"
#include "types/packing.h"

namespace elek {
namespace {

// No message repeats a value, as it would stay in a log.
Error wrong_condition(const std::string& message, std::string hint = {}) {
  return {ErrorKind::usage, message, {"--where"}, std::move(hint)};
}

// By the stored column that each names.
std::map<std::size_t, std::string> read_conditions(const Input& input,
                                                   std::span<const std::string> conditions) {
  std::map<std::size_t, std::string> texts;
  for (const std::string& condition : conditions) {
    const std::size_t sign = condition.find('=');
    if (sign == std::string::npos) throw wrong_condition("it takes COLUMN=VALUE");
    const std::string_view name = trim(std::string_view(condition).substr(0, sign));
    if (const auto sent = input.sent.find(name); sent && input.protection.drops(*sent))
      throw wrong_condition(fmt::format("{} is dropped, so no stored row has it", name),
                            "name a column that is stored, such as the key");
    if (!texts.emplace(input.contract.column_named(name, {"--where"}), condition.substr(sign + 1)).second)
      throw wrong_condition(fmt::format("{} is given twice", name), "forget each value by itself");
  }
  return texts;
}

// The values as a row that had them would be stored, or else why one is null. `texts` become their plain
// spellings.
std::expected<ErasedValues, Error> as_stored(Input input, bool cleans,
                                             std::map<std::size_t, std::string>& texts) {
  input.shaping.derived.clear();
  if (!cleans) input.shaping.cleaned.clear();
  input.rules.clear();
  input.spelling.strict = false;
  RecordCells cells(input.labels.size());
  for (const auto& [column, text] : texts)
    if (!text.empty()) cells[input.protection.in_contract(column)].text = text;
  Chunk chunk;
  Verdict verdict;
  chunk.reset(cells.size());
  append_row(chunk, 1, cells);
  RowJudge(input, Doubts()).judge(chunk, verdict);
  for (auto& [column, text] : texts) {
    const std::size_t sent = input.protection.in_contract(column);
    const Column& described = input.sent.fields[sent].column;
    const Value value = chunk.columns[sent].values[0];
    if (value.is_null())
      return std::unexpected(wrong_condition(
          fmt::format("{} needs a value of the type {}", described.name, described.type.name())));
    text = to_text(value, described.type);
  }
  protect(input, chunk);
  ErasedValues erased;
  Buffer tuple;
  for (const std::size_t column : std::views::keys(texts))
    append_packed(tuple, chunk.columns[erased.columns.emplace_back(column)].values[0],
                  input.contract.fields[column].column.type.storage());
  erased.tuples.emplace(tuple.view());
  if (texts.size() == 1 && input.protection.hashes(input.protection.in_contract(erased.columns[0])))
    erased.plain.emplace(tuple.view(), texts.begin()->second);
  return erased;
}

// A value may be typed as it is sent, or copied from the table. Where `clean` changes even a clean value, the
// two may be different people's.
ErasedValues values_to_erase(Transaction& transaction, const LoadedTable& table,
                             std::span<const std::string> conditions) {
  auto texts = read_conditions(table.input, conditions);
  auto cleaned_texts = texts;
  auto typed = as_stored(table.input, false, texts);
  auto cleaned = as_stored(table.input, true, cleaned_texts);
  if (!typed && !cleaned) throw Error(cleaned.error());
  if (!typed || !cleaned || typed->tuples == cleaned->tuples) return typed ? *typed : *cleaned;
  const auto twice = as_stored(table.input, true, cleaned_texts);
  if ((!twice || twice->tuples != cleaned->tuples) && count_rows_with(transaction, table, *typed) != 0) {
    if (count_rows_with(transaction, table, *cleaned) == 0) return *typed;
    throw wrong_condition(
        "one row has this value, and another has what clean makes of it, so nothing was erased",
        "give the value as its sender spells it");
  }
  cleaned->tuples.merge(typed->tuples);
  cleaned->plain.merge(typed->plain);
  return *cleaned;
}

class Forgetting {
 public:
  Forgetting(Transaction& transaction, Run& run, const ForgetJob& job)
      : transaction_(transaction), run_(run), job_(job) {}

  void erase(const LoadedTable& table, ErasedValues values) {
    const std::string& name = table.settings.subject.name;
    Eraser eraser(transaction_, table, std::move(values), run_.session.resources);
    eraser.erase(job_.why);
    erased.rows.push_back({name, eraser.rows, eraser.versions, eraser.entries});
    found += eraser.rows + eraser.versions + eraser.entries;
    for (const LoadedTable& child : run_.tables)
      for (const Parent& parent : child.settings.parents)
        if (parent.name == name) follow(eraser, table, child, parent);
  }

  Listing erased{"erased", {"table", "rows", "versions", "quarantine"}};
  Listing referring{"referring", {"table", "columns", "rows"}};
  std::int64_t found = 0;

 private:
  void follow(const Eraser& eraser, const LoadedTable& table, const LoadedTable& child,
              const Parent& parent) {
    std::vector<std::size_t> columns(parent.to.size());
    std::ranges::transform(parent.to, columns.begin(),
                           [&](const Column& column) { return *table.input.contract.find(column.name); });
    ErasedValues values{parent.from, eraser.tuples_in(columns)};
    if (values.tuples.empty()) return;
    if (job_.cascade) return erase(child, std::move(values));
    const std::int64_t rows = count_rows_with(transaction_, child, values);
    if (rows == 0) return;
    const std::string names = child.input.contract.names_of(parent.from);
    referring.rows.push_back({child.settings.subject.name, names, rows});
    run_.session.report.warn(fmt::format("{} has {} whose {} refers to what is erased; {}",
                                         child.settings.subject.name, counted(rows, "row"), names,
                                         run_.dry_run
                                             ? "--cascade would take those too"
                                             : "forget those by that column, as --cascade would have"));
  }

  Transaction& transaction_;
  Run& run_;
  const ForgetJob& job_;
};

void warn_of_former_models(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  for (const std::string& name : ledger::built_models(transaction))
    if (!std::ranges::contains(pipeline.models, name, &ModelDefinition::name) && transaction.has_table(name))
      report.warn(fmt::format(
          "{} was a model, and this pipeline cannot compute it; drop it if it may have those rows", name));
}

// Returns whether all exports have followed.
bool erase_from_exports(Run& run, const Catalog& changed) {
  if (run.pipeline.exports.empty()) return true;
  Report unread;
  std::vector<Exportable> subjects = publish(*run.store, run.pipeline, run.id, unread);
  std::erase_if(subjects,
                [&](const Exportable& each) { return !changed.contains(to_lower(each.subject.name)); });
  for (Exportable& each : subjects) {
    each.erases = true;
    if (each.kind != Exportable::Kind::loaded) each.subject = changed.at(to_lower(each.subject.name));
  }
  run.update_exports(std::move(subjects));
  return !run.export_failure;
}

}  // namespace

void forget(Run& run, const ForgetJob& job) {
  Report& report = run.session.report;
  const TableSettings& settings = run.pipeline.table(job.table);
  const LoadedTable& table =
      *std::ranges::find(run.tables, &settings, [](const LoadedTable& each) { return &each.settings; });
  ErasedValues values = values_to_erase(*run.store->read(), table, job.conditions);
  // A model that is published then has all that it should, and can simply be built again.
  if (Report unread; !run.pipeline.models.empty()) publish(*run.store, run.pipeline, run.id, unread);
  {
    const auto transaction = run.store->write();
    Forgetting forgetting(*transaction, run, job);
    forgetting.erase(table, std::move(values));
    warn_of_former_models(*transaction, run.pipeline, report);
    warn_of_former_exports(*transaction, run.pipeline, report);
    for (const std::string& former : std::views::keys(ledger::former_targets(*transaction, settings.subject)))
      if (transaction->has_table(former)) {
        report.warn(
            fmt::format("the table {}, which into no longer names, is left as it is; if it may have those "
                        "rows, drop it and forget them again",
                        former));
      } else {
        ledger::erase_all_records(*transaction, former);
      }
    transaction->commit();
    report.listings.insert(report.listings.end(), {forgetting.erased, forgetting.referring});
    if (forgetting.found == 0)
      report.warn("no row has this value; it is matched exactly, after the column's repairs");
  }
  if (run.dry_run) return;
  const bool is_finished = finish_forgetting(run);
  if (run.export_failure) {
    run.store->release_deleted();
    report.messages.emplace_back(
        "Erased from the store. The next run that reaches the export finishes the forget.");
    return;
  }
  if (!is_finished)
    throw Error(ErrorKind::unavailable,
                "the rows are erased, but a reader keeps the store's file from being cleaned", {},
                "close it, and run elek again");
  report.messages.emplace_back("Forgotten. Rows with this value that are sent again count as stale.");
  report.messages.push_back(fmt::format(
      "elek cannot reach the source, backups, or copies that the pipeline's exports do not list{}.",
      run.store->read()->dialect().traits.overwrites_deleted
          ? ""
          : ", nor pages and logs that the database has not yet overwritten"));
}

bool finish_forgetting(Run& run) {
  const auto pending = ledger::pending_erasures(*run.store->read());
  if (pending.empty()) return true;
  const auto targets = std::views::keys(pending);
  const Catalog changed =
      erase_from_models(*run.store, run.pipeline, {targets.begin(), targets.end()}, run.session.report);
  if (!erase_from_exports(run, changed) || !run.store->release_deleted()) return false;
  const auto transaction = run.store->write();
  ledger::finish_erasures(*transaction, pending);
  transaction->commit();
  return true;
}

void report_pending_erasures(LedgerPort& transaction, Report& report) {
  const auto pending = ledger::pending_erasures(transaction);
  for (const std::string& target : std::views::keys(pending)) {
    report.warn(fmt::format(
        "a forget in {} is pending: models, exports or the store's file may still have its rows", target));
    report.advice.push_back({"Finish forgetting", "run"});
    report.objects = true;
  }
}

}  // namespace elek
