#include "feeds/tap/tap_feed.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/tap/soft_deletes.h"

namespace elek::tap {
namespace {

// How long records that a STATE has followed may wait for more.
constexpr Micros batch_time = 5 * second;

std::vector<std::string> lacking(std::vector<std::string> names, const std::vector<std::string>& others) {
  std::erase_if(names, [&](const std::string& name) { return std::ranges::contains(others, name); });
  return names;
}

// Versions are numbers, and usually times. None is older than any.
bool is_older(const std::string& version, const std::string& other) {
  return !other.empty() &&
         (version.empty() || std::strtold(version.c_str(), nullptr) < std::strtold(other.c_str(), nullptr));
}

}  // namespace

TapFeed::TapFeed(Destination to, const TapSettings& settings, const FeedOptions& options)
    : ExtractFeed(to, options, settings.is_snapshot ? BatchKind::file : BatchKind::extract, settings.stream),
      settings_(settings),
      has_key_(!to.table.input.contract.key.empty()) {
  // A table may have to read records again for the sake of another, which only one with a key can bear.
  const std::string company = settings.is_snapshot ? "snapshots"
                              : has_key_           ? "keys"
                                                   : "alone " + to.table.settings.subject.name;
  shared_ =
      options.share<Shared>(fmt::format("tap {} {} {} {}", settings.program.command,
                                        settings.program.config.given(), settings.first_state, company));
  shared_->feeds.push_back(this);
}

TapFeed::~TapFeed() {
  shared_->extraction.reset();
  std::erase(shared_->feeds, this);
}

bool TapFeed::keeps_deleted_rows() const {
  return to.table.input.flattener->names().find("_sdc_deleted_at") != ColumnNames::none;
}

bool TapFeed::completes_deletions() const {
  return has_key_ && keeps_deleted_rows() && to.table.input.flattener->unnest().empty();
}

Extraction::Listener TapFeed::listener() const {
  const Input& input = to.table.input;
  const Extract::Op deletions = completes_deletions()   ? Extract::Op::remove
                                : keeps_deleted_rows()  ? Extract::Op::put
                                : settings_.is_snapshot ? Extract::Op::passed_over
                                                        : Extract::Op::remove;
  return {settings_.stream,
          settings_.metadata,
          settings_.place,
          deletions,
          has_key_ && !settings_.is_snapshot,
          [&input](std::string_view field) {
            return input.hold_extra_columns || input.flattener->names().find(field) != ColumnNames::none;
          }};
}

// A stopped batch is kept with its rows, so the tap can go on behind it.
void TapFeed::read_position() {
  const auto transaction = to.store.read();
  const ExtractStart found = ExtractStart::read(*transaction, to.table.entry);
  const auto kept = found.stopped ? ledger::read_held(*transaction, found.stopped->id) : std::nullopt;
  expected_ = kept && kept->next ? *kept->next : found.position.place;
  position_ = open_state(to.table.input.protection, expected_.state).get<Position>();
}

void TapFeed::start_tap() {
  std::vector<Extraction::Listener> listeners;
  std::vector<std::int64_t> tables;
  std::vector<Position> positions;
  bool has_a_new_basis = false;
  Program program = settings_.program;
  for (TapFeed* feed : shared_->feeds) {
    feed->read_position();
    const std::string basis = fmt::format("{} {:x}", feed->settings_.stream, hash_of(settings_.first_state));
    has_a_new_basis |= !feed->position_.basis.empty() && feed->position_.basis != basis;
    if (std::exchange(feed->position_.basis, basis) != basis) feed->position_.newest_version.clear();
    feed->index_ = listeners.size();
    listeners.push_back(feed->listener());
    program.is_private |= feed->to.table.input.masking.is_private;
    tables.push_back(feed->to.table.entry.id);
    positions.push_back(feed->position_);
  }
  Round round = next_round(tables, positions);
  if (has_a_new_basis || settings_.is_snapshot) round.base.clear();
  const bool is_joined =
      std::ranges::any_of(positions, [](const Position& one) { return one.round.number == 0; }) ||
      has_a_new_basis;
  if (round.base.empty() && is_joined &&
      std::ranges::any_of(positions, [](const Position& one) { return !one.state.empty(); }))
    to.session.report.warn(settings_.program.name() +
                           " starts from the beginning, as its tables or their streams have changed");
  if (round.base.empty()) round.base = settings_.first_state;

  shared_->next_start = steady_now() + options.pace.poll_every;
  for (TapFeed* feed : shared_->feeds) feed->through_ = shared_->starts;
  shared_->started_at = steady_now();
  shared_->extraction.emplace(std::move(program), std::move(listeners), round.base);
  ++shared_->starts;
  for (TapFeed* feed : shared_->feeds) {
    feed->position_.round = round;
    feed->position_.step = 0;
    feed->position_.state = round.base;
    feed->repeats_ = Repeats(feed->position_.repeats);
    feed->last_batch_at_ = steady_now();
  }
}

bool TapFeed::has_a_batch() const {
  // A child's parents may come later in the output.
  return shared_->extraction->is_over() ||
         (!settings_.is_snapshot && to.table.settings.parents.empty() && heard().inbox.has_marked_rows() &&
          steady_now() - last_batch_at_ >= batch_time);
}

void TapFeed::set_through() {
  through_ = shared_->starts;
  owes_failure_ = true;
  // The source gets at most a fifth of the time, but is not left alone for long.
  shared_->next_start = steady_now() + std::max(options.pace.poll_every,
                                                std::min(4 * (steady_now() - shared_->started_at), minute));
}

void TapFeed::begin_pass() {
  has_batch_in_pass_ = false;
  // A child's source is read no later than its parents', so that they have all that it refers to.
  if (options.follows || start.stopped || to.table.settings.parents.empty() || shared_->starts != 0) return;
  if (std::ranges::any_of(to.table.settings.parents, [&](const Parent& parent) {
        return !std::ranges::contains(shared_->feeds, parent.name, [](const TapFeed* feed) {
          return feed->to.table.settings.subject.name;
        });
      }))
    for (start_tap(); !shared_->extraction->is_over();) shared_->extraction->pump(second);
}

std::optional<Extracted> TapFeed::extract() {
  if (!options.follows && shared_->starts == 0) start_tap();
  while (!is_through()) {
    if (options.follows && !has_a_batch()) return std::nullopt;
    while (!has_a_batch()) shared_->extraction->pump(second / 10);
    if (auto extracted = settings_.is_snapshot ? take_snapshot() : take_piece()) {
      has_batch_in_pass_ = true;
      last_batch_at_ = steady_now();
      return extracted;
    }
  }
  return std::nullopt;
}

std::optional<Extracted> TapFeed::extract_instead(Cause /*cause*/) {
  if (!settings_.is_snapshot) return std::nullopt;
  if (is_through() && (options.follows || shared_->starts == 0)) start_tap();
  if (is_through()) return std::nullopt;
  while (!has_a_batch()) shared_->extraction->pump(second);
  return take_snapshot();
}

std::optional<Extracted> TapFeed::take_snapshot() {
  set_through();
  if (shared_->extraction->failure || !heard().is_heard) return std::nullopt;
  const Inbox::Piece piece = heard().inbox.take();
  Extracted snapshot{
      .rows = piece.rows,
      .times = {{0, piece.since}},
      .is_whole = true,
      .rereads = true,
      .digest = fmt::format("{:016x}{:016x}", piece.rows->size().sum, to.table.entry.generation)};
  if (is_loaded(snapshot)) return std::nullopt;
  if (completes_deletions()) snapshot.rows = complete_soft_deletes(to, piece.rows);
  warn_of_schema();
  snapshot.next = place_of(Position{
      .basis = position_.basis, .columns = position_.columns, .offered_fields = position_.offered_fields});
  return snapshot;
}

std::optional<Extracted> TapFeed::take_piece() {
  const Extraction& extraction = *shared_->extraction;
  // Another run has loaded meanwhile, or the last batch was not written.
  if (start.position.place != expected_) {
    set_through();
    return std::nullopt;
  }
  Inbox::Piece piece = heard().inbox.take();
  const bool is_last = extraction.is_over() && piece.reaches_the_mark;
  if (is_last) set_through();
  if (piece.reaches_the_mark) {
    position_.step = extraction.step;
    position_.state = extraction.state;
  }
  if (!has_key_) {
    if (heard().description.bookmark.empty() && !position_.round.base.empty() && !piece.rows->empty())
      to.session.report.warn(
          fmt::format("{}: the table has no key and the tap names no replication key, so a record that it "
                      "sends again is loaded "
                      "again; mark a primaryKey, or set replication-key under metadata, or replace: table",
                      to.table.settings.subject.name));
    repeats_.sift(piece, heard().description.bookmark);
    const auto repeats = repeats_.next();
    if (!repeats)
      throw Error(ErrorKind::usage,
                  fmt::format("the tap would send more than {} of these records again, and without a key "
                              "they would count twice",
                              grouped(Repeats::records_max)),
                  settings_.place, "mark a primaryKey in the contract, or set replace: table");
    position_.repeats = *repeats;
  }
  Extracted extracted{.rows = piece.rows, .times = {{0, piece.since}}, .rereads = true};
  apply_versions(extracted, piece, is_last && !extraction.failure);
  warn_of_schema();
  ++position_.pieces;
  extracted.next = expected_ = place_of(position_);
  if (completes_deletions()) extracted.rows = complete_soft_deletes(to, piece.rows);
  if (!piece.rows->empty() || extracted.sweeps) return extracted;
  move_without_rows(expected_);
  return std::nullopt;
}

// Rows of other versions go only after a clean end, as some taps activate a version before they send it.
void TapFeed::apply_versions(Extracted& extracted, const Inbox::Piece& piece, bool is_last) {
  if (is_older(position_.newest_version, piece.version)) position_.newest_version = piece.version;
  if (piece.version != position_.active_version) extracted.version = piece.version;
  if (piece.reaches_the_mark && !heard().complete_version.empty())
    position_.complete_version = heard().complete_version;
  const std::string activated =
      heard().activated_version.empty() ? position_.complete_version : heard().activated_version;
  if (is_last) position_.complete_version.clear();
  if (!is_last || activated.empty() || activated == position_.active_version ||
      (!piece.version.empty() && piece.version != activated))
    return;
  if (is_older(activated, position_.newest_version))
    return to.session.report.warn(
        fmt::format("{}: the tap activates a version that is older than the table's rows, so no row is "
                    "deleted; if its versions have started anew, give the tap another state",
                    to.table.settings.subject.name));
  if (!has_key_ && !position_.active_version.empty())
    throw Error(ErrorKind::usage, "the tap sends a new version of the whole table, which has no key",
                settings_.place, "set replace: table, or mark a primaryKey in the contract");
  position_.active_version = position_.newest_version = activated;
  if (!has_key_) return;
  if (heard().has_records_without_version)
    return to.session.report.warn(
        fmt::format("{}: the tap activates a version that its records do not name, so no row is deleted",
                    to.table.settings.subject.name));
  extracted.version = activated;
  extracted.sweeps = true;
}

// The tap is asked only for the contract's fields, so no record shows a new one.
void TapFeed::warn_of_new_fields() {
  const std::vector<std::string> before = std::exchange(position_.offered_fields, heard().offered_fields);
  std::vector<std::string> added = lacking(heard().offered_fields, before);
  std::erase_if(added, heard().wants_field);
  if (!before.empty() && !added.empty())
    to.session.report.warn(
        printable(fmt::format("{}: the tap now also offers {}, which the contract does not have",
                              to.table.settings.subject.name, fmt::join(added, ", "))));
}

void TapFeed::warn_of_schema() {
  warn_of_new_fields();
  const Stream& stream = heard().description;
  if (stream.columns.empty()) return;
  const std::string& table = to.table.settings.subject.name;
  const ColumnNames& names = to.table.input.flattener->names();
  std::vector<std::string> lost = lacking(std::exchange(position_.columns, stream.columns), stream.columns);
  std::erase_if(lost, [&](const std::string& column) { return names.find(column) == ColumnNames::none; });
  if (!lost.empty())
    to.session.report.warn(fmt::format("{}: the tap's schema no longer has {}, so new rows have null there",
                                       table, fmt::join(lost, ", ")));
  if (stream.key.size() > to.table.input.contract.key.size() && !settings_.is_snapshot)
    to.session.report.warn(fmt::format("{}: the tap knows a record by {}, which is not the table's key",
                                       table, fmt::join(stream.key, ", ")));
}

void TapFeed::move_without_rows(const ledger::SourcePlace& place) {
  const auto transaction = to.write();
  ExtractStart found = ExtractStart::read(*transaction, to.table.entry);
  if (found.is_same(start) && found.position.place == start.position.place) {
    found.position.place = place;
    ledger::write_position(*transaction, to.table.entry.source_id, found.position);
  }
  transaction->commit();
  start = std::move(found);
}

void TapFeed::end_pass() {
  const std::optional<Extraction>& extraction = shared_->extraction;
  if (!extraction || !extraction->is_over()) return;
  const bool has_ended = std::exchange(owes_failure_, false);
  if (has_ended) to.session.report.warn_of(extraction->warnings);
  if (has_ended && !has_batch_in_pass_ && !extraction->failure && !options.follows)
    ++to.result.batches.unchanged;
  // In a single run, each table first commits what it can.
  if (extraction->failure && (options.follows ? has_ended : this == shared_->feeds.back()))
    throw Error(*extraction->failure);
}

bool TapFeed::has_news() {
  const bool is_running = shared_->extraction && !shared_->extraction->is_over();
  if (is_through() && !is_running) {
    if (steady_now() < shared_->next_start) return false;
    start_tap();
  }
  for (const Micros end = steady_now() + (second / 50);
       steady_now() < end && !shared_->extraction->is_over();)
    shared_->extraction->pump(second / 100);
  return !is_through() && has_a_batch();
}

std::function<bool()> TapFeed::mark() {
  const bool is_under_way = !std::ranges::all_of(shared_->feeds, &TapFeed::is_through);
  return [this, wanted = shared_->starts + (is_under_way ? 0 : 1)] { return through_ >= wanted; };
}

}  // namespace elek::tap
