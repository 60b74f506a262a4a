#include "batch/undo/reversal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "batch/gate/gate.h"
#include "batch/gate/witness.h"
#include "batch/merging/row_keeper.h"
#include "batch/profile/profile.h"
#include "ledger/positions/extracts.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/quarantine/succession.h"
#include "ledger/undone.h"

namespace elek {
namespace {

// Returns the id of the write that loaded the batch.
std::int64_t require_reversible(Gate& gate, const ledger::Batch& batch) {
  const Micros undo_for = gate.table.settings.undo_for;
  const std::optional<Write> load = ledger::undoable_load(gate.transaction, batch);
  if (!load || (load->logged_at < now() - undo_for && !batch.is_undone()))
    throw Error(
        ErrorKind::input,
        fmt::format("it cannot be {}, as {}", batch.is_undone() ? "brought back" : "undone",
                    undo_for == 0 ? "the table has undo_for: 0"
                                  : "it is too old: it was loaded before undo_for began, before a migration "
                                    "or verify --accept, or by a release of elek without undo"),
        {batch.name}, "send the right rows as a new batch");
  if (const std::string& column = gate.log.layouts().at(load->layout_id).converter.left_out();
      !column.empty())
    throw Error(ErrorKind::input,
                fmt::format("it has written the column {}, which the contract no longer has", column),
                {batch.name}, "put the column back for the time of the undo");
  return load->id;
}

// Refolds some keys with a change to their pasts.
class Reversal {
 public:
  Reversal(Transaction& transaction, const LoadedTable& table, std::set<std::int64_t> reversed,
           const Resources& resources)
      : gate(transaction, table, resources), ids_(std::move(reversed)) {}

  void refold(const Write& write, const std::function<void(Past&, ledger::PastReader&)>& change,
              const std::function<bool(const Past&)>& is_touched = {}) {
    ledger::PastReader reader(gate.log, gate.rows(), ids_);
    gate.begin(write);
    const auto visit = [&](Past& past) {
      if (is_touched && !is_touched(past)) return;
      const std::optional<StoredRow> present = fold_.run(past).row;
      change(past, reader);
      refold_key(past, present);
    };
    reader.read(keys, visit, [&] { gate.write_block(); });
  }

  // Once the ledger has the new state of the reversed batches.
  Reversed finish(std::span<const ledger::Batch> brought_back = {}) {
    update_ledger(brought_back);
    gate.finish();
    return std::move(result_);
  }

  Gate gate;
  ledger::WantedKeys keys{gate.log};
  IntegrityCheck* integrity = nullptr;

 private:
  [[nodiscard]] bool is_reversed(std::int64_t batch) const { return ids_.contains(batch); }

  // Where late rows are refused, those verdicts stand, and no other row counts as late.
  [[nodiscard]] Counts counts_of(const Event& event, const Event::Outcome& outcome) const {
    Counts counts{.deleted = outcome.deletes ? 1 : 0};
    if (outcome.fate) ++counts[*outcome.fate];
    if (const auto& window = table_.settings.subject.window;
        outcome.fate == Fate::loaded && window && !window->quarantine_late)
      counts.late =
          is_late(*window, table_.layout.value(event.row.packed, table_.layout.slot_of(window->column)),
                  window->closed_before(event.arrival))
              ? 1
              : 0;
    return counts;
  }

  // Each event still has the outcome that it had.
  void refold_key(Past& past, const std::optional<StoredRow>& present) {
    before_.clear();
    std::ranges::transform(past.events, std::back_inserter(before_), &Event::outcome);
    std::map<std::size_t, std::vector<Reason>> conflicts;
    KeyState state = past.first;
    for (std::size_t index = 0; index < past.events.size(); ++index) {
      fold_.step(state, past.events, index);
      if (past.events[index].outcome.fate == Fate::conflict)
        conflicts[index] = fold_.differences(state, past.events[index]);
    }
    bool is_new = state.row && is_reversed(state.row->batch);  // to the table
    for (std::size_t index = 0; index < past.events.size(); ++index) {
      const Event& event = past.events[index];
      const Event::Outcome& was = before_[index];
      is_new = is_new || (state.row == event.row && (was.fate == Fate::stale || was.fate == Fate::conflict));
      if (was.fate != event.outcome.fate || was.deletes != event.outcome.deletes)
        move_fate(event, was, conflicts[index]);
    }
    gate.touch(state.key);
    if (state.row != present || (past.now && is_reversed(past.now->batch)))
      move_row(state.key, past.now, state.row, is_new);
  }

  void move_fate(const Event& event, const Event::Outcome& was, const std::vector<Reason>& reasons) {
    const auto [batch, line] = event.place();
    (moved_[batch] += counts_of(event, event.outcome)) -= counts_of(event, was);
    if (event.outcome.fate == Fate::conflict)
      new_conflicts_.add(batch, line, Fate::conflict, reasons, table_.layout.to_json(event.row.packed));
    if (is_reversed(batch)) return;
    result_.refated += was.fate ? 1 : 0;
    if (was.fate == Fate::conflict) settled_conflicts_[batch].push_back(line);
  }

