#include "load/file_loader.h"

#include <fmt/format.h>

#include "base/unicode.h"
#include "ledger/changes.h"
#include "load/breaker.h"

namespace elek {
namespace {

// How long small files are read ahead, and how long others may then have to wait for the store.
constexpr Micros group_time = 2 * second;

class FileWriter final : public BatchWriter {
 public:
  // `position` is where the file stood when it was read, and is brought up to date.
  FileWriter(Destination to, ledger::Batch batch, const SourceFile& file, ledger::FilePosition& position,
             JudgedFile* judged, const Release* release = nullptr)
      : BatchWriter(to, std::move(batch), judged, release),
        file_(file),
        position_(position),
        judged_(judged) {}

 private:
  bool open(Transaction& transaction) override {
    const ledger::FilePosition started_from =
        std::exchange(position_, ledger::file_position(transaction, batch.table_id, file_.name));
    if (position_.settled_id != started_from.settled_id) return false;
    if (release != nullptr && position_.stopped_id != started_from.stopped_id) return false;
    ledger::open_batch(transaction, position_, to.run_id, batch);
    return true;
  }

  std::optional<Hold> hold_before_merge(Transaction& transaction) override {
    const bool keyless = to.table.layout.keyless();
    if (keyless && judged_->sifted.unverified != 0 &&
        (batch.version > 1 || settings_.merge.replace == Replace::table))
      throw Error(
          ErrorKind::unavailable,
          "the validator is down, and without a key elek cannot tell which stored rows this file still has",
          {batch.name}, "run again");
    const bool set_aside = release != nullptr && release->to_quarantine;
    auto moved = set_aside ? std::nullopt : judged_->scales.enter(transaction, batch);
    if (release != nullptr) return std::nullopt;
    if (const auto twin = keyless && settings_.merge.replace != Replace::table
                              ? ledger::file_with_digest(transaction, batch)
                              : std::nullopt)
      return Hold{Cause::file,
                  fmt::format("it has the same bytes as {}, and without a key its rows would count twice",
                              printable(*twin)),
                  batch.name};
    return settings_.on_error == OnError::breaker ? moved : std::nullopt;
  }

  std::optional<Hold> hold_after_merge(const Merged& merged) override {
    return trip_breaker(settings_, batch.name, merged.counts, merged.reasons, merged.replaceable);
  }

  void written(Transaction& transaction) override {
    // An undated name such as latest.csv may hold other rows each time, unless it replaces its own.
    const bool replaces = settings_.merge.replace != Replace::none;
    if (batch.version > 1 && (batch.file_date || replaces))
      ledger::supersede_quarantine(transaction, batch, replaces);
  }

  void settle(Transaction& transaction, const Counts& counts, const Merged& merged,
              BatchOutcome& outcome) override {
    ledger::commit_batch(transaction, batch, counts, merged.reasons, file_.stamp);
    ledger::note_arrival(transaction, settings_.subject.target, batch.covers_until);
    if (merged.newer_snapshot)
      to.session.report.warn(
          fmt::format("{} comes before the snapshot {} by date and name, so it changes nothing", batch.name,
                      *merged.newer_snapshot));
    if (batch.version > 1 && counts.rejected() != 0 && release == nullptr &&
        ledger::inherit_fixes(transaction, batch, to.run_id))
      outcome.with_fixes = batch;
  }

  [[nodiscard]] bool source_unchanged() const override {
    return batch.digest == missing_digest || settings_.files.folder->unchanged(file_);
  }

  const TableSettings& settings_ = to.table.settings;
  const SourceFile& file_;
  ledger::FilePosition& position_;
  JudgedFile* judged_;
};

}  // namespace

FileLoader::FileLoader(Destination to, Screen screen)
    : to_(to),
      settings_(to.table.settings),
      screen_(std::move(screen)),
      sifter_(settings_.input, settings_.subject.name, to.session) {}

ledger::Batch FileLoader::describe(const SourceFile& file, std::string digest) const {
  ledger::Batch batch{.table_id = to_.table.entry.id, .name = file.name, .digest = std::move(digest)};
  const Window window = settings_.subject.window.value_or(Window{});
  if (file.date) batch.file_date = file.date->start;
  batch.arrival = file.date ? window.from_given(file.date->start) : window.zone.wall(file.modified);
  batch.covers_until = file.date ? window.from_given(file.date->end) : batch.arrival;
  return batch;
}

BatchOutcome FileLoader::load(const SourceFile& file, ledger::FilePosition position) {
  for (;;)
    if (auto outcome = try_load(file, position)) return std::move(*outcome);
}

void FileLoader::read_ahead(std::span<const Pending> files,
                            const std::function<bool(const Pending&)>& is_ready) {
  const Resources& resources = to_.session.resources;
  const Micros deadline = steady_now() + group_time;
  std::size_t bytes = 0;
  for (const Pending& pending : files) {
    if (pending.why != Pending::Why::may_be_new || pending.position.id != 0 || !is_ready(pending)) return;
    std::vector<std::string>& warnings = to_.session.report.warnings;
    const auto warned = std::ssize(warnings);
    try {
      const File opened = settings_.files.folder->open(pending.file.name);
      if (!ahead_.empty() && opened.size() > resources.sixteenths(1) / 16) return;
      ahead_.emplace_back(
          describe(pending.file, digest_for(settings_, opened)),
          std::make_unique<JudgedFile>(to_.table, to_.table.plan_intake(to_.store, 0), sifter_, &opened,
                                       pending.file.name, screen_, resources));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted || (ahead_.empty() && error.kind() != ErrorKind::input))
        throw;
      return;  // the file meets its fault again when its turn has come
    }
    ahead_.back().warnings.assign(warnings.begin() + warned, warnings.end());
    warnings.erase(warnings.begin() + warned, warnings.end());
    constexpr std::size_t buffer_bytes = 32 * kibibyte;
    bytes += ahead_.back().judged->intake.size() + buffer_bytes;
    if (ahead_.back().judged->sifted.hold || bytes > resources.sixteenths(3) || steady_now() > deadline)
      return;
  }
}

