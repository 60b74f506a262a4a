#include "commands/change/undo.h"

#include <fmt/format.h>

#include <ranges>
#include "base/text.h"
#include "base/unicode.h"
#include "batch/undo/reversal.h"
#include "commands/verify/comparison.h"
#include "ledger/publishing/checks.h"
#include "publish/checks/silence.h"

namespace elek {
namespace {

struct Chosen {
  const LoadedTable* table;
  std::vector<ledger::Batch> batches;
};

// The last version that was merged, by its name or by the end of its path.
std::vector<Chosen> find_named(Transaction& transaction, const Run& run, const BatchChoice& choice) {
  const std::string wanted = choice.batch.starts_with("./") ? choice.batch.substr(2) : choice.batch;
  const TableSettings* only = choice.table.empty() ? nullptr : &run.pipeline.table(choice.table);
  std::vector<Chosen> found;
  for (const LoadedTable& table : run.tables) {
    if (only != nullptr && only != &table.settings) continue;
    std::map<std::pair<std::string, ledger::SourceId>, ledger::Batch> last;
    for (const ledger::Batch& batch : ledger::batches_named(transaction, table.entry.id, wanted))
      if (choice.may_be(batch)) last[{batch.name, batch.source_id}] = batch;
    const bool is_whole_name = std::ranges::contains(std::views::values(last), wanted, &ledger::Batch::name);
    for (const ledger::Batch& batch : std::views::values(last))
      if (batch.name == wanted || !is_whole_name) found.push_back({&table, {batch}});
  }
  if (found.size() > 1)
    throw Error(ErrorKind::usage, "several batches are called " + in_quotes(wanted), {},
                "give its whole name, and --table or --source");
  return found;
}

std::vector<Chosen> find_of_run(Transaction& transaction, const Run& run, const BatchChoice& choice,
                                std::int64_t run_id) {
  std::vector<Chosen> found;
  for (const LoadedTable& table : run.tables)
    if (choice.table.empty() || &run.pipeline.table(choice.table) == &table.settings)
      found.push_back({&table, ledger::batches_of_run(transaction, table.entry.id, run_id)});
  for (Chosen& chosen : found)
    std::erase_if(chosen.batches, [&](const ledger::Batch& batch) { return !choice.may_be(batch); });
  std::erase_if(found, [](const Chosen& chosen) { return chosen.batches.empty(); });
  return found;
}

Listing::Cell row_cell(const std::string& json) {
  return json.empty() ? Listing::Cell("(none)", "null") : Listing::Cell(json, json);
}

void reverse(Transaction& transaction, Run& run, std::span<const Chosen> all, const char* action,
             const std::string& why) {
  Listing batches{"batches", {"table", "batch", "version", "rows"}};
  Listing changes{"changes", {"table", "added", "changed", "removed", "new_fates"}};
  Listing samples{"samples", {"table", "before", "after"}};
  std::deque<IntegrityCheck> checks;
  for (const auto& [table, chosen] : all) {
    const std::string& name = table->settings.subject.name;
    ledger::verify_current(transaction, table->entry);
    const Reversed done =
        reverse_batches(transaction, *table, chosen,
                        checks.emplace_back(*table, run.pipeline, run.session.resources), run.session);
    for (const ledger::Batch& batch : chosen) {
      ledger::record_decision(transaction, batch.id, action, batch.counts.received, why);
      batches.rows.push_back({name, batch.name, batch.version, batch.counts.received});
    }
    changes.rows.push_back({name, done.added, done.changed, done.removed, done.refated});
    for (const auto& [before, after] : done.samples)
      samples.rows.push_back({name, row_cell(before), row_cell(after)});
  }
  for (IntegrityCheck& check : checks) check.verify(transaction);
  transaction.commit();
  run.session.report.listings.insert(run.session.report.listings.end(), {batches, changes, samples});
}

bool reads(const Pipeline& pipeline, const std::string& subject, const TableSettings& table) {
  if (subject == table.subject.name || (table.history && subject == table.history->name)) return true;
  const auto model = std::ranges::find(pipeline.models, subject, &ModelDefinition::name);
  return model != pipeline.models.end() && std::ranges::any_of(model->inputs, [&](const std::string& input) {
           return reads(pipeline, input, table);
         });
}

// Friday's file is no suspect if a check objects to Monday.
bool may_have_caused(const ledger::Batch& batch, const Subject& table, const CheckResult& check) {
  if (check.window.empty() || !batch.file_date || !table.window) return true;
  return table.window->label(period_start(batch.arrival, table.window->every)) == check.window;
}

std::vector<Chosen> undo_chosen(Run& run, const BatchChoice& choice, std::int64_t run_id,
                                const std::string& why) {
  const auto transaction = run.store->write();
  std::vector<Chosen> all =
      run_id != 0 ? find_of_run(*transaction, run, choice, run_id) : find_named(*transaction, run, choice);
  if (all.empty())
    throw Error(ErrorKind::usage,
                run_id != 0 ? fmt::format("the run {} has loaded no batch", run_id)
                            : "no batch that was loaded is called " + in_quotes(choice.batch),
                {},
                run_id != 0 ? "the view elek_batches has the run of each"
                            : "the view elek_batches lists them; one that is held takes elek discard");
  for (Chosen& chosen : all) {
    std::erase_if(chosen.batches, std::mem_fn(&ledger::Batch::is_undone));
    if (const auto halted = std::ranges::find(chosen.batches, "halted", &ledger::Batch::state);
        halted != chosen.batches.end())
      throw Error(ErrorKind::input, "it is halted, and the next run would go on with it", {halted->name},
                  "use elek discard first");
  }
  std::erase_if(all, [](const Chosen& chosen) { return chosen.batches.empty(); });
  for (const Chosen& chosen : all)
    for (const ledger::Batch& batch : chosen.batches)
      note_skipped_changes(*transaction, *chosen.table, batch, run.session.report);
  reverse(*transaction, run, all, "undo", why);
  return all;
}

}  // namespace

void undo(Run& run, const BatchChoice& choice, std::int64_t run_id, const std::string& why) {
  Report& report = run.session.report;
  const std::vector<Chosen> all =
      run.store->with_enough_memory([&] { return undo_chosen(run, choice, run_id, why); });
  report.messages.emplace_back(
      all.empty()   ? "It is undone already. --run reaches an earlier version of a file."
      : run.dry_run ? "This would be undone. Its rows would count as halted."
                    : "Undone. Its rows count as halted, and it is not read again unless it changes.");
  if (!run.dry_run && all.size() == 1 && all[0].batches.size() == 1)
    report.advice.push_back(
        {"To bring it back",
         fmt::format("release {} --why REASON",
                     batch_words(all[0].batches[0].name, all[0].table->settings.subject.name,
                                 all[0].batches[0].sender, run.pipeline.tables.size())),
         false});
  run.publish();
}

bool bring_back(Run& run, const BatchChoice& choice, const std::string& why) {
  return run.store->with_enough_memory([&] {
    const auto transaction = run.store->write();
    const std::vector<Chosen> found = find_named(*transaction, run, choice);
    if (found.empty() || !found[0].batches[0].is_undone()) return false;
    reverse(*transaction, run, found, "release", why);
    run.session.report.messages.emplace_back("It is back, as if it had never been undone.");
    return true;
  });
}

void offer_undo(LedgerPort& transaction, const Pipeline& pipeline, Report& report) {
  for (const TableSettings& table : pipeline.tables) {
    const auto check = std::ranges::find_if(report.checks, [&](const CheckResult& each) {
      return each.outcome == Outcome::fail && each.name != silence_check && reads(pipeline, each.on, table);
    });
    if (check == report.checks.end()) continue;
    const auto id = ledger::find_table(transaction, table.subject.target);
    const auto batch = id ? ledger::last_undoable(transaction, *id, now() - table.undo_for,
                                                  ledger::objecting_since(transaction, *check))
                          : std::nullopt;
    if (batch && may_have_caused(*batch, table.subject, *check))
      report.advice.push_back(
          {fmt::format("If the last batch of {} before {} objected was wrong, take it back",
                       table.subject.name, check->name),
           fmt::format("undo {} --why REASON",
                       batch_words(batch->name, table.subject.name, batch->sender, pipeline.tables.size())),
           false});
  }
}

}  // namespace elek
