#include "batch/reload/reloading.h"

#include <fmt/format.h>

#include <deque>
#include <ranges>

#include "base/interrupt.h"
#include "batch/gate/gate.h"
#include "batch/loading/reading.h"
#include "batch/loading/second_tries.h"
#include "batch/reload/safeguards.h"
#include "batch/table/orphans.h"
#include "batch/undo/reversal.h"
#include "ledger/pruning.h"
#include "ledger/quarantine/reloaded.h"
#include "ledger/totals.h"
#include "store/forwarding_transaction.h"

namespace elek {
namespace {

// A batch has turned out to be gone only as it was read.
struct HasGone : std::exception {};
// Rows would refer to parents that are not there, beyond those that did before.
struct HasNewOrphans : std::exception {};

// What an earlier try has shown to be needed.
struct Care {
  bool reads_first = false;  // each batch twice, to learn whether it is there
  bool checks_all_parents = false;
};

ExternalValidator keeping_out(const std::vector<std::int64_t>& lines) {
  return [&lines](const Chunk& chunk, Verdict& verdict) {
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      if (!verdict.rejected(row) && std::ranges::binary_search(lines, chunk.origins[row].line))
        verdict.reject(row, {"", "reloaded", "a person has decided on this row"});
    verdict.close();
  };
}

// Compaction may have taken some of a range's messages.
bool is_whole(const Judgement& judgement, const ledger::Batch& earlier, const Input& input) {
  return earlier.kind != BatchKind::range || !input.flattener->unnest().empty() ||
         judgement.received >= earlier.counts.received;
}

bool can_be_read(TableLoader& loader, const ledger::Batch& batch) {
  const auto again = loader.feed->reread(batch);
  ChunkSinks nowhere({});
  const LoadedTable& table = loader.to.table;
  const auto judgement =
      again ? again->read({table.input, table.settings.name(), loader.to.session}, nowhere) : std::nullopt;
  return judgement && is_whole(*judgement, batch, table.input);
}

class Reloading {
 public:
  Reloading(Destination to, const ReloadScope& scope, const FeedOptions& options, Care care)
      : to_(to),
        scope_(scope),
        table_(to.table),
        spares_orphans_(!care.checks_all_parents && has_lost_parents()) {
    for (LoadedTable* sender : senders_of(table_)) sender->defers_history = true;
    result_.results.resize(scope.senders.size());
    for (const auto [asked, result] : std::views::zip(scope.senders, result_.results)) {
      const LoadedTable& sender = table_.reader_of({.source_id = asked->entry.source_id});
      sender.erasures = to.table.erasures;
      TableLoader& loader =
          loaders_.emplace_back(Destination{store_, sender, to.run_id, to.session, result}, options);
      choices_.push_back(
          choose_reloaded(*transaction_, sender, scope.interval, [&](const ledger::Batch& batch) {
            stop_if_interrupted();
            return care.reads_first ? can_be_read(loader, batch) : loader.feed->reread(batch) != nullptr;
          }));
    }
  }