  void move_row(std::string_view key, const std::optional<StoredRow>& before,
                const std::optional<StoredRow>& after, bool is_new) {
    if (before != after) gate.pass(key, before, after);
    const std::array rows{before.value_or(StoredRow{}).packed, after.value_or(StoredRow{}).packed};
    if (rows[0] == rows[1]) return;
    if (integrity != nullptr) integrity->note(rows[0], rows[1], is_new);
    const auto shown_row = [&](std::string_view row) {
      return row.empty() ? "" : table_.layout.to_json(row, true);
    };
    if (++(!before ? result_.added : after ? result_.changed : result_.removed) <= 3)
      result_.samples.push_back({shown_row(rows[0]), shown_row(rows[1])});
  }

  void update_ledger(std::span<const ledger::Batch> brought_back) {
    Transaction& transaction = gate.transaction;
    std::set<std::int64_t> touched = ids_;
    for (const auto& [id, lines] : settled_conflicts_) {
      ledger::close_as_replayed(transaction, *touched.insert(id).first, lines);
      ledger::write_reasons(transaction, id, ledger::recount_reasons(transaction, gate.log.batches[id]));
    }
    for (const auto& [id, rows] : new_conflicts_.write(transaction)) touched.insert(id);
    for (const auto& [id, counts] : moved_)
      if (const ledger::Batch& batch = gate.log.batches[id]; !is_reversed(id))
        ledger::write_counts(transaction, batch, (Counts(batch.counts) += counts).rebalanced());
    for (const ledger::Batch& batch : brought_back)
      ledger::recount_brought_back(transaction, batch, moved_[batch.id]);
    for (const auto& [id, batch] : ledger::read_batches(transaction, touched)) {
      if (batch.state != "superseded")
        ledger::resettle_entries(transaction, batch, table_.reader_of(batch).settings.merge.replace);
      gate.log.batches.assume(batch);
    }
  }

  const LoadedTable& table_ = gate.table;
  const Fold& fold_ = gate.log.fold;
  std::set<std::int64_t> ids_;
  std::vector<Event::Outcome> before_;    // of the key at hand
  std::map<std::int64_t, Counts> moved_;  // by batch
  RowKeeper new_conflicts_{table_.input.protection, gate.log.resources};
  std::map<std::int64_t, std::vector<std::int64_t>> settled_conflicts_;  // lines, by batch
  Reversed result_;
};

void reverse(Past& past, ledger::PastReader& reader) { reader.reverse(past); }

}  // namespace

Reversed reverse_batches(Transaction& transaction, const LoadedTable& table,
                         std::span<const ledger::Batch> batches, IntegrityCheck& integrity,
                         Session& session) {
  require_witness(transaction, table);
  for (const LoadedTable* sender : senders_of(table)) {
    const ledger::SourceId source = sender->entry.source_id;
    if (batches[0].is_undone() || !std::ranges::contains(batches, source, &ledger::Batch::source_id) ||
        ledger::read_profile(transaction, source).empty())
      continue;
    Profile profile = Profile::read(transaction, *sender);
    for (const ledger::Batch& batch : batches) profile.forget(batch.id);
    profile.write(transaction, source);
  }
  const std::set<std::int64_t> ids = ledger::ids_of(batches);
  Reversal reversal(transaction, table, ids, session.resources);
  reversal.integrity = &integrity;
  Write write{.batch_id = batches[0].id,
              .kind = Write::Kind::reversal,
              .first_refolded = std::numeric_limits<std::int64_t>::max()};
  for (const ledger::Batch& batch : batches)
    write.first_refolded = std::min(write.first_refolded, require_reversible(reversal.gate, batch));
  reversal.keys.add_those_of(ids);
  reversal.refold(write, reverse, [&](const Past& past) {
    return std::ranges::any_of(past.events,
                               [&](const Event& event) { return ids.contains(event.write->batch_id); });
  });
  const bool brings_back = batches[0].is_undone();
  brings_back ? ledger::mark_brought_back(transaction, batches) : ledger::mark_undone(transaction, batches);
  return reversal.finish(brings_back ? batches : batches.first(0));
}

void withdraw_batches(Transaction& transaction, const LoadedTable& table,
                      std::span<const ledger::Batch> batches, const Resources& resources) {
  const std::set<std::int64_t> ids = ledger::ids_of(batches);
  Reversal reversal(transaction, table, ids, resources);
  reversal.keys.add_those_of(ids);
  reversal.keys.add_stored(fmt::format("_elek_batch IN ({})", fmt::join(ids, ",")));
  reversal.refold({.batch_id = batches[0].id,
                   .kind = Write::Kind::reversal,
                   .first_refolded = ledger::first_load_of(transaction, table.entry.id, ids)},
                  reverse);
  for (const std::int64_t id : ids) ledger::update_batch(transaction, id, {{"state", "superseded"}});
  reversal.finish();
}

void put_in_place(Transaction& transaction, const LoadedTable& table, const std::set<std::int64_t>& batches,
                  const Resources& resources) {
  Reversal reversal(transaction, table, {}, resources);
  const Write write{.id = reversal.gate.log.last_id + 1,
                    .batch_id = *batches.begin(),
                    .kind = Write::Kind::reordering,
                    .first_refolded = ledger::first_load_of(transaction, table.entry.id, batches)};
  reversal.keys.add_those_of(batches);
  reversal.refold(
      write, [&](Past& past, ledger::PastReader&) { reversal.gate.log.fold.reorder(past.events, write); });
  reversal.finish();
}

}  // namespace elek
