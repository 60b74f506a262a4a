#include "feeds/database/postgres/log_feed.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "batch/extract/judged_rows.h"
#include "batch/extract/table_comparison.h"
#include "batch/extract/unchanged_values.h"
#include "feeds/database/query_feed.h"

namespace elek::database {

LogFeed::LogFeed(Destination to, const DatabaseSettings& settings, const FeedOptions& options)
    : ExtractFeed(to, options, BatchKind::extract, settings.batch_name),
      settings_(settings),
      shared_(options.share<Shared>("log of " + settings.address.url)) {}

void LogFeed::with_session(const std::function<void(PostgresSession&)>& work) {
  try {
    if (!shared_->session) require_logical_decoding(shared_->session.emplace(settings_.address, false));
    work(*shared_->session);
  } catch (const Error&) {
    shared_->session.reset();
    throw;
  }
}

ChangeStream& LogFeed::stream() {
  return shared_->streams
      .try_emplace(start.position.slot, settings_.address, start.position.slot, options.dry_run)
      .first->second;
}

void LogFeed::require_owner() const {
  const ledger::SourcePosition& position = start.position;
  if (options.dry_run || position.slot.empty() || position.owner == options.store) return;
  throw Error(ErrorKind::usage,
              fmt::format("the slot {} belongs to the store {}, of which this one is a copy", position.slot,
                          position.owner),
              settings_.place,
              fmt::format("for a slot of its own and a new snapshot, run elek detach {} --why REASON",
                          shell_word(to.table.settings.subject.name)));
}

std::string LogFeed::obstacle_to(const LogTable& table, PostgresSession& session, bool& may_read_on) const {
  const nlohmann::json known = state();
  may_read_on = false;
  if (known.value("source", std::uint64_t{0}) != settings_.identity() || known["oid"] != table.found.oid)
    return "is another table than before";
  if (const std::string entry = publication_entry(session, start.position.slot, table.found);
      entry.empty() || known["entry"] != entry)
    return "was out of the publication";
  if (known["generation"] != to.table.entry.generation || known["key"] != table.key)
    return "is loaded with other columns";
  may_read_on = true;
  return known["shape"] != hash_of(table.shape) ? "was altered, truncated or rewritten" : "";
}

std::shared_ptr<TableChanges> LogFeed::changes_from(std::int64_t lsn, const LogTable& table,
                                                    Micros server_start) const {
  const nlohmann::json known = state();
  const auto changes = std::make_shared<TableChanges>(
      TableChanges::Table{static_cast<std::uint32_t>(std::stoul(table.found.oid)), known["signature"],
                          known["columns"], table.key, known.value("withheld", std::vector<std::size_t>()),
                          table.partitions, server_start},
      lsn, known["time"]);
  changes->last_commit = known.value("commit", TableChanges::Commit());
  return changes;
}

// A standby that was behind, or a restored disk, has the slot at an earlier place, and other changes after
// it. So that stretch is read again, and its last commit for the table must be the one that was loaded.
LogFeed::Past LogFeed::recognise_log(const LogTable& table, const SlotState& slot, PostgresSession& session) {
  const ledger::SourcePlace& place = start.position.place;
  if (place.server_start == session.server_start || place.server_start == 0 || slot.confirmed == place.lsn)
    return Past::same;
  if (end_of_log(session) < place.lsn) return Past::other;
  const auto probe = changes_from(slot.confirmed, table, session.server_start);
  const TableChanges::Commit loaded = std::exchange(probe->last_commit, {});
  // A snapshot has no time of commit, and does not tell which changes it includes.
  if (loaded.second == 0 && (loaded.first == 0 || loaded.first > slot.confirmed)) return Past::unknown;
  probe->looks_until = place.lsn;
  stream().close();
  ChangeStream again(settings_.address, start.position.slot, options.dry_run);
  again.join(probe);
  again.read(*probe, place.lsn, 1);
  const bool is_due = loaded.second != 0 && loaded.first >= slot.confirmed;
  return probe->last_commit == (is_due ? loaded : TableChanges::Commit()) ? Past::same : Past::other;
}

bool LogFeed::is_in_step() const {
  return expected_.batches == start.position.batches && expected_.place.lsn == start.position.place.lsn;
}

void LogFeed::plan() {
  is_planned_ = false;
  require_owner();
  with_session([&](PostgresSession& session) {
    // The ledger moves before the slot does, so it is read after it.
    const SlotState slot = read_slot(session, start.position.slot);
    refresh();
    confirmed_ = slot.confirmed;
    shared_->target = end_of_log(session);
    if (!is_in_step() || (changes_ && changes_->table.server_start != session.server_start)) {
      changes_.reset();
      ready_.reset();
    }
    expected_ = start.position;
    const std::int64_t lsn = start.position.place.lsn;
    gap_ = lsn != 0 ? slot.gap_after(lsn, start.position.slot) : "";
    if (!gap_.empty()) gap_ = read_slot(session, start.position.slot).gap_after(lsn, start.position.slot);
    if (lsn == 0) snapshot_cause_ = "";
    if (lsn == 0 || !gap_.empty()) return changes_.reset();

    const LogTable table(session, settings_, to.table.input);
    bool may_read_on = false;
    std::string obstacle = obstacle_to(table, session, may_read_on);
    const Past past = may_read_on && !changes_ ? recognise_log(table, slot, session) : Past::same;
    if (past == Past::other)
      gap_ = fmt::format(
          "the source no longer has all that elek has read of its log up to {}, as after a restore, or a "
          "failover to a standby that was behind",
          lsn_text(lsn));
    if (past == Past::unknown) obstacle = "is on a server that has started anew since the last one";
    // A child's changes up to the obstacle could refer to parents that have gone since.
    may_read_on =
        may_read_on && past == Past::same && (obstacle.empty() || to.table.settings.parents.empty());
    if (!snapshot_cause_) snapshot_after_ = shared_->target;
    snapshot_cause_ = obstacle.empty() ? std::nullopt : std::optional(obstacle);
    if (!may_read_on) changes_.reset();
    if (!may_read_on || changes_) return;
    state_ = state();
    stream().join(changes_ = changes_from(lsn, table, session.server_start));
  });
  is_planned_ = true;
  plans_.wait();
}

bool LogFeed::needs_a_snapshot() {
  if (changes_ && changes_->obstacle) snapshot_cause_ = changes_->obstacle->second;
  return snapshot_cause_ && (!changes_ || (changes_->rows() == 0 &&
                                           (changes_->obstacle ||
                                            std::max(changes_->lsn, stream().reached()) >= snapshot_after_)));
}

void LogFeed::read_log(std::optional<std::int64_t> target, std::size_t rows_max) try {
  stream().read(*changes_, target, rows_max);
} catch (const ServerError& error) {
  // The server would refuse that change for ever, even once the row is mended.
  if (error.state != "22P05") throw;
  changes_->obstacle = {changes_->lsn, "has a log with a character that the server cannot turn into UTF-8"};
}

void LogFeed::cut_batch() {
  ready_ = changes_->take(stream().reached());
  state_["time"] = changes_->time;
  state_["commit"] = changes_->last_commit;
  ready_->next = place_of(state_, changes_->lsn, changes_->table.server_start);
  ready_->has_changes = true;
  commits_.wait();
}

void LogFeed::begin_pass() {
  is_through_ = false;
  if (options.follows) return;
  is_planned_ = false;
  if (start.stopped) return require_owner();
  plan();
  // A child is read before its parents are, so that they have all that it refers to.
  if (!to.table.settings.parents.empty() && gap_.empty() && !changes_) ready_ = take_snapshot();
}

// While a child's batch has waited for its parents, these have gone further in the log.
std::vector<std::uint64_t> LogFeed::keys_deleted_later() const {
  std::vector<std::uint64_t> hashes;
  if (!changes_ || to.table.settings.parents.empty()) return hashes;
  Extract deletions(changes_->table.columns);
  changes_->pending().for_each([&](const Extract::Row& row) {
    if (row.op != Extract::Op::put) deletions.add(row);
  });
  judge_each(to, deletions, {}, [&](const JudgedRow& row) { hashes.push_back(hash_of(row.key)); });
  std::ranges::sort(hashes);
  return hashes;
}

std::optional<Extracted> LogFeed::extract() {
  if (is_through_) return std::nullopt;
  if (!is_planned_ || !is_in_step()) plan();
  if (start.stopped) return std::nullopt;
  if (!ready_ && !gap_.empty()) ready_ = {.next = ledger::SourcePlace{}, .gap = std::exchange(gap_, "")};
  if (!ready_ && changes_ && !options.follows) {
    // The parents are at the end of the pass, so a child's batch must show which of its rows have gone by
    // then.
    const bool is_a_child = !to.table.settings.parents.empty();
    if (changes_->lsn < shared_->target)
      read_log(shared_->target,
               is_a_child ? std::numeric_limits<std::size_t>::max() : options.pace.commit_rows);
    if (changes_->rows() != 0) cut_batch();
  }
  if (!ready_ && needs_a_snapshot()) ready_ = take_snapshot();
  if (!ready_) return std::nullopt;

  // After a snapshot, the table is ahead of where the pass was to end.
  is_through_ = ready_->is_whole;
  is_planned_ = changes_ != nullptr;
  ready_->rows = fill_unchanged_values(to, ready_->rows);
  ready_->deleted_later = keys_deleted_later();
  ++expected_.batches;
  expected_.place = *ready_->next;
  return std::exchange(ready_, std::nullopt);
}

std::optional<Extracted> LogFeed::extract_instead(Cause cause) {
  if (cause != Cause::schema) return std::nullopt;
  is_planned_ = false;
  return take_snapshot();
}

bool LogFeed::has_news() {
  if (!is_planned_ || plans_.due()) {
    refresh();
    if (start.stopped) return true;
    plan();
  }
  if (ready_ || !gap_.empty() || !changes_) return true;
  read_log(std::nullopt, options.pace.commit_rows);
  if (changes_->rows() != 0 && (commits_.due() || changes_->rows() >= options.pace.commit_rows)) cut_batch();
  return ready_ || needs_a_snapshot() || (idle_moves_.due() && stream().reached() > start.position.place.lsn);
}

// Otherwise the source would keep all the log of its other tables for as long as this one is idle.
void LogFeed::move_over_idle_log() {
  if (!changes_ || changes_->rows() != 0 || ready_ || !is_in_step() || !idle_moves_.take()) return;
  changes_->take(stream().reached());
  const Micros server_start = changes_->table.server_start;
  if (changes_->lsn == start.position.place.lsn && server_start == start.position.place.server_start) return;
  const auto transaction = to.write();
  ExtractStart found = ExtractStart::read(*transaction, to.table.entry);
  if (!found.is_same(start) || found.position.place != start.position.place) return;
  found.position.place.lsn = changes_->lsn;
  found.position.place.server_start = server_start;
  ledger::write_position(*transaction, to.table.entry.source_id, found.position);
  transaction->commit();
  expected_ = start.position = found.position;
}

void LogFeed::confirm_slot() {
  std::vector<ledger::SlotUser> users = ledger::slot_users(*to.store.read());
  std::erase_if(users, [&](const ledger::SlotUser& user) {
    return user.is_retired || user.position.slot != start.position.slot;
  });
  // A table that has yet to recognise this server's log needs the slot where it is.
  const auto doubts_the_log = [&](const ledger::SlotUser& user) {
    const Micros known = user.position.place.server_start;
    return known != 0 && known != changes_->table.server_start;
  };
  if (users.empty() || std::ranges::any_of(users, doubts_the_log)) return;
  const ledger::SlotUser& slowest = *std::ranges::min_element(
      users, {}, [](const ledger::SlotUser& user) { return user.position.place.lsn; });
  const std::int64_t lsn = slowest.position.place.lsn;
  if (lsn > confirmed_) stream().confirm(confirmed_ = lsn);
}

void LogFeed::end_pass() {
  if (start.stopped) {
    changes_.reset();
    ready_.reset();
    is_planned_ = false;
  }
  move_over_idle_log();
  if (changes_) confirm_slot();
  if (!options.follows) changes_.reset();
}

std::function<bool()> LogFeed::mark() {
  std::int64_t target = 0;
  with_session([&](PostgresSession& session) { target = end_of_log(session); });
  return [this, target] {
    return start.position.place.lsn >= target ||
           (changes_ && is_in_step() && !ready_ && changes_->rows() == 0 && !changes_->obstacle &&
            stream().reached() >= target);
  };
}

std::optional<Difference> LogFeed::compare(bool to_repair) {
  const auto not_yet = [&](const std::string& why) {
    return Error(ErrorKind::unavailable, why, {to.table.settings.subject.name},
                 "let elek run see to that first");
  };
  refresh();
  if (start.position.place.lsn == 0) throw not_yet("it awaits its snapshot");
  with_session([&](PostgresSession& session) {
    const SlotState slot = read_slot(session, start.position.slot);
    refresh();
    if (!slot.exists || slot.is_lost || slot.confirmed > start.position.place.lsn)
      throw not_yet(slot.gap_after(start.position.place.lsn, start.position.slot));
  });
  // The copy comes first, as a follower may move the slot past what is read of the table.
  ChangeStream copy(settings_.address, start.position.slot, true);
  copy.connect();
  TableComparison comparison(to);
  start = comparison.start;

  std::optional<Extract> all;
  std::shared_ptr<TableChanges> pending;
  with_session([&](PostgresSession& session) {
    session.begin_reading("READ COMMITTED");
    lock_table(session, find_table(session, settings_.relation.table));
    const LogTable table(session, settings_, to.table.input);
    all.emplace(spellings_of(session.describe(table.select, table.found.grant)));
    bool may_read_on = false;
    if (const std::string obstacle = obstacle_to(table, session, may_read_on); !obstacle.empty())
      throw not_yet(fmt::format("it awaits a new snapshot, as {} {}", table.found.name, obstacle));
    session.copy_out(table.select, [&](std::string_view cells) { all->add(cells); });
    const std::int64_t target = end_of_log(session);
    session.query("COMMIT");
    copy.join(pending = changes_from(start.position.place.lsn, table, session.server_start));
    copy.read(*pending, target, std::numeric_limits<std::size_t>::max());
    if (pending->obstacle)
      throw not_yet(
          fmt::format("it awaits a new snapshot, as {} {}", table.found.name, pending->obstacle->second));
  });
  Extracted repair;
  Difference found = comparison.finish(*all, *pending->take(0).rows, repair);
  if (to_repair) add_repair(found, to, kind, name, start, std::move(repair));
  return found;
}

namespace {

std::unique_ptr<Feed> open_log(Destination to, const DatabaseSettings& settings, const FeedOptions& options) {
  return std::make_unique<LogFeed>(to, settings, options);
}

void verify_log(const DatabaseSettings& settings, const Input& input) {
  PostgresSession session(settings.address, false);
  require_logical_decoding(session);
  std::ignore = LogTable(session, settings, input);
}

}  // namespace

extern "C" const PostgresSourceModule elek_module{connect_to_postgres, open_log, verify_log, describe_slot,
                                                  detach_table};

}  // namespace elek::database