  Reloaded run() {
    const std::vector<ledger::Batch> batches = in_arrival_order();
    if (!batches.empty()) replace(batches);
    for (const auto [loader, choice] : std::views::zip(loaders_, choices_)) settle(loader, choice);
    transaction_->commit();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool has_lost_parents() const {
    return std::ranges::any_of(table_.settings.parents, [&](const Parent& parent) {
      TableReport totals;
      ledger::read_totals(*transaction_, ledger::find_table(*transaction_, parent.target).value_or(0),
                          totals);
      return totals.counts.deleted != 0;
    });
  }

  [[nodiscard]] std::int64_t count_spared_orphans() const {
    if (!spares_orphans_) return 0;
    std::int64_t count = 0;
    for (const Parent& parent : table_.settings.parents)
      count += transaction_->integer("SELECT count(*) FROM " +
                                     orphans_of(transaction_->dialect(), table_.settings.subject, parent));
    return count;
  }

  // Senders have only time in common, so their lists are merged and not sorted.
  [[nodiscard]] std::vector<ledger::Batch> in_arrival_order() const {
    std::vector<ledger::Batch> all;
    for (const ReloadChoice& choice : choices_) {
      std::vector<ledger::Batch> merged;
      std::ranges::merge(
          all, choice.batches, std::back_inserter(merged),
          [](const ledger::Batch& a, const ledger::Batch& b) { return compare_arrival(a, b) < 0; });
      all = std::move(merged);
    }
    return all;
  }

  void replace(std::span<const ledger::Batch> batches) {
    const Resources& resources = to_.session.resources;
    const std::int64_t last_write =
        ledger::read_subject(*transaction_, table_.settings.subject.target).last_log_id;
    const std::int64_t orphans = count_spared_orphans();
    ReloadSafeguards safeguards(*transaction_, table_, batches, scope_.is_forced, resources);
    withdraw_batches(*transaction_, table_, batches, resources);
    for (const ledger::Batch& batch : batches)
      reload(*std::ranges::find(loaders_, batch.source_id,
                                [](const TableLoader& loader) { return loader.to.table.entry.source_id; }),
             batch, safeguards);
    if (table_.logged().keeps_writes && is_overtaken(batches.front()))
      put_in_place(*transaction_, table_, new_ids_, resources);
    if (count_spared_orphans() > orphans) throw HasNewOrphans();
    if (table_.settings.history) {
      Gate gate(*transaction_, to_.table, resources);
      gate.touch_all();
      gate.finish();
    }
    safeguards.verify(new_ids_);
    ledger::stamp_writes(*transaction_, table_.entry.id, last_write);
    for (const auto& [id, batch] : ledger::read_batches(*transaction_, new_ids_)) count(batch);
    ledger::record_decision(*transaction_, table_.settings.name(), "reload", rows_, scope_.why);
  }

  // Whether the order of loading may no longer be that of arrival.
  [[nodiscard]] bool is_overtaken(const ledger::Batch& first) const {
    const auto& last = choices_[0].last_unread;
    return table_.entry.is_shared ||
           (last && compare_arrival(*last, first) > 0 && table_.settings.merge.replace != Replace::table);
  }

  void reload(TableLoader& loader, const ledger::Batch& earlier, ReloadSafeguards& safeguards) {
    const std::unique_ptr<PendingBatch> batch = loader.feed->reread(earlier);
    if (!batch) throw HasGone();
    batch->entry = earlier;
    const std::vector<std::int64_t> decided = ledger::decided_lines(*transaction_, earlier.id);
    const BatchJudge usual = loader.judge.with(earlier.doubts);
    const BatchJudge judge = decided.empty() ? usual.with({}) : usual.asking(keeping_out(decided));
    BatchWriter writer(loader.to, *batch);
    if (!writer.read(judge) ||
        (writer.judgement().readable && !is_whole(writer.judgement(), earlier, table_.input)))
      throw HasGone();
    require_rows(writer.judgement(), earlier);
    safeguards.note_outline(writer.judgement().outline, loader.settings.input, earlier.name);
    if (spares_orphans_) {
      const std::vector<std::int64_t> rejected = ledger::rejected_lines(*transaction_, earlier.id);
      for (LoadedTable* sender : senders_of(table_)) sender->only_lines_to_need_parents = rejected;
    }
    const BatchOutcome outcome = writer.write_reloaded(earlier);
    const ledger::Batch& entry = batch->entry;
    new_ids_.insert(entry.id);
    to_.session.report.warn_of(writer.judgement().warnings);
    const ledger::Inherited inherited = ledger::inherit_entries(*transaction_, earlier, entry.id, decided);
    result_.revived += inherited.revived;
    if (inherited.converted != 0)
      result_.left.emplace_back(entry.name, entry.sender, inherited.converted, Obstacle::mended_by_hand);
    judge_entries(loader, entry, inherited.edited, MergeScope::Rows::retried);
    judge_entries(loader, entry, inherited.overwriting, MergeScope::Rows::overwriting);
    const Counts counts = ledger::read_batch(*transaction_, entry.id).counts;
    if (!scope_.is_forced) require_no_hold(*transaction_, loader.settings, earlier, counts, outcome.hold);
    // Pruning joins ranges, and counts all but the first with the pruned ones.
    if (earlier.kind == BatchKind::range && counts.received > earlier.counts.received)
      ledger::take_from_pruned(*transaction_, entry.table_id, counts.received - earlier.counts.received);
    loader.to.result.counts.forgotten += outcome.counts.forgotten;
    loader.to.result.repairs += outcome.repairs;
  }

  static void judge_entries(TableLoader& loader, const ledger::Batch& batch,
                            std::span<const std::int64_t> ids, MergeScope::Rows rows) {
    TableReport unused;
    for (const auto some : std::views::chunk(ids, 5000))
      judge_again(loader, unused, {batch}, {.ids = {some.begin(), some.end()}}, rows);
  }

  void count(const ledger::Batch& batch) {
    for (TableLoader& loader : loaders_) {
      if (loader.to.table.entry.source_id != batch.source_id) continue;
      ++loader.to.result.batches.committed;
      loader.to.result.counts += batch.counts;
      loader.to.result.reasons.add(ledger::read_reasons(*transaction_, batch.id));
      rows_ += batch.counts.received;
    }
  }

  // Counts the rows that stay as they were read.
  void settle(const TableLoader& loader, const ReloadChoice& choice) {
    const LoadedTable& sender = loader.to.table;
    for (const ledger::SourceEntry& source : ledger::sources_of(*transaction_, sender.entry.id))
      if (source.id == sender.entry.source_id && !scope_.interval.given())
        settle_reading(*transaction_, sender.settings, source);
    if (choice.left.empty()) return;
    std::map<std::int64_t, std::int64_t> rows;
    transaction_->query(fmt::format("SELECT _elek_batch, count(*) FROM {} GROUP BY 1",
                                    transaction_->dialect().table(sender.settings.subject.target)),
                        {}, [&](SqlRow row) { rows[row[0].integer()] = row[1].integer(); });
    const auto ids = std::views::keys(choice.left);
    for (const auto& [id, batch] : ledger::read_batches(*transaction_, {ids.begin(), ids.end()})) {
      // A row that a later batch has in its place keeps the id of the first that had it.
      const std::int64_t heir = ledger::newest_whole(*transaction_, batch, sender.settings.merge.replace).id;
      if (!new_ids_.contains(heir) || (table_.settings.history && choice.left.at(id) == Obstacle::gone))
        result_.left.emplace_back(batch.name, batch.sender, new_ids_.contains(heir) ? 0 : rows[id],
                                  choice.left.at(id));
    }
  }

  Destination to_;
  const ReloadScope& scope_;
  std::unique_ptr<Transaction> transaction_ = to_.write_current();
  StoreWithin store_{*transaction_};
  LoadedTable table_;
  bool spares_orphans_;  // a row keeps its place though its parent has been deleted since it came
  Reloaded result_;
  std::deque<TableLoader> loaders_;
  std::vector<ReloadChoice> choices_;
  std::set<std::int64_t> new_ids_;
  std::int64_t rows_ = 0;
};

}  // namespace

Reloaded reload_batches(Destination to, const ReloadScope& scope, const FeedOptions& options) {
  for (Care care;;) {
    try {
      return to.store.with_enough_memory([&] { return Reloading(to, scope, options, care).run(); });
    } catch (const HasNewOrphans&) {
      care.checks_all_parents = true;
    } catch (const HasGone&) {
      if (std::exchange(care.reads_first, true))
        throw Error(ErrorKind::unavailable,
                    "a batch has changed while it was read again, so nothing was reloaded", {}, "try again");
    }
  }
}

}  // namespace elek
