#include "feeds/files/file_feed.h"

#include <fmt/format.h>

#include <ranges>
#include "base/hash.h"
#include "batch/judging/sequence_numbers.h"
#include "feeds/files/file_batch.h"
#include "ledger/sequences.h"
#include "ledger/tables/sources.h"
#include "ledger/tables/tables.h"

namespace elek {

FileFeed::FileFeed(Destination to, const FileSettings& files, const FeedOptions& options)
    : to_(to),
      files_(files),
      interval_(options.interval),
      settle_(files.settle.value_or(options.follows ? 5 * second : 0)),
      senders_(options.senders),
      is_dry_run_(options.dry_run),
      polls_(options.pace.poll_every, options.pace.poll_every) {}

bool FileFeed::is_settled(const SourceFile& file) const {
  if (file.writing != SourceFile::Writing::unknown) return file.writing == SourceFile::Writing::is_over;
  if (files_.settle != 0 && files_.folder->is_being_written(file.name)) return false;
  // A file dated in the future was written by another clock, and would otherwise wait for it.
  return settle_ == 0 || std::abs(now() - file.modified) >= settle_;
}

bool FileFeed::waits_for_its_manifest(const PendingFile& pending) const {
  if (!files_.manifests || pending.is_stray || pending.why != PendingFile::Why::may_be_new) return false;
  // An archive is listed only if it cannot be read, and then neither can its manifests.
  if (files_.folder->archive_of(pending.file.name + '/') == pending.file.name) return false;
  const auto manifest = files_.manifests->examine(pending.file.name);
  return !(manifest && is_settled(*manifest)) &&
         (pending.position.stopped_id != 0 || has_new_bytes(pending, to_.table.settings, files_));
}

bool FileFeed::survey() {
  do {
    pending_ = find_pending({*to_.store.read(), to_.table.settings, to_.table.entry.id,
                             to_.table.entry.source_id, to_.result, to_.session.report, senders_},
                            files_, interval_);
    moves_.emplace(to_, files_, std::ranges::count(pending_, 0, [](const PendingFile& pending) {
                     return pending.position.id;
                   }));
  } while (moves_->follow_stopped(pending_));
  next_ = 0;
  unchanged_.clear();
  without_manifest_ = nullptr;
  for (; next_ < pending_.size() && pending_[next_].why == PendingFile::Why::mended; ++next_)
    unchanged_.push_back(&pending_[next_]);
  confirm_unchanged();
  return next_ < pending_.size();
}

std::unique_ptr<PendingBatch> FileFeed::next() {
  while (next_ < pending_.size()) {
    PendingFile& pending = pending_[next_++];
    if (waits_for_its_manifest(pending)) without_manifest_ = &pending;
    const bool is_ready = pending.why == PendingFile::Why::reread || is_settled(pending.file);
    if (without_manifest_ != nullptr || pending.why == PendingFile::Why::blocked ||
        (!is_ready && pending.position.stopped_id != 0)) {
      has_skipped = true;
      return nullptr;
    }
    if (is_ready)
      return std::make_unique<FileBatch>(
          to_, files_, pending, [this, &pending] { note_unwritten(pending); }, &*moves_);
    has_skipped = has_skipped || has_new_bytes(pending, to_.table.settings, files_);
  }
  return nullptr;
}

void FileFeed::note_unwritten(const PendingFile& pending) {
  const std::string& stamp = pending.position.stamp;
  const bool is_loaded = pending.position.settled_id != 0 && (stamp.empty() || stamp == pending.file.stamp);
  if (pending.is_archived && (!is_loaded || pending.position.stopped_id != 0)) {
    to_.session.report.warn(pending.file.name +
                            " is not loaded, as the server does not hand it out; restore it if it lies in an "
                            "archive storage class, or else check the rights to it");
    has_skipped = to_.session.report.objects = true;
    if (pending.position.stopped_id != 0) next_ = pending_.size();
    return;
  }
  if (pending.is_done) {
    ++to_.result.batches.unchanged;
    if (pending.why == PendingFile::Why::may_be_new && pending.position.id != 0)
      unchanged_.push_back(&pending);
    return;
  }
  to_.session.report.warn(pending.file.name + " changed while it was read, and waits for the next run");
  has_skipped = true;
  if (pending.position.stopped_id != 0) next_ = pending_.size();
}

// Notes their stamps, so that the next run need not read them.
void FileFeed::confirm_unchanged() {
  if (unchanged_.empty()) return;
  const auto transaction = to_.write();
  for (const PendingFile* pending : std::exchange(unchanged_, {})) {
    const ledger::FilePosition position =
        ledger::file_position(*transaction, to_.table.entry.source_id, pending->file.name);
    if (position.settled_id == pending->position.settled_id &&
        position.stopped_id == pending->position.stopped_id)
      ledger::confirm_unchanged(*transaction, position, pending->file.stamp);
  }
  transaction->commit();
}

// Several tables may read one file, such as each a member of an archive.
void FileFeed::drop_loaded_copies() const {
  std::vector<SourceFile> copies = files_.folder->copies();
  for (const TableSettings* table : senders_) {
    const FileSettings* files = files_of(*table);
    const auto is_read = [&](const SourceFile& copy) {
      return files != nullptr && files->folder->matches(copy.name);
    };
    if (std::ranges::none_of(copies, is_read)) continue;
    const auto transaction = to_.store.read();
    const auto sources =
        ledger::sources_of(*transaction, ledger::find_table(*transaction, table->subject.target).value_or(0));
    const auto source = std::ranges::find(sources, table->sender, &ledger::SourceEntry::name);
    KnownFiles::Stamps loaded =
        files->folder->stamps_of_copies(known_files([&] {
                                          return source != sources.end()
                                                     ? ledger::file_positions(*transaction, source->id)
                                                     : ledger::FilePositions();
                                        }).stamps());
    std::erase_if(copies,
                  [&](const SourceFile& copy) { return is_read(copy) && loaded[copy.name] != copy.stamp; });
  }
  for (const SourceFile& copy : copies) {
    files_.folder->drop_copy(copy.name);
    if (files_.manifests) files_.manifests->drop_copy(copy.name);
  }
}

std::int64_t FileFeed::finish() {
  const TableSettings& table = to_.table.settings;
  confirm_unchanged();
  if (moves_) moves_->record();
  if (!is_dry_run_) drop_loaded_copies();
  waiting_ = std::ranges::count_if(pending_, [&](const PendingFile& pending) {
    return !pending.is_done && has_new_bytes(pending, table, files_);
  });
  for (const PendingFile& pending : pending_)
    if (waiting_ != 0 && settle_ == 0 && !pending.is_done && files_.settle != 0 &&
        files_.folder->is_being_written(pending.file.name))
      to_.session.report.warn(pending.file.name + " waits, as a program has it open for writing");
  if (without_manifest_ != nullptr)
    to_.session.report.warn(fmt::format("{} waits for {}, and later files wait for it",
                                        without_manifest_->file.name,
                                        files_.manifests->name_for(without_manifest_->file.name)));
  const std::vector<ledger::Batch> stopped = ledger::stopped_batches(*to_.store.read(), to_.table.entry.id);
  stopped_ = static_cast<std::size_t>(
      std::ranges::count(stopped, to_.table.entry.source_id, &ledger::Batch::source_id));
  if (stopped.empty() && waiting_ == 0 &&
      report_overdue(to_.store, table, to_.table.entry.id, to_.table.wall(now()), to_.session.report,
                     to_.result))
    has_changed = true;
  retries_.wait();
  is_due_ = false;
  ++passes_;
  return waiting_;
}

bool FileFeed::can_give_again(const ledger::Batch& stopped) {
  return files_.folder->examine(stopped.name).has_value();
}

std::unique_ptr<PendingBatch> FileFeed::again(const ledger::Batch& stopped) {
  auto file = files_.folder->examine(stopped.name);
  if (!file)
    throw Error(ErrorKind::usage, "the file is not there, so nothing can be loaded", {stopped.name},
                "put it in place, or use elek discard");
  ledger::FilePosition position = ledger::file_position(*to_.store.read(), stopped.source_id, stopped.name);
  position.stopped_id = stopped.id;
  position.stopped_digest = stopped.digest;
  if (stopped.file_date) file->date = {*stopped.file_date, *stopped.file_date};
  const bool is_stray =
      !files_.folder->matches(stopped.name) && files_.folder->archive_of(stopped.name).empty();
  pending_ = {{*file, std::move(position), PendingFile::Why::may_be_new, false, is_stray}};
  auto batch = std::make_unique<FileBatch>(to_, files_, pending_[0], [] {});
  batch->entry = stopped;
  batch->is_given_again = true;
  return batch;
}

std::unique_ptr<PendingBatch> FileFeed::reread(const ledger::Batch& batch) {
  const auto file = files_.folder->examine(batch.name);
  if (!file) return nullptr;
  pending_ = {{*file, {.stopped_digest = batch.digest}, PendingFile::Why::may_be_new}};
  auto again = std::make_unique<FileBatch>(to_, files_, pending_[0], [] {});
  again->entry = batch;
  again->is_given_again = true;
  return again;
}

bool FileFeed::poll() {
  if (is_due_ || steady_now() < next_look_ || !polls_.take()) return is_due_;
  const std::int64_t table_id = to_.table.entry.id;
  const KnownFiles known =
      known_files([&] { return ledger::file_positions(*to_.store.read(), to_.table.entry.source_id); });
  const Micros start = steady_now();
  Folder::Listing listing = files_.folder->list(known);
  std::vector<SourceFile> files = std::move(listing.files);
  for (const std::string& stray : std::views::keys(listing.strays)) files.push_back({stray});
  if (listing.missing_root) files.push_back({*listing.missing_root});
  if (files_.manifests) std::ranges::move(files_.manifests->announced(known), std::back_inserter(files));
  // A server gets at most a fifth of the time to answer.
  if (files_.space != "file") next_look_ = steady_now() + std::min(4 * (steady_now() - start), minute);
  std::uint64_t looks = 0;
  for (const SourceFile& file : files)
    looks += hash_of(file.name + '\0' + file.stamp + std::to_string(file.modified));

  const bool decided =
      stopped_ != 0 &&
      ledger::stopped_batches(*to_.store.read(), table_id, to_.table.entry.source_id).size() != stopped_;
  if (std::exchange(looks_, looks) != looks || decided) retries_.reset();
  return is_due_ = retries_.due() ||
                   (stopped_ == 0 &&
                    (waiting_ != 0 ||
                     (to_.table.settings.sequence &&
                      ledger::has_overdue_numbers(*to_.store.read(), table_id, to_.table.wall(now())))));
}

std::function<bool()> FileFeed::mark() {
  is_due_ = true;
  return [this, passes = passes_] { return passes_ > passes && waiting_ == 0; };
}

}  // namespace elek
