#include "commands/load/failures.h"

#include "base/unicode.h"
#include "spec/selection.h"

namespace elek {
namespace {

bool is_same(const ledger::Failure& a, const ledger::Failure& b) {
  return std::tie(a.table, a.sender, a.is_of_source) == std::tie(b.table, b.sender, b.is_of_source);
}

std::vector<ledger::Failure> failures_in(const Report& report, const Fitted& fitted) {
  std::vector<ledger::Failure> found;
  const std::string since = timestamp_text(now());
  for (const TableReport& table : report.tables)
    for (const TableReport& source : table.sources())
      if (source.error)
        found.push_back(
            {table.name, table.name_of(source), !fitted.errors.contains(table.name), *source.error, since});
  return found;
}

bool is_whole(const Pipeline& pipeline) {
  return std::ranges::all_of(pipeline.tables,
                             [](const TableSettings& table) { return table.pick == Pick::yes; });
}

bool is_over(const ledger::Failure& failure, const Pipeline& pipeline, const Fitted& fitted,
             const Report& report) {
  const TableSettings* table = table_behind(pipeline, failure.table);
  if (table == nullptr) return false;
  if (!failure.is_of_source) return table->pick != Pick::no && !fitted.unfit.contains(failure.table);
  const auto result = std::ranges::find(report.tables, failure.table, &TableReport::name);
  return table->find_sender(failure.sender) == nullptr ||
         (result != report.tables.end() &&
          std::ranges::any_of(result->sources(), [&](const TableReport& source) {
            return result->name_of(source) == failure.sender && source.was_read && !source.error;
          }));
}

}  // namespace

void settle_failures(Store& store, const Pipeline& pipeline, const Fitted& fitted, const Report& report,
                     bool loads) {
  std::vector<ledger::Failure> found = loads ? failures_in(report, fitted) : std::vector<ledger::Failure>();
  std::vector<ledger::Failure> over;
  for (const ledger::Failure& known : ledger::read_failures(*store.read())) {
    const auto again =
        std::ranges::find_if(found, [&](const ledger::Failure& each) { return is_same(each, known); });
    if (again == found.end()) {
      // A table of a database that could not be copied is not in the pipeline.
      const bool is_readable =
          loads && (std::ranges::contains(pipeline.databases, known.table) ||
                    (is_whole(pipeline) && table_behind(pipeline, known.table) == nullptr));
      if (is_readable || is_over(known, pipeline, fitted, report)) over.push_back(known);
    } else if (printable(again->error.place().prefix(again->error.what())) == known.error.what()) {
      found.erase(again);
    } else {
      again->since = known.since;
    }
  }
  if (found.empty() && over.empty()) return;
  const auto transaction = store.write();
  for (const ledger::Failure& failure : over) ledger::clear_failure(*transaction, failure);
  for (const ledger::Failure& failure : found) ledger::write_failure(*transaction, failure);
  transaction->commit();
}

void report_failures(std::span<const ledger::Failure> failures, const Pipeline& pipeline, Report& report) {
  for (const ledger::Failure& failure : failures) {
    auto table = std::ranges::find(report.tables, failure.table, &TableReport::name);
    if (table == report.tables.end() && (std::ranges::contains(pipeline.databases, failure.table) ||
                                         (!pipeline.databases.empty() && is_whole(pipeline))))
      table = report.tables.insert(table, {.name = failure.table});
    if (table == report.tables.end()) continue;
    for (TableReport& source : table->sources()) {
      if (source.error || table->name_of(source) != failure.sender) continue;
      source.error = failure.error;
      source.failing_since = failure.since;
    }
  }
}

}  // namespace elek
