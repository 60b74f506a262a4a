#include "commands/life/move.h"

#include <fmt/format.h>

#include "base/io/file.h"
#include "base/security/crypto.h"
#include "base/text.h"
#include "batch/gate/table_copy.h"
#include "commands/run.h"
#include "ledger/format.h"
#include "ledger/moving/ledger_copy.h"
#include "ledger/moving/whereabouts.h"
#include "ledger/positions/extracts.h"
#include "ledger/publishing/changes.h"

namespace elek {
namespace {

bool has_nested(Transaction& transaction, const ledger::KnownSubject& subject) {
  return std::ranges::any_of(
      transaction.describe(subject.target).columns,
      [](const TableShape::Column& column) { return column.type && column.type->kind == Kind::json; });
}

class Move {
 public:
  Move(const Pipeline& pipeline, const MoveJob& job, Session& session)
      : pipeline_(pipeline), job_(job), session_(session) {
    if (trim(job.store).empty() || old_place_ == new_place_)
      throw Error(ErrorKind::usage, "the pipeline has this store already", {},
                  "name the new one, and the old one with --store if the pipeline no longer does");
  }

  void run() {
    old_ = open_store(pipeline_.store, access_, session_.resources);
    if (has_moved(*old_->read())) return;
    fit_store(*old_, pipeline_, {.last = [](Transaction&) {}}, session_);
    lock_all();
    while (!try_to_copy()) continue;
  }

 private:
  [[nodiscard]] StoreSettings new_settings() const {
    StoreSettings settings = pipeline_.store;
    settings.location = job_.store;
    settings.is_private |= old_place_.starts_with('/') && !is_open_to_others(old_place_);
    return settings;
  }

  bool has_moved(LedgerPort& old) const {
    return ledger::is_current(old) && ledger::read_whereabouts(old).moved_to == new_place_;
  }

  // Other pipelines may share the store, and their tables go along.
  void lock_all() {
    if (!old_->takes_several_writers()) return;
    StoreSettings settings = pipeline_.store;
    for (const ledger::KnownSubject& subject : ledger::known_subjects(*old_->read()))
      settings.subjects.push_back(subject.target);
    old_ = open_store(settings, access_, session_.resources);
  }

  std::vector<ledger::KnownSubject> subjects_in(Transaction& transaction) const {
    std::vector<ledger::KnownSubject> subjects = ledger::known_subjects(transaction);
    for (ledger::KnownSubject& subject : subjects)
      for (const Subject& own : pipeline_.subjects())
        if (equal_ignoring_case(own.target, subject.target)) subject.target = own.target;
    return subjects;
  }

  // Its own commit, so that what a kill leaves there is not taken for a new store.
  void claim_new_store(const ledger::Whereabouts& arriving) {
    const auto transaction = new_->write();
    if (ledger::exists(*transaction)) {
      const ledger::Whereabouts found =
          ledger::is_current(*transaction) ? ledger::read_whereabouts(*transaction) : ledger::Whereabouts();
      if (found.moving_from.empty() || found.former_places.back() != old_place_)
        throw Error(ErrorKind::usage, "elek has loaded into this store already, so nothing was moved",
                    {new_place_}, "name a new file or an empty database");
      for (const ledger::KnownSubject& subject : subjects_in(*transaction))
        transaction->execute("DROP TABLE IF EXISTS " + transaction->dialect().table(subject.target));
      ledger::remove(*transaction);
    }
    ledger::prepare(*transaction, {});
    ledger::write_whereabouts(*transaction, arriving);
    transaction->commit();
  }

  void give_up_claim() try {
    const auto transaction = new_->write();
    ledger::remove(*transaction);
    transaction->commit();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next move clears it
  }

  // What the new store says until the old one has handed over.
  [[nodiscard]] ledger::Whereabouts on_arrival(ledger::Whereabouts whereabouts) const {
    const std::string& location = pipeline_.store.location;
    whereabouts.moving_from =
        location.contains("://") && without_passwords(location) == location ? location : old_place_;
    whereabouts.former_places.push_back(old_place_);
    return whereabouts;
  }