std::vector<BatchOutcome> FileLoader::load_together(std::span<const Pending> files,
                                                    const std::function<bool(const Pending&)>& is_ready) {
  // The validator is asked only about rows whose turn has come.
  if (screen_) return {};
  if (ahead_.empty()) read_ahead(files, is_ready);
  if (ahead_.empty() || ahead_.front().batch.name != files.front().file.name || !is_ready(files.front()))
    return {};
  std::vector<BatchOutcome> outcomes;
  for (std::size_t count = ahead_.size() - (ahead_.back().judged->sifted.hold ? 1 : 0); count >= 3;
       count = outcomes.size()) {
    if (!write_together(files.first(count), outcomes)) continue;
    for (std::size_t index = 0; index < outcomes.size(); ++index) take_next();
    return outcomes;
  }
  return {};
}

FileLoader::ReadAhead FileLoader::take_next() {
  ReadAhead read = std::move(ahead_.front());
  ahead_.pop_front();
  for (const std::string& warning : read.warnings) to_.session.report.warn(warning);
  return read;
}

bool FileLoader::write_together(std::span<const Pending> files, std::vector<BatchOutcome>& outcomes) {
  outcomes.clear();
  std::vector<ledger::FilePosition> positions(files.size());
  std::deque<FileWriter> writers;
  const auto transaction = to_.store.write_table(settings_.subject.target);
  const Micros deadline = steady_now() + group_time;
  try {
    for (std::size_t index = 0; index < files.size() && (index == 0 || steady_now() < deadline); ++index) {
      writers.emplace_back(to_, ahead_[index].batch, files[index].file, positions[index],
                           ahead_[index].judged.get());
      auto outcome = writers.back().write_within(*transaction);
      if (!outcome) return false;
      outcomes.push_back(std::move(*outcome));
    }
    transaction->commit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    // The store refuses a row, and the files before it can still go in. At the commit, it may be any file's.
    if (outcomes.size() == writers.size()) outcomes.resize(outcomes.size() / 2);
    return false;
  }
  for (std::size_t index = 0; index < outcomes.size(); ++index) writers[index].announce(outcomes[index]);
  return true;
}

BatchOutcome FileLoader::load_missing(const SourceFile& file, ledger::FilePosition position) {
  JudgedFile judged(to_.table, to_.table.plan_intake(to_.store, 0), sifter_, nullptr, file.name, {},
                    to_.session.resources);
  return FileWriter(to_, describe(file, missing_digest), file, position, &judged)
      .write()
      .value_or(BatchOutcome{BatchOutcome::Kind::unchanged});
}

std::optional<BatchOutcome> FileLoader::try_load(const SourceFile& file, ledger::FilePosition& position) {
  while (!ahead_.empty()) {
    const ReadAhead read = take_next();
    if (read.batch.name == file.name)
      return FileWriter(to_, read.batch, file, position, read.judged.get()).write();
  }
  std::optional<File> opened;
  try {
    opened = settings_.files.folder->open(file.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    const ledger::Batch batch = describe(file, "unreadable");
    if (position.settled_digest == batch.digest) return BatchOutcome{BatchOutcome::Kind::unchanged};
    return FileWriter(to_, batch, file, position, nullptr).hold(file_hold(error, file.name));
  }
  const ledger::Batch batch = describe(file, digest_for(settings_, *opened));
  if (batch.digest == position.settled_digest && !position.partly_written)
    return BatchOutcome{settings_.files.folder->unchanged(file) ? BatchOutcome::Kind::unchanged
                                                                : BatchOutcome::Kind::changing};

  JudgedFile judged(to_.table, to_.table.plan_intake(to_.store, position.id), sifter_, &*opened, file.name,
                    screen_, to_.session.resources);
  return FileWriter(to_, batch, file, position, &judged).write();
}

BatchOutcome FileLoader::release(const ledger::Batch& stopped, const Release& release) {
  const auto refuse = [&](const std::string& why, const char* hint) {
    return Error(ErrorKind::usage, why, {stopped.name}, hint);
  };
  const auto file = settings_.files.folder->examine(stopped.name);
  if (!file)
    throw refuse("the file is not there, so nothing can be loaded", "put it in place, or use elek discard");
  const File opened = settings_.files.folder->open(stopped.name);
  const Error changed = refuse("it has changed since it was stopped", "let elek run judge it first");
  if (digest_for(settings_, opened) != stopped.digest) throw Error(changed);

  JudgedFile judged(to_.table, to_.table.plan_intake(to_.store, stopped.file_id), sifter_, &opened,
                    stopped.name, release.screen(screen_), to_.session.resources);
  if (!judged.sifted.readable || (judged.sifted.ambiguous && !release.to_quarantine))
    throw refuse("its rows cannot be read: " + judged.sifted.hold->message,
                 "mend the file, or use elek discard");
  ledger::Batch batch = stopped;
  batch.set_aside = release.sets_aside(ledger::read_hold(*to_.store.read(), stopped.id).cause);
  ledger::FilePosition position = ledger::file_position(*to_.store.read(), stopped.table_id, stopped.name);
  auto outcome = position.stopped_id == stopped.id
                     ? FileWriter(to_, batch, *file, position, &judged, &release).write()
                     : std::nullopt;
  if (!outcome || outcome->kind == BatchOutcome::Kind::changing) throw Error(changed);
  return std::move(*outcome);
}

}  // namespace elek
