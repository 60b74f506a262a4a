#include "batch/extract/extract_feed.h"

#include <nlohmann/json.hpp>
#include "ledger/positions/files.h"

namespace elek {

ExtractFeed::ExtractFeed(Destination to, FeedOptions options, BatchKind kind, std::string name)
    : to(to), options(std::move(options)), kind(kind), name(std::move(name)) {}

void ExtractFeed::refresh() { start = ExtractStart::read(*to.store.read(), to.table.entry); }

std::unique_ptr<PendingBatch> ExtractFeed::batch_of(Extracted extracted) const {
  return std::make_unique<ExtractBatch>(to, kind, name, start, std::move(extracted));
}

nlohmann::json ExtractFeed::state() const {
  return open_state(to.table.input.protection, start.position.place.state);
}

ledger::SourcePlace ExtractFeed::place_of(const nlohmann::json& state, std::int64_t lsn,
                                          Micros server_start) const {
  return {seal_state(to.table.input.protection, state), lsn, server_start};
}

bool ExtractFeed::is_loaded(const Extracted& snapshot) {
  const ledger::FilePosition position =
      ledger::file_position(*to.store.read(), to.table.entry.source_id, name);
  if (position.settled_digest != snapshot.digest || position.partly_written || options.takes_known_snapshots)
    return false;
  if (position.stopped_id == 0) return true;
  const auto transaction = to.write();
  if (ExtractStart::read(*transaction, to.table.entry).is_same(start))
    ledger::confirm_unchanged(*transaction, position, snapshot.digest);
  transaction->commit();
  return true;
}

bool ExtractFeed::survey() {
  refresh();
  retry_ = start.stopped && retries_.take() ? Retry::instead : Retry::none;
  if (!start.stopped) retries_.reset();
  begin_pass();
  return true;
}

std::unique_ptr<PendingBatch> ExtractFeed::retry_stopped() {
  const ledger::Batch stopped = *start.stopped;
  if (retry_ == Retry::none || !can_give_again(stopped)) return nullptr;
  const Cause cause = ledger::read_hold(*to.store.read(), stopped.id).cause;
  if (cause == Cause::gap) return nullptr;
  if (std::exchange(retry_, Retry::kept) == Retry::instead) {
    std::optional<Extracted> other = extract_instead(cause);
    if (other && other->digest != stopped.digest) return batch_of(std::move(*other));
    refresh();
    if (!start.stopped || start.stopped->id != stopped.id) return nullptr;
  }
  retry_ = Retry::none;
  return again(stopped);
}

std::unique_ptr<PendingBatch> ExtractFeed::next() {
  refresh();
  if (start.stopped) {
    std::unique_ptr<PendingBatch> batch = retry_stopped();
    has_skipped = !batch && start.stopped;
    return batch;
  }
  std::optional<Extracted> extracted = extract();
  return extracted ? batch_of(std::move(*extracted)) : nullptr;
}

std::int64_t ExtractFeed::finish() {
  refresh();
  end_pass();
  has_passed_ = true;
  return 0;
}

bool ExtractFeed::can_give_again(const ledger::Batch& stopped) {
  return stopped.kind == kind && ledger::read_held(*to.store.read(), stopped.id);
}

std::unique_ptr<PendingBatch> ExtractFeed::again(const ledger::Batch& stopped) {
  auto transaction = to.store.read();
  start = ExtractStart::read(*transaction, to.table.entry);
  std::optional<Extracted> kept = read_kept_extract(*transaction, to.table.input.protection, stopped);
  if (!kept || !start.stopped || start.stopped->id != stopped.id)
    throw Error(ErrorKind::usage, "the store does not have its rows", {stopped.name},
                "see elek status, or use elek discard");
  transaction.reset();
  return batch_of(std::move(*kept));
}

bool ExtractFeed::poll() {
  if (!has_passed_) return true;
  if (!start.stopped) return has_news();
  if (!looks_.take()) return false;
  const ExtractStart before = start;
  refresh();
  return !start.is_same(before) || retries_.due();
}

}  // namespace elek
