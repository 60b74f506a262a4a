#include "batch/judging/sequence_numbers.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace elek {

void SequenceNumbers::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot,
                           std::size_t /*worker*/) {
  constexpr std::int64_t number_max = 1LL << 61;  // so that no difference of two overflows
  constexpr std::size_t sender_bytes_max = 500;
  const Sequence& sequence = *table_.sequence;
  slots_[slot].clear();
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const auto cell = [&](std::size_t column) { return chunk.columns[column].values[row]; };
    const Value number = cell(sequence.column);
    if (verdict.malformed(row) || number.is_null() || number.integer() > number_max ||
        number.integer() < -number_max || std::ranges::any_of(sequence.by, &Value::is_null, cell))
      continue;
    // The sender's name may be what was forgotten.
    if (verdict.forgotten(row) && verdict.forgotten_by(sequence.by)) continue;
    std::string sender;
    for (const std::size_t column : sequence.by) {
      const Type type = table_.subject.columns[column].type;
      if (sequence.by.size() == 1) sender = to_text(cell(column), type);
      if (sequence.by.size() > 1) append_json(sender += sender.empty() ? "" : ", ", cell(column), type);
    }
    if (sender.size() > sender_bytes_max) sender = fmt::format("{:016x}", hash_of(sender));
    slots_[slot].push_back({std::move(sender), number.integer(), chunk.origins[row].line});
  }
}

void SequenceNumbers::consume(std::size_t slot) {
  for (const auto& [sender, number, line] : slots_[slot]) {
    auto& runs = senders_[sender];
    const auto after = runs.upper_bound(number);
    const bool joins = after != runs.begin() && std::prev(after)->second.last >= number - 1;
    Run& run = joins ? std::prev(after)->second : runs.emplace_hint(after, number, Run{number, line})->second;
    run.last = std::max(run.last, number);
    if (after == runs.end() || after->first != run.last + 1) continue;
    run.last = after->second.last;
    runs.erase(after);
  }
}

ledger::NumberRuns SequenceNumbers::runs(const std::function<Micros(std::int64_t line)>& arrival_of) const {
  ledger::NumberRuns all;
  for (const auto& [sender, runs] : senders_)
    for (const auto& [first, run] : runs)
      all[sender].push_back({first, run.last, arrival_of(run.line) + table_.sequence->grace});
  return all;
}

bool report_overdue(Store& store, const TableSettings& table, std::int64_t table_id, Micros moment,
                    Report& report, TableReport& result) {
  if (!table.sequence || !ledger::has_overdue_numbers(*store.read(), table_id, moment)) return false;
  const auto transaction = store.write_table(table.subject.target);
  const std::int64_t lost = ledger::declare_lost(*transaction, table_id, moment);
  transaction->commit();
  result.counts.lost = std::min<std::int64_t>(result.counts.lost + lost, 1LL << 62);
  if (lost != 0)
    report.warn(fmt::format("{}: gave up waiting for {} of {}; the view elek_missing lists them",
                            table.subject.name, counted(result.counts.lost, "number"),
                            table.subject.columns[table.sequence->column].name));
  return lost != 0;
}

}  // namespace elek
