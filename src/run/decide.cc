#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "load/file_loader.h"
#include "load/rejudge.h"
#include "run/commands.h"
#include "stream/topic_loader.h"

namespace elek {

namespace {

// By its name, or by the end of its path if that fits only one.
std::pair<const LoadedTable*, ledger::Batch> find_stopped(Transaction& transaction, const Run& run,
                                                          const BatchChoice& choice) {
  std::vector<std::pair<const LoadedTable*, ledger::Batch>> found;
  std::vector<std::string> names;
  const std::string wanted = choice.batch.starts_with("./") ? choice.batch.substr(2) : choice.batch;
  for (const LoadedTable& table : run.tables) {
    if (!choice.table.empty() && !equal_ignoring_case(table.settings.subject.name, choice.table)) continue;
    for (ledger::Batch& batch : ledger::stopped_batches(transaction, table.entry.id)) {
      names.push_back(batch.name);
      if (batch.name == wanted || batch.name.ends_with('/' + wanted))
        found.emplace_back(&table, std::move(batch));
    }
  }
  if (found.size() > 1)
    throw Error(ErrorKind::usage, "several stopped batches are called " + in_quotes(wanted), {},
                "give its whole name, and --table");
  if (found.empty())
    throw Error(
        ErrorKind::usage, "there is no stopped batch " + in_quotes(wanted), {},
        names.empty() ? "none is stopped" : printable(fmt::format("stopped: {}", fmt::join(names, ", "))));
  return std::move(found[0]);
}
}  // namespace

void release_batch(Run& run, const BatchChoice& choice, const std::string& why, bool to_quarantine) {
  const auto [table, batch] = find_stopped(*run.store->read(), run, choice);
  TableReport& result = run.report_on(*table);
  if (batch.of_topic() != table->settings.topic.has_value())
    throw Error(ErrorKind::usage, "it is from a source that the table no longer has", {batch.name},
                "use elek discard");
  if (batch.of_topic())
    return TopicLoader(run.into(*table), run.pipeline.pace, 1, result).release(batch, {why, to_quarantine});
  ValidatorLink validator(table->settings);
  FileLoader(run.into(*table), validator.screen())
      .release(batch, {why, to_quarantine})
      .add_to(run.session.report, result);
  validator.close(*run.store, *table, run.session.report, result);
}

void discard_batch(Run& run, const BatchChoice& choice, const std::string& why) {
  const auto transaction = run.store->write();
  const auto [table, batch] = find_stopped(*transaction, run, choice);
  if (batch.of_topic()) ledger::skip_ranges(*transaction, batch);
  ledger::discard_batch(*transaction, batch);
  ledger::record_decision(*transaction, batch.id, "discard", batch.counts[Fate::halted], why);
  transaction->commit();
  run.session.report.messages.push_back(
      fmt::format("{} is set aside, and its {} not loaded.{}", batch.name,
                  counted(batch.counts[Fate::halted], "halted row is", "halted rows are"),
                  batch.of_topic() ? "" : " If the file changes, it is read again."));
}

}  // namespace elek
