#include "batch/undo/reversal.h"

#include <fmt/format.h>

#include <ranges>

#include "batch/apply/change_writer.h"
#include "batch/apply/row_keeper.h"
#include "batch/history/history_writer.h"
#include "batch/undo/remerger.h"
#include "ledger/past/undone.h"
#include "ledger/quarantine.h"
#include "store/table_sql.h"

namespace elek {
namespace {

// The place of the first step that has to be read.
std::size_t find_first_step(Journal& journal, std::span<const ledger::Batch> batches) {
  const std::vector<Step>& steps = journal.steps;
  const auto place_of = [&](std::int64_t batch) {
    return static_cast<std::size_t>(
        std::ranges::find_if(steps,
                             [&](const Step& step) { return step.is_first && step.batch_id == batch; }) -
        steps.begin());
  };
  const Micros undo_for = journal.table.settings.undo_for;
  std::size_t first = steps.size();
  for (const ledger::Batch& batch : batches) {
    const std::size_t place = place_of(batch.id);
    if (place == steps.size() || (steps[place].logged_at < now() - undo_for && !batch.is_undone()))
      throw Error(ErrorKind::input,
                  fmt::format("it cannot be {}, as {}", batch.is_undone() ? "brought back" : "undone",
                              undo_for == 0 ? "the table has undo_for: 0"
                                            : "it is too old: it was loaded before undo_for began, before a "
                                              "migration or a forget, or by a release of elek without undo"),
                  {batch.name}, "send the right rows as a new batch");
    if (const std::string& column = steps[place].layout->converter.left_out(); !column.empty())
      throw Error(ErrorKind::input,
                  fmt::format("it has written the column {}, which the contract no longer has", column),
                  {batch.name}, "put the column back for the time of the undo");
    first = std::min(first, place);
    // Its predecessor's step knows the lines that decide between a stored row and one in quarantine.
    if (const ledger::Batch& earlier = journal.batches[steps[place].earlier];
        earlier.counts.rejected() + earlier.counts[Fate::unverified] != 0)
      first = std::min(first, place_of(earlier.id));
  }
  // Any earlier file may have a row that comes back.
  if (journal.table.settings.merge.replace == Replace::file && !journal.table.layout.keyless()) first = 0;
  for (std::size_t place = steps.size(); place-- > first;)
    if (steps[place].is_reversal) first = std::min(first, journal.place_of(steps[place].earlier));
  return first;
}

std::set<std::int64_t> toggled(std::set<std::int64_t> ids, std::span<const ledger::Batch> batches) {
  for (const ledger::Batch& batch : batches)
    if (ids.erase(batch.id) == 0) ids.insert(batch.id);
  return ids;
}

class Reversal {
 public:
  Reversal(Transaction& transaction, const LoadedTable& table, std::span<const ledger::Batch> batches,
           IntegrityCheck& integrity, Session& session)
      : transaction_(transaction),
        table_(table),
        batches_(batches),
        integrity_(integrity),
        resources_(session.resources) {
    if (table.settings.history) history_.emplace(transaction, table, resources_);
  }

