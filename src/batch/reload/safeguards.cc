#include "batch/reload/safeguards.h"

#include <fmt/format.h>

#include <ranges>

#include <fmt/ranges.h>
#include "batch/gate/fingerprint.h"
#include "batch/gate/gate.h"
#include "ledger/totals.h"
#include "store/table_sql.h"

namespace elek {
namespace {

void require_verified(std::int64_t unverified, const ledger::Batch& earlier) {
  if (unverified != 0)
    throw Error(ErrorKind::unavailable, "nothing was reloaded, as the validator is down", {earlier.name},
                "try again");
}

}  // namespace

void require_rows(const Judgement& judgement, const ledger::Batch& earlier) {
  if (!judgement.readable || judgement.ambiguous)
    throw Error(ErrorKind::input,
                "nothing was reloaded, as its rows cannot be read: " + judgement.hold->message,
                {earlier.name}, "mend the source's settings, or leave it out with --from and --to");
  require_verified(judgement.unverified, earlier);
}

void require_no_hold(LedgerPort& transaction, const TableSettings& sender, const ledger::Batch& earlier,
                     const Counts& counts, const std::optional<Hold>& hold) {
  require_verified(counts[Fate::unverified], earlier);
  const std::int64_t more = counts.rejected() - earlier.counts.rejected();
  std::string reason = sender.on_error == OnError::halt && more > 0
                           ? "it would halt, with " + counted(more, "more bad row")
                           : "";
  if (hold &&
      (hold->cause == Cause::rejected ? more > 0
                                      : !std::ranges::contains(ledger::decisions_on(transaction, earlier),
                                                               "release", &ledger::Decision::action)))
    reason =
        fmt::format("it would be held ({}): {}", name_of(hold->cause), sender.input.masking(hold->message));
  if (!reason.empty())
    throw Error(ErrorKind::input, "nothing was reloaded, as " + reason, {earlier.name},
                "mend the contract or the pipeline; or give --force to load it as it is, with bad rows in "
                "quarantine");
}

ReloadSafeguards::ReloadSafeguards(Transaction& transaction, const LoadedTable& table,
                                   std::span<const ledger::Batch> batches, bool is_forced,
                                   const Resources& resources)
    : transaction_(transaction), table_(table), is_forced_(is_forced) {
  const std::string& target = table.settings.subject.target;
  unread_ = std::ranges::count_if(
                ledger::batches_of_table(transaction, table.entry.id),
                [](const ledger::Batch& batch) { return batch.was_merged() && !batch.is_undone(); }) -
            std::ssize(batches);
  if (!is_forced) require_only_own_values(batches);
  if (compute_fingerprint(transaction, target, table.layout).fingerprint ==
      ledger::read_subject(transaction, target).fingerprint)
    return;
  if (unread_ != 0 || table.settings.adopt)
    throw Error(
        ErrorKind::input,
        fmt::format("something else has changed the table {}, and not all its rows can be read again, so "
                    "nothing was reloaded",
                    target),
        {},
        fmt::format(
            "restore it; or take it as it is with elek verify {} --accept --why REASON, and reload then",
            shell_word(table.settings.name())));
  take_as_changed(batches, resources);
}

ReloadSafeguards::Size ReloadSafeguards::size() const {
  TableReport totals;
  ledger::read_totals(transaction_, table_.entry.id, totals);
  const Counts& counts = totals.counts;
  return {ledger::read_subject(transaction_, table_.settings.subject.target).fingerprint.rows,
          counts[Fate::loaded] + counts[Fate::updated] + counts[Fate::duplicate] + counts[Fate::stale]};
}

// A reload deletes each row, and writes it anew.
void ReloadSafeguards::require_only_own_values(std::span<const ledger::Batch> batches) const {
  const std::string& target = table_.settings.subject.target;
  const auto refuse = [](const std::string& why) {
    throw Error(ErrorKind::input, "nothing was reloaded, as " + why, {},
                "give --force if the rows may be deleted and written anew");
  };
  for (const std::string& column : columns_beyond(transaction_.describe(target), table_.layout))
    if (transaction_.integer(fmt::format("SELECT 1 FROM {} WHERE {} IS NOT NULL LIMIT 1",
                                         transaction_.dialect().table(target), quote_name(column))) != 0)
      refuse(fmt::format("{} would lose its values in {}, which the contract does not have", target, column));
  if (const std::string accepted = ledger::last_accepted_at(transaction_, table_.entry.id);
      !accepted.empty() &&
      accepted >= ledger::recorded_at(transaction_, std::ranges::min(batches, {}, &ledger::Batch::id).id))
    refuse(target + " would lose the changes by hand that elek verify --accept has taken");
  if (table_.settings.adopt)
    refuse(target + " is adopted, so your own triggers and foreign keys may act on each deletion");
}

void ReloadSafeguards::take_as_changed(std::span<const ledger::Batch> batches,
                                       const Resources& resources) const {
  recount_fingerprint(transaction_, table_);
  ledger::note_wait(transaction_, table_.entry.id, "");
  Gate gate(transaction_, table_, resources);
  gate.begin_overrule();
  KeyGroups<RowPlace> foreign(resources.sixteenths(3));
  const std::set<std::int64_t> known = ledger::ids_of(batches);
  scan_rows(transaction_, transaction_.dialect().table(table_.settings.subject.target), table_.layout,
            [&](const StoredRow& row, std::string_view key) {
              if (!known.contains(row.batch))
                foreign.add({row.batch, row.line}, key, row.packed.substr(key.size()));
            });
  foreign.read(gate.rows().block_bytes(), [&](auto groups) {
    for (const auto& [key, items] : groups)
      gate.pass(key, StoredRow{items[0].row, items[0].label.batch, items[0].label.line}, std::nullopt);
    gate.write_block();
  });
  gate.finish();
}

std::vector<std::int64_t> ReloadSafeguards::count_values() const {
  const TableSettings& settings = table_.settings;
  std::vector<std::int64_t> counts(settings.subject.columns.size());
  const auto sums = std::views::transform(settings.subject.columns, [](const Column& column) {
    return "count(" + quote_name(column.name) + ')';
  });
  const auto add = [&](const std::string& target) {
    transaction_.query(
        fmt::format("SELECT {} FROM {}", fmt::join(sums, ", "), transaction_.dialect().table(target)), {},
        [&](SqlRow row) {
          for (const auto [count, cell] : std::views::zip(counts, row)) count += cell.integer();
        });
  };
  add(settings.subject.target);
  if (settings.history) add(settings.history->target);
  return counts;
}

void ReloadSafeguards::note_outline(const Outline& outline, const Input& input, const std::string& batch) {
  if (outline.unknown.empty()) return;
  for (std::size_t column = 0; column < outline.present.size(); ++column)
    if (const auto stored = input.contract.find(input.sent.fields[column].column.name);
        stored && !outline.present[column] && input.shaping.derivation_of(column) == nullptr)
      maybe_renamed_.try_emplace(*stored, batch);
}

void ReloadSafeguards::verify(const std::set<std::int64_t>& new_batches) const {
  if (is_forced_) return;
  // A snapshot deletes the old keys.
  if (unread_ != 0 && (table_.settings.merge.replace != Replace::table || table_.entry.is_shared))
    require_no_new_keys(new_batches);
  if (maybe_renamed_.empty()) return;
  const std::vector<std::int64_t> values = count_values();
  for (const auto& [column, batch] : maybe_renamed_)
    if (const std::string& name = table_.settings.subject.columns[column].name;
        values[column] < values_before_[column])
      throw Error(ErrorKind::input,
                  fmt::format("nothing was reloaded, as it lacks the column {}, which would lose {}", name,
                              counted(values_before_[column] - values[column], "value")),
                  {batch},
                  fmt::format("if it has it under a former name, give the source columns: {{{}: THAT_NAME}}; "
                              "or give --force",
                              name));
}

void ReloadSafeguards::require_no_new_keys(const std::set<std::int64_t>& new_batches) const {
  const Size after = size();
  const std::int64_t more =
      after.rows - before_.rows - std::max<std::int64_t>(after.accepted - before_.accepted, 0);
  if (more > 0 &&
      transaction_.integer(fmt::format("SELECT 1 FROM {} WHERE _elek_batch NOT IN ({}) LIMIT 1",
                                       transaction_.dialect().table(table_.settings.subject.target),
                                       fmt::join(new_batches, ","))) != 0)
    throw Error(
        ErrorKind::input,
        fmt::format("nothing was reloaded, as {} under new keys, and could count twice beside the same rows "
                    "of batches that are not read again",
                    counted(more, "row would come", "rows would come")),
        {}, "see those batches with --force --dry-run; if the rows are different ones, give --force");
}

}  // namespace elek
