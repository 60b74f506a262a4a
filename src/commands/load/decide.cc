#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "batch/loading/second_tries.h"
#include "commands/change/undo.h"
#include "commands/load/commands.h"
#include "commands/verify/comparison.h"

namespace elek {

namespace {

bool is_called(const ledger::Batch& batch, std::string_view name) {
  if (name.starts_with("./")) name.remove_prefix(2);
  return batch.name == name || batch.name.ends_with('/' + std::string(name));
}

bool names_a_stopped_batch(Run& run, const BatchChoice& choice) {
  const auto transaction = run.store->read();
  return std::ranges::any_of(run.tables, [&](const LoadedTable& table) {
    return (choice.table.empty() || equal_ignoring_case(table.settings.subject.name, choice.table)) &&
           std::ranges::any_of(ledger::stopped_batches(*transaction, table.entry.id),
                               [&](const ledger::Batch& batch) {
                                 return choice.may_be(batch) && is_called(batch, choice.batch);
                               });
  });
}

// By its name, or by the end of its path if that fits only one.
std::pair<const LoadedTable*, ledger::Batch> find_stopped(Transaction& transaction, const Run& run,
                                                          const BatchChoice& choice) {
  std::vector<std::pair<const LoadedTable*, ledger::Batch>> found;
  std::vector<std::string> names;
  const std::string& wanted = choice.batch;
  for (const LoadedTable& table : run.tables) {
    if (!choice.table.empty() && !equal_ignoring_case(table.settings.subject.name, choice.table)) continue;
    for (ledger::Batch& batch : ledger::stopped_batches(transaction, table.entry.id)) {
      names.push_back(batch.name);
      if (choice.may_be(batch) && is_called(batch, wanted)) found.emplace_back(&table, std::move(batch));
    }
  }
  if (found.size() > 1)
    throw Error(ErrorKind::usage, "several stopped batches are called " + in_quotes(wanted), {},
                "give its whole name, and --table or --source");
  if (found.empty())
    throw Error(
        ErrorKind::usage, "there is no stopped batch " + in_quotes(wanted), {},
        names.empty() ? "none is stopped" : printable(fmt::format("stopped: {}", fmt::join(names, ", "))));
  return std::move(found[0]);
}
}  // namespace

void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine) {
  if (!to_quarantine && !names_a_stopped_batch(run, choice) && bring_back(run, choice, why)) return;
  const auto [table, batch] = find_stopped(*run.store->read(), run, choice);
  const LoadedTable* sender = table->sender_of(batch);
  if (sender == nullptr)
    throw Error(ErrorKind::usage, "its sender has left the pipeline", {batch.name},
                "put that back, or use elek discard");
  TableLoader& loader = run.loader_for(*sender);
  if (ledger::read_hold(*run.store->read(), batch.id).cause != Cause::gap)
    return release_stopped(loader, batch, {why, to_quarantine});
  // A gap has no rows to load.
  const auto transaction = run.store->write();
  const ledger::Batch gap = find_stopped(*transaction, run, choice).second;
  if (gap.id != batch.id)
    throw Error(ErrorKind::usage, "it is no longer stopped", {gap.name}, "see elek status");
  ledger::discard_batch(*transaction, gap);
  ledger::record_decision(*transaction, gap.id, "release", 0, why);
  transaction->commit();
  run.session.report.messages.emplace_back(gap.kind == BatchKind::range
                                               ? "The gap is accepted. The table goes on behind it."
                                               : "The gap is accepted. The next run takes a new snapshot.");
}

void discard_batch(Run& run, const BatchChoice& choice, const std::string& why) {
  const auto transaction = run.store->write();
  const auto [table, batch] = find_stopped(*transaction, run, choice);
  ledger::discard_batch(*transaction, batch);
  ledger::record_decision(*transaction, batch.id, "discard", batch.counts[Fate::halted], why);
  note_skipped_changes(*transaction, *table, batch, run.session.report);
  transaction->commit();
  run.session.report.messages.push_back(
      fmt::format("{} is set aside, and its {} not loaded.{}", batch.name,
                  counted(batch.counts[Fate::halted], "halted row is", "halted rows are"),
                  traits_of(batch.kind).has_versions ? " If it changes, it is read again." : ""));
}

}  // namespace elek
