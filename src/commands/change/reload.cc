#include "commands/change/reload.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/unicode.h"
#include "batch/loading/reading.h"
#include "batch/reload/reloading.h"
#include "ledger/positions/extracts.h"

namespace elek {
namespace {

ledger::SourceEntry source_of(LedgerPort& transaction, const LoadedTable& sender) {
  const auto sources = ledger::sources_of(transaction, sender.entry.id);
  return *std::ranges::find(sources, sender.entry.source_id, &ledger::SourceEntry::id);
}

class Reload {
 public:
  Reload(Run& run, const ReloadJob& job)
      : run_(run),
        job_(job),
        table_(*std::ranges::find(run.tables, &run.pipeline.table(job.table),
                                  [](const LoadedTable& each) { return &each.settings; })) {}

  void run() {
    const std::vector<const LoadedTable*> senders = pick_senders();
    if (job_.accepts) return accept(senders);
    ReloadScope scope{{}, job_.interval, job_.is_forced, job_.why};
    std::vector<const LoadedTable*> extracting;
    for (const LoadedTable* sender : senders) {
      require_readable(*sender);
      (sender->settings.source->about().gives_extracts ? extracting : scope.senders).push_back(sender);
    }
    if (!scope.senders.empty()) read_batches(scope);
    for (const LoadedTable* sender : extracting) read_source(*sender);
    run_.add_up();
    const TableReport& result = run_.report_for(table_.settings);
    report_.listings.insert(
        report_.listings.end(),
        {{"reloaded",
          {"table", "batches", "rows", "batches_left", "rows_left"},
          {{name_, result.batches.committed, result.counts.received, batches_left_, rows_left_}}},
         left_});
    if (rows_left_ != 0)
      report_.warn(fmt::format("{} of {} {} as first read, since {} cannot be read again",
                               counted(rows_left_, "row"), name_, rows_left_ == 1 ? "stays" : "stay",
                               rows_left_ == 1 ? "it" : "they"));
    run_.publish();
  }

 private:
  [[nodiscard]] std::vector<const LoadedTable*> pick_senders() const {
    if (job_.accepts && (job_.interval.given() || job_.is_forced))
      throw Error(ErrorKind::usage, "--accept reads nothing, so it takes no --from, --to or --force");
    std::vector<const LoadedTable*> senders = senders_of(table_);
    std::erase_if(senders, [&](const LoadedTable* each) {
      return !job_.sender.empty() && each->settings.sender != job_.sender;
    });
    if (senders.empty())
      throw Error(ErrorKind::usage, fmt::format("{} has no sender {}", name_, in_quotes(job_.sender)),
                  {"--source"}, "see elek status");
    std::erase_if(senders, [&](const LoadedTable* each) {
      return job_.interval.given() && !each->settings.source->about().dated;
    });
    if (senders.empty())
      throw Error(ErrorKind::usage, "--from and --to pick files by date, and these batches have none", {},
                  "leave the flags out");
    return senders;
  }

  void require_readable(const LoadedTable& sender) const {
    const TableSettings& settings = sender.settings;
    const Source::About about = settings.source->about();
    const auto refuse = [&](const std::string& why, const char* hint) {
      throw Error(ErrorKind::usage, fmt::format("{} cannot be reloaded, as {}", settings.label(), why), {},
                  hint);
    };
    if (about.has_change_events)
      refuse("a change event cannot be read apart from those before it",
             "have the connector send a new snapshot");
    if (!about.gives_extracts) return;
    const auto transaction = run_.store->read();
    if (hold_of_copy(settings) ||
        !ledger::stopped_batches(*transaction, sender.entry.id, sender.entry.source_id).empty())
      throw Error(ErrorKind::input, settings.label() + " is stopped, so nothing was reloaded", {},
                  "see elek status");
    if (settings.copy && settings.copy->is_gone) refuse("its source is gone", "");
    if (about.reads_a_slot || settings.merge.replace != Replace::none || job_.is_forced) return;
    // Such a source does not say which stored rows it no longer has.
    if (sender.layout.keyless() ||
        reshapes_keys(settings, changed_readings(*transaction, settings, source_of(*transaction, sender),
                                                 sender.entry.id)))
      refuse(sender.layout.keyless() ? "without a key its rows would count twice"
                                     : "its rows would get new keys, and count twice",
             about.is_a_database
                 ? "use elek verify --repair, which deletes what the source does not have, and then --accept"
                 : "use elek drop, and the next run loads it anew");
  }