  Reversed run() {
    Timelines timelines(resources_);
    want_keys(timelines);
    timelines.read(journal_, first_step_, writer_.rows(), [&](std::span<const Timeline> block) {
      present_.prepare(block);
      wanted_.prepare(block);
      std::vector<Change> changes;
      for (const Timeline& timeline : block) reverse_key(timeline, changes);
      for (const Change& change : changes) log_.add(change, JournalEntry::Kind::merged);
      writer_.apply(changes);
    });
    log_.flush();
    writer_.finish();
    update_ledger();
    if (history_) history_->finish_reversal(batches_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_reversed(std::int64_t batch) const { return own_ids_.contains(batch); }

  void want_keys(Timelines& timelines) {
    std::set<std::int64_t> own_steps;
    std::set<std::int64_t> swept_files;
    bool wants_all = false;
    for (const Step& step : journal_.steps) {
      if (!is_reversed(step.batch_id) || step.is_reversal) continue;
      own_steps.insert(step.id);
      wants_all = wants_all || step.fills || step.layout->policy.replace == Replace::table;
      if (step.swept) swept_files.insert(step.batch->file_id);
    }
    const std::string target = transaction_.dialect().table(table_.settings.subject.target);
    const auto want_stored = [&](const std::string& rows) {
      scan_keys(transaction_, rows, table_.layout, [&](std::string_view key) { timelines.want(key); });
    };
    if (wants_all) want_stored(target);
    for (const std::int64_t file : wants_all ? std::set<std::int64_t>() : swept_files)
      want_stored(fmt::format("{} WHERE _elek_batch IN ({})", target, ledger::versions_query(file)));
    if (wants_all || !swept_files.empty()) return timelines.want_all_logged();
    ledger::read_entries(
        transaction_, table_.entry.id, [&](std::int64_t step) { return own_steps.contains(step); },
        [&](std::int64_t, const JournalEntry& entry, std::string_view) { timelines.want(entry.key); });
  }

  // Under this policy a snapshot leaves an unchanged row as it is, so it does not matter which one has it.
  [[nodiscard]] bool may_stay(const StoredRow& row, const StoredRow& wanted) const {
    const MergePolicy& policy = table_.settings.merge;
    return row.packed == wanted.packed && policy.replace == Replace::table &&
           policy.on_change == OnChange::conflict && !is_reversed(row.batch);
  }

  void reverse_key(const Timeline& timeline, std::vector<Change>& changes) {
    const Remerger::Outcome present = present_.merge(timeline);
    const Remerger::Outcome wanted = wanted_.merge(timeline);
    move_fates(timeline.key, present, wanted);
    if (present.row == wanted.row || wanted.row == timeline.now ||
        (wanted.row && timeline.now && may_stay(*timeline.now, *wanted.row)))
      return;
    const Change& change = changes.emplace_back(Change::between(timeline.key, timeline.now, wanted.row));
    if (change.before.packed == change.after.packed) return;
    // It may be from before the history was kept.
    if (history_ && wanted.row && wanted.row->batch != 0)
      history_->see({wanted.row->batch, wanted.row->line,
                     table_.instant(journal_.batches[wanted.row->batch].arrival), false},
                    timeline.key, wanted.row->packed);
    const Remerger::RowFate* was = wanted.row ? present.fate_of(*wanted.row) : nullptr;
    integrity_.note(change, wanted.row && (is_reversed(wanted.row->batch) ||
                                           (was != nullptr &&
                                            (was->fate == Fate::stale || was->fate == Fate::conflict))));
    std::int64_t& count = change.op == Change::Op::insert   ? result_.added
                          : change.op == Change::Op::update ? result_.changed
                                                            : result_.removed;
    if (++count <= 3)
      result_.samples.push_back({shown_row(change.before.packed), shown_row(change.after.packed)});
  }

  [[nodiscard]] std::string shown_row(std::string_view row) const {
    return row.empty() ? "" : table_.layout.to_json(row, true);
  }

  void move_fates(std::string_view key, const Remerger::Outcome& present, const Remerger::Outcome& wanted) {
    std::map<std::pair<std::int64_t, std::int64_t>, Fate> before;
    for (const Remerger::RowFate& each : present.fates) before[{each.row.batch, each.row.line}] = each.fate;
    for (const auto& [row, fate, reasons, arrival] : wanted.fates) {
      const auto found = before.find({row.batch, row.line});
      const std::optional<Fate> was = found != before.end() ? std::optional(found->second) : std::nullopt;
      if (was == fate) continue;
      result_.refated += was ? 1 : 0;
      if (fate == Fate::conflict)
        new_conflicts_.add(row.batch, row.line, fate, reasons, table_.layout.to_json(row.packed));
      if (was == Fate::conflict) settled_conflicts_[row.batch].push_back(row.line);
      if (!history_) continue;
      history_->touch(key);
      // It may have been a conflict when it was last merged.
      if (fate != Fate::conflict && fate != Fate::quarantined && (!was || was == Fate::conflict) &&
          table_.settings.merge.on_change == OnChange::conflict)
        history_->see({row.batch, row.line, table_.instant(arrival), false}, key, row.packed);
    }
  }

  void update_ledger() {
    for (const ledger::Batch& batch : batches_) {
      if (batch.is_undone()) ledger::mark_brought_back(transaction_, batch, wanted_.counts[batch.id]);
      if (!batch.is_undone()) ledger::mark_undone(transaction_, batch, present_.counts[batch.id]);
    }
    for (const std::int64_t id : std::views::keys(present_.counts)) wanted_.counts.try_emplace(id);
    for (const auto& [id, counts] : wanted_.counts) {
      if (is_reversed(id) || counts == present_.counts[id]) continue;
      const ledger::Batch& batch = journal_.batches[id];
      ledger::write_counts(transaction_, batch, (Counts(batch.counts) += counts) -= present_.counts[id]);
    }
    std::set<std::int64_t> touched = own_ids_;
    for (const auto& [id, lines] : settled_conflicts_)
      ledger::close_conflicts(transaction_, *touched.insert(id).first, lines);
    for (const auto& [id, rows] : new_conflicts_.write(transaction_)) touched.insert(id);
    for (const std::int64_t id : touched) {
      const ledger::Batch& batch = journal_.batches[id];
      ledger::write_reasons(transaction_, id, ledger::recount_reasons(transaction_, batch));
      if (batch.file_id != 0 && (batch.file_date || table_.settings.merge.replace != Replace::none))
        ledger::reopen_last_version(transaction_, batch);
      if (history_) history_->forget_rejected(id);
    }
  }

  Transaction& transaction_;
  const LoadedTable& table_;
  std::span<const ledger::Batch> batches_;
  IntegrityCheck& integrity_;
  const Resources& resources_;
  std::set<std::int64_t> own_ids_ = toggled({}, batches_);
  Journal journal_{transaction_, table_};
  std::size_t first_step_ = find_first_step(journal_, batches_);
  std::set<std::int64_t> undone_ = ledger::undone_batches(transaction_);
  Remerger present_{journal_, undone_};
  Remerger wanted_{journal_, toggled(undone_, batches_)};
  ChangeWriter writer_{transaction_, table_};
  ledger::JournalWriter log_{transaction_,
                             {.table_id = table_.entry.id,
                              .batch_id = batches_[0].id,
                              .layout_id = table_.entry.layout_id,
                              .is_reversal = true,
                              .earlier = journal_.steps[first_step_].id,
                              .logged_at = now()}};
  RowKeeper new_conflicts_{table_.input.protection, resources_};
  std::map<std::int64_t, std::vector<std::int64_t>> settled_conflicts_;  // lines, by batch
  std::optional<HistoryWriter> history_;
  Reversed result_;
};

}  // namespace

Reversed reverse_batches(Transaction& transaction, const LoadedTable& table,
                         std::span<const ledger::Batch> batches, IntegrityCheck& integrity,
                         Session& session) {
  return Reversal(transaction, table, batches, integrity, session).run();
}

}  // namespace elek
