#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

#include "incident/incidents.h"
#include "ledger/format.h"
#include "ledger/quarantine.h"
#include "ledger/runs.h"
#include "ledger/tables.h"
#include "load/rejudge.h"
#include "publish/publish.h"
#include "run/commands.h"
#include "stream/topic_watch.h"

namespace elek {
namespace {

// The source may be out of reach just when someone asks how things stand.
void count_waiting(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                   Report& report) {
  try {
    report.tables.back().batches.waiting =
        std::ranges::count_if(find_pending(transaction, table, table_id, {}, report),
                              [&](const Pending& pending) { return has_new_bytes(pending, table); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    report.warn("waiting files were not counted: " + error.describe());
  }
}

void measure_lag(Transaction& transaction, const TopicSource& topic, std::int64_t table_id, Report& report) {
  ledger::Partitions partitions;
  std::string group;
  if (table_id != 0 && ledger::knows_streams(transaction)) {
    partitions = ledger::read_partitions(transaction, table_id, topic.address.topic);
    group = ledger::group_of(transaction, table_id);
  }
  std::optional<kafka::Shape> shape;
  try {
    const std::optional<kafka::Shape> sent = kafka::Surveyor(topic.address, true).shape();
    shape = kafka::Surveyor(topic.address).shape();
    std::int64_t undecided = 0;
    if (sent && shape)
      for (const auto [all, committed] : std::views::zip(sent->partitions, shape->partitions))
        undecided += std::max<std::int64_t>(all.end - committed.end, 0);
    if (undecided != 0)
      report.warn(fmt::format("{}: {} for an open transaction, beside the lag", topic.address.topic,
                              counted(undecided, "offset waits", "offsets wait")));
    if (!shape) report.warn("the broker has no topic " + topic.address.topic);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    report.warn("the lag is not known: " + error.place().prefix(error.what()));
  }
  report.tables.back().topic = describe_topic(topic, group, partitions, shape ? &*shape : nullptr);
}

}  // namespace

void read_status(Transaction& transaction, const Pipeline& pipeline, Report& report) {
  const bool has_ledger = ledger::exists(transaction);
  for (const TableSettings& table : pipeline.tables) {
    report.tables.push_back(
        {.name = table.subject.name, .not_enforced = table.input.not_enforced(), .open_quarantine = 0});
    const std::int64_t table_id =
        has_ledger ? ledger::find_table(transaction, table.subject.target).value_or(0) : 0;
    if (table.topic) {
      measure_lag(transaction, *table.topic, table_id, report);
    } else {
      count_waiting(transaction, table, table_id, report);
    }
    if (table_id == 0) continue;
    ledger::read_totals(transaction, table_id, report.tables.back());
    if (ledger::knows_streams(transaction))
      report.tables.back().counts.lost += ledger::count_lost(transaction, table_id);
    count_unverified(transaction, table, table_id, report.tables.back());
    report.tables.back().open_quarantine = ledger::count_open_quarantine(transaction, table_id);
  }
  if (!has_ledger) return;
  read_audit(transaction, pipeline, report);
  list_incidents(transaction, false, report);
}

}  // namespace elek