  // False if a store needs more memory.
  bool try_to_copy() try {
    const auto from = old_->write();
    from->lock_ledger();
    if (has_moved(*from)) return true;
    ledger::require_live(*from);
    // Only under the old store's lock, as another move may be about to hand over to it.
    if (!new_) new_ = open_store(new_settings(), access_, session_.resources);
    ledger::Whereabouts whereabouts = ledger::read_whereabouts(*from);
    whereabouts.move_id = random_hex(8);
    claim_new_store(on_arrival(whereabouts));
    Listing moved;
    try {
      moved = copy(*from, on_arrival(whereabouts));
    } catch (const Error& error) {
      // After any other failure, the copy may have been committed.
      if (error.kind() == ErrorKind::usage || error.kind() == ErrorKind::input) give_up_claim();
      throw;
    }
    whereabouts.moved_to = new_place_;
    ledger::write_whereabouts(*from, whereabouts);
    from->commit();
    session_.report.listings.push_back(std::move(moved));
    return true;
  } catch (const Error& error) {
    const bool has_more = old_->take_more_memory(error);
    if (is_copied_ || (!(new_ && new_->take_more_memory(error)) && !has_more)) throw;
    return false;
  }

  Listing copy(Transaction& from, const ledger::Whereabouts& arriving) {
    const auto to = new_->write();
    const std::vector<ledger::KnownSubject> subjects = subjects_in(from);
    for (const ledger::KnownSubject& subject : subjects)
      if (to->has_table(subject.target))
        throw Error(ErrorKind::usage,
                    fmt::format("this store has a table {} already, so nothing was moved", subject.target),
                    {new_place_}, "drop or rename that, or name another store");
    ledger::remove(*to);
    ledger::copy_ledger(from, *to, session_.resources, [&](std::uint64_t done, std::uint64_t total) {
      session_.observer.progress("moving", "the ledger", done, total);
    });
    Listing moved{"moved", {"table", "rows"}};
    for (const ledger::KnownSubject& subject : subjects) {
      const std::optional<std::int64_t> rows = !from.has_table(subject.target) ? std::nullopt
                                               : subject.kind == ledger::KnownSubject::Kind::model
                                                   ? copy_model(from, *to, subject.target, session_)
                                                   : copy_table(from, *to, subject, session_);
      if (rows) moved.rows.push_back({subject.target, *rows});
      // Stores spell nested values in their own ways, and an export has its store's.
      if (rows && &from.dialect() != &to->dialect() &&
          (has_nested(from, subject) || has_nested(*to, subject)))
        ledger::note_changes(*to, subject.target, {});
      if (!rows)
        session_.report.warn(subject.target +
                             " is gone from the store, or is to be made anew, and is not moved");
    }
    for (ledger::SlotUser& user : ledger::slot_users(*to)) {
      if (user.position.owner != old_place_) continue;
      user.position.owner = new_place_;
      ledger::write_position(*to, user.source_id, user.position);
    }
    ledger::record_decision(*to, "", "move", 0, job_.why.empty() ? "from " + old_place_ : job_.why);
    ledger::write_whereabouts(*to, arriving);
    to->commit();
    is_copied_ = true;
    return moved;
  }

  const Pipeline& pipeline_;
  const MoveJob& job_;
  Session& session_;
  const StoreAccess access_ = job_.dry_run ? StoreAccess::rehearsal : StoreAccess::write;
  const std::string old_place_ = place_of_store(pipeline_.store);
  const std::string new_place_ = place_of_store({job_.store});
  std::unique_ptr<Store> old_;
  std::unique_ptr<Store> new_;
  bool is_copied_ = false;
};

}  // namespace

void move_store(const Pipeline& pipeline, const MoveJob& job, Session& session) {
  Move(pipeline, job, session).run();
}

}  // namespace elek
