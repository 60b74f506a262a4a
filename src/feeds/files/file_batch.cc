#include "feeds/files/file_batch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "feeds/files/strays.h"
#include "feeds/files/totals.h"

namespace elek {
namespace {

std::optional<Hold> compare(const Manifest& claimed, const Manifest& found, const Totals& totals,
                            const TableContract& contract, const std::string& name) {
  const std::vector<std::string> faults = disagreements(claimed, found, contract);
  if (faults.empty()) return std::nullopt;
  Hold hold{Cause::manifest, fmt::format("against its manifest, it has {}", fmt::join(faults, ", and ")),
            name};
  hold.lost = std::max<std::int64_t>(claimed.rows.value_or(0) - *found.rows, 0);
  if (totals.repeats() != 0)
    hold.message += fmt::format("; {} not counted (see manifest_counts)",
                                counted(totals.repeats(), "repeat is", "repeats are"));
  if (totals.unreadable() != 0)
    hold.message += fmt::format("; {} could not be added", counted(totals.unreadable(), "unreadable value"));
  return hold;
}

// Whether the file has all the bytes of an earlier version, and goes on where that ended in mid-line.
bool continues_last_line(const File& file, const ledger::Batch& earlier) {
  const auto size = static_cast<std::uint64_t>(earlier.extras.byte_count);
  std::array<char, 2> joint{};
  if (size == 0 || file.read(size - 1, joint) != joint.size() ||
      std::string_view(joint).find_first_of("\r\n") != std::string_view::npos)
    return false;
  std::uint64_t offset = 0;
  return earlier.digest == digest([&](std::span<char> out) {
           const std::size_t count =
               file.read(offset, out.first(std::min<std::uint64_t>(out.size(), size - offset)));
           offset += count;
           return count;
         });
}

}  // namespace

FileBatch::FileBatch(Destination to, const FileSettings& files, PendingFile& pending,
                     std::function<void()> unwritten, Moves* moves)
    : VersionedBatch(to, pending.file.name, pending.position),
      files_(files),
      pending_(pending),
      unwritten_(std::move(unwritten)),
      moves_(moves) {
  const SourceFile& file = pending.file;
  const Window window = to.table.settings.subject.window.value_or(Window{});
  stamp = file.stamp;
  entry.arrival = file.date ? window.from_given(file.date->start) : window.zone.wall(file.modified);
  entry.covers_until = file.date ? window.from_given(file.date->end) : entry.arrival;
  if (!file.date) return;
  entry.file_date = file.date->start;
  date_end = file.date->end;
}

std::optional<Error> FileBatch::open() {
  try {
    if (!opened_) opened_ = files_.folder->open(entry.name);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return error;
  }
}

bool FileBatch::is_small() {
  return pending_.why == PendingFile::Why::may_be_new && position.id == 0 && !open() &&
         opened_->size() <= to.session.resources.sixteenths(1) / 16;
}

Judgement FileBatch::judge_with_manifest(const BatchJudge& judge, const File* file, ChunkSink& sink) const {
  const TableContract& contract = to.table.settings.input.contract;
  std::optional<Manifest> claimed;
  std::optional<Hold> against_manifest;
  try {
    if (files_.manifests) claimed = files_.manifests->read(entry.name, contract);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    against_manifest = {Cause::manifest, "its manifest cannot be used: " + error.describe(), entry.name};
  }
  const std::int64_t rows_claimed = claimed ? claimed->rows.value_or(0) : 0;
  if (file == nullptr)
    return {.hold = Hold{Cause::manifest, "its manifest has come, but the file has not", entry.name},
            .lost = rows_claimed,
            .readable = false};

  std::optional<Totals> totals;
  if (claimed)
    totals.emplace(to.table.layout, claimed->sums, files_.manifests->counts_repeats(), to.session.resources);
  ChunkSinks sinks({&sink, totals ? &*totals : nullptr});
  Judgement judgement = judge.judge_file(*file, {entry.name, entry.file_date}, sinks);
  if (totals && judgement.readable) {
    Manifest found = totals->finish();
    if (!claimed->sha256.empty()) found.sha256 = sha256(*file);
    // The sender may have hashed it before encrypting it, or after.
    if (found.sha256 != claimed->sha256 && file->as_sent && sha256(*file->as_sent) == claimed->sha256)
      found.sha256 = claimed->sha256;
    against_manifest = compare(*claimed, found, *totals, contract, entry.name);
  }
  if (against_manifest) judgement.lost = against_manifest->lost;
  if (!judgement.hold) judgement.hold = against_manifest;
  // A file of no bytes may be the one that lost all its rows.
  if (file->size() == 0) judgement.lost = rows_claimed;
  return judgement;
}

std::optional<Judgement> FileBatch::read(const BatchJudge& judge, ChunkSink& sink) {
  if (is_changing_) return std::nullopt;
  if (pending_.why == PendingFile::Why::missing) {
    entry.digest = missing_digest;
    return position.settled_id == 0 ? std::optional(judge_with_manifest(judge, nullptr, sink)) : std::nullopt;
  }
  const std::optional<Error> fault = open();
  const std::optional<File> file = std::exchange(opened_, std::nullopt);
  pending_.is_archived = fault && fault->fault() == Fault::archived;
  if (pending_.is_archived) return std::nullopt;
  entry.digest = fault ? "unreadable" : digest_for(to.table.settings, *file, position, to.session.resources);
  if (is_given_again && entry.digest != position.stopped_digest) return std::nullopt;
  if (is_settled()) {
    is_changing_ = !fault && !is_intact();
    return std::nullopt;
  }
  if (fault) return Judgement{.hold = file_hold(*fault, entry.name), .readable = false};
  const bool has_a_new_name = position.settled_id == 0 && moves_ != nullptr;
  const bool was_moved = has_a_new_name && (moves_->is_a_compressed_move(pending_, *file) ||
                                            moves_->is_a_move(pending_, entry.digest));
  std::optional<Surprise> twin = has_a_new_name ? moves_->take_surprise() : std::nullopt;
  if (was_moved) return std::nullopt;
  entry.extras.byte_count = static_cast<std::int64_t>(file->size());
  if (position.settled_id != 0) follow_last_version(*file);
  Judgement judgement = judge_with_manifest(judge, &*file, sink);
  look_at_name(judgement);
  if (file->part) look_for_its_workbook(judgement);
  if (twin) judgement.outline.surprises.push_back(std::move(*twin));
  return judgement;
}

void FileBatch::follow_last_version(const File& file) {
  const ledger::Batch last = ledger::read_batch(*to.store.read(), position.settled_id);
  entry.epoch = last.epoch;
  entry.extras.place_date = last.extras.place_date;
  entry.extras.place_name = last.extras.place_name;
  entry.extras.mended_batch = last.is_committed() && continues_last_line(file, last) ? last.id : 0;
}

void FileBatch::look_at_name(Judgement& judgement) const {
  constexpr Micros ahead_max = 31 * day;
  std::vector<Surprise>& surprises = judgement.outline.surprises;
  if (pending_.is_stray) surprises.push_back(surprise_at_stray(pending_.file, files_));
  if (entry.file_date > now() + ahead_max)
    surprises.push_back({Sign::future_date,
                         "its date is more than a month ahead, so until then all other files would count as "
                         "older; rename it, or release it to load such files"});
}

void FileBatch::look_for_its_workbook(Judgement& judgement) const {
  if (!to.table.layout.keyless() || position.settled_id != 0) return;
  const std::string workbook = files_.folder->archive_of(entry.name);
  const auto transaction = to.store.read();
  const std::int64_t whole =
      ledger::file_position(*transaction, to.table.entry.source_id, workbook).settled_id;
  if (whole == 0 || !ledger::read_batch(*transaction, whole).is_committed()) return;
  judgement.outline.surprises.push_back(
      {Sign::copy,
       fmt::format("a sheet of {} has been loaded under that name, and would count twice; undo that batch",
                   workbook),
       entry.name});
}

bool FileBatch::is_intact() {
  is_changing_ = entry.digest != missing_digest && !files_.folder->unchanged(pending_.file);
  return !is_changing_;
}

void FileBatch::done(const BatchOutcome* outcome) {
  pending_.is_done = !is_changing_;
  if (outcome == nullptr) unwritten_();
}

}  // namespace elek