  void accept(std::span<const LoadedTable* const> senders) {
    const auto transaction = run_.store->write();
    for (const LoadedTable* sender : senders)
      settle_reading(*transaction, sender->settings, source_of(*transaction, *sender));
    ledger::record_decision(*transaction, name_, "accept settings", 0, job_.why);
    transaction->commit();
    report_.messages.push_back(
        fmt::format("The rows of {} stay as they are, and new ones get the new settings.", name_));
  }

  void read_batches(const ReloadScope& scope) {
    constexpr std::size_t listed_max = 20;
    FeedOptions options = run_.feed_options();
    options.dry_run = true;  // so that no position moves
    TableReport unused;
    const Reloaded done =
        reload_batches({*run_.store, table_, run_.id, run_.session, unused}, scope, options);
    for (const auto [sender, own] : std::views::zip(scope.senders, done.results)) {
      TableReport& result = run_.result_of(sender->settings);
      std::tie(result.batches, result.counts, result.reasons, result.repairs) =
          std::tie(own.batches, own.counts, own.reasons, own.repairs);
    }
    if (done.revived != 0)
      report_.warn(fmt::format("{}: {} discarded from quarantine, and no rule rejects {} now", name_,
                               counted(done.revived, "row had been", "rows had been"),
                               done.revived == 1 ? "it" : "them"));
    if (table_.settings.history &&
        std::ranges::contains(done.left, Obstacle::gone, &Reloaded::Left::obstacle))
      report_.warn(fmt::format(
          "the history of {} keeps the versions from batches that are gone as first read", name_));
    for (const Reloaded::Left& left : done.left) {
      ++batches_left_;
      rows_left_ += left.rows;
      if (left.rows != 0 && left_.rows.size() < listed_max)
        left_.rows.push_back({left.batch, Listing::Cell::unless_empty(left.sender), left.rows,
                              obstacle_words[std::to_underlying(left.obstacle)]});
    }
  }

  // A database or a tap has no old batches to give, so it gives all that it has now, as a new one.
  void read_source(const LoadedTable& sender) {
    const ledger::SourceId source = sender.entry.source_id;
    auto transaction = run_.store->write();
    const std::int64_t last_batch = ledger::last_batch_id(*transaction, source);
    ledger::move_position(*transaction, source, ledger::SourcePlace{});
    ledger::record_decision(*transaction, name_, "reload", 0, job_.why);
    transaction->commit();
    transaction.reset();
    TableLoader& loader = run_.loader_for(sender, {.takes_known_snapshots = true});
    load_tables(std::array{&loader});
    const TableReport& result = loader.to.result;
    if (result.error || loader.is_behind()) return;
    transaction = run_.store->write();
    if (sender.settings.merge.replace == Replace::none)
      rows_left_ +=
          transaction->integer(fmt::format("SELECT count(*) FROM {} WHERE _elek_batch IN ({} AND id <= {})",
                                           transaction->dialect().table(sender.settings.subject.target),
                                           ledger::batches_query(source), last_batch));
    settle_reading(*transaction, sender.settings, source_of(*transaction, sender));
    transaction->commit();
    if (const std::int64_t kept_out =
            result.counts[Fate::stale] - result.counts.forgotten + result.counts[Fate::conflict];
        kept_out != 0 && !sender.entry.is_shared) {
      report_.warn(fmt::format("{}: {} not reloaded, as version or on_change lets the stored one stand",
                               name_, counted(kept_out, "row is", "rows are")));
      report_.objects = true;
    }
  }

  Run& run_;
  const ReloadJob& job_;
  const LoadedTable& table_;
  const std::string& name_ = table_.settings.name();
  Report& report_ = run_.session.report;
  Listing left_{"left", {"batch", "source", "rows", "not_read_again_as"}};
  std::int64_t batches_left_ = 0;
  std::int64_t rows_left_ = 0;
};

}  // namespace

void reload(Run& run, const ReloadJob& job) { Reload(run, job).run(); }

}  // namespace elek
