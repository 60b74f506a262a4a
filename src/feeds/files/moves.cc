#include "feeds/files/moves.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/unicode.h"
#include "read/bytes/byte_stream.h"

namespace elek {
namespace {

std::string_view leaf_of(std::string_view name) { return name.substr(name.rfind('/') + 1); }

bool has_another_date(const ledger::Batch& known, const SourceFile& file) {
  return known.file_date && file.date && *known.file_date != file.date->start;
}

}  // namespace

std::vector<ledger::Batch> Moves::last_versions_with(const std::string& digest) {
  constexpr std::ptrdiff_t questions_max = 50;
  if (new_names_ > questions_max && !digests_) {
    digests_.emplace();
    for (const auto& [name, position] : ledger::file_positions(*to_.store.read(), to_.table.entry.source_id))
      digests_->insert(position.settled_digest);
  }
  if (digests_ && !digests_->contains(digest)) return {};
  return ledger::last_versions_with(*to_.store.read(), to_.table.entry.id, to_.table.entry.source_id, digest);
}

bool Moves::is_gone(const std::string& name) const {
  return (!files_.folder->matches(name) && files_.folder->archive_of(name).empty()) ||
         !files_.folder->examine(name);
}

bool Moves::is_the_same_delivery(const ledger::Batch& known, const SourceFile& file) const {
  const TableSettings& table = to_.table.settings;
  if (!known.is_committed()) return true;
  // Its rows are other rows under another name.
  if (table.input.shaping.reads_file) return false;
  // Where the later file wins, a sender may say again what it has said before: open, paid, and open again.
  return (table.merge.on_change != OnChange::update && table.merge.replace != Replace::table) ||
         leaf_of(known.name) == leaf_of(file.name) || (known.file_date && file.date) ||
         known.arrival == to_.table.wall(file.modified) ||
         ledger::last_arrived(*to_.store.read(), to_.table.entry.source_id).id == known.id;
}

bool Moves::is_a_move(const PendingFile& pending, const std::string& digest) {
  std::vector<ledger::Batch> known = last_versions_with(digest);
  // Of several with these bytes, the one with this name comes first.
  std::ranges::stable_partition(
      known, [&](const ledger::Batch& batch) { return leaf_of(batch.name) == leaf_of(pending.file.name); });
  const auto found = std::ranges::find_if(known, [&](const ledger::Batch& batch) {
    return pending.position.id == 0 && !moves_.contains(batch.file_id) &&
           !has_another_date(batch, pending.file) && is_gone(batch.name) &&
           is_the_same_delivery(batch, pending.file);
  });
  if (found == known.end()) {
    if (!known.empty() && !known[0].is_committed() && leaf_of(known[0].name) == leaf_of(pending.file.name) &&
        !has_another_date(known[0], pending.file))
      surprise_ = {Sign::copy,
                   fmt::format("it has the name and bytes of {}, which was undone or discarded; if it is a "
                               "copy, discard it, and if it is wanted after all, release it",
                               printable(known[0].name)),
                   digest};
    return false;
  }
  moves_[found->file_id] = {*found, pending.file};
  return true;
}

bool Moves::is_a_compressed_move(const PendingFile& pending, const File& file) {
  if (!is_compressed(file)) return false;
  if (is_a_move(pending, digest(file))) return true;
  const std::string plain = pending.file.name.substr(0, pending.file.name.rfind('.'));
  if (!files_.folder->matches(plain) ||
      ledger::file_position(*to_.store.read(), to_.table.entry.source_id, plain).settled_id == 0)
    return false;
  return is_a_move(pending, digest_of_content(file, to_.session.resources));
}

bool Moves::follow_stopped(std::span<const PendingFile> pending) {
  bool has_found = false;
  for (const PendingFile& blocked : pending) {
    if (blocked.why != PendingFile::Why::blocked || blocked.position.id == 0 || !is_gone(blocked.file.name))
      continue;
    const auto heir = std::ranges::find_if(pending, [&](const PendingFile& other) {
      return other.why == PendingFile::Why::may_be_new && other.position.id == 0 &&
             digest_of({other.file, blocked.position, other.why}, to_.table.settings, files_) ==
                 blocked.position.stopped_digest;
    });
    if (heir == pending.end()) continue;
    const auto transaction = to_.write();
    const ledger::FilePosition position =
        ledger::file_position(*transaction, to_.table.entry.source_id, blocked.file.name);
    if (position.stopped_id != blocked.position.stopped_id) return true;
    const ledger::Batch stopped = ledger::read_batch(*transaction, position.stopped_id);
    // Its name may be what has held it, so one that has written nothing starts afresh.
    if (!position.partly_written && (position.settled_id == 0 || has_another_date(stopped, heir->file))) {
      ledger::confirm_unchanged(*transaction, position, "");
    } else {
      ledger::move_file(*transaction, position.id, stopped.name, heir->file.name, "");
    }
    transaction->commit();
    has_found = true;
  }
  return has_found;
}

void Moves::record() {
  if (moves_.empty()) return;
  const auto transaction = to_.write();
  const ledger::SourceId source = to_.table.entry.source_id;
  for (const auto& [file_id, move] : moves_)
    if (ledger::file_position(*transaction, source, move.from.name).settled_id == move.from.id &&
        ledger::file_position(*transaction, source, move.to.name).id == 0)
      ledger::move_file(*transaction, file_id, move.from.name, move.to.name, move.to.stamp);
  transaction->commit();
  const Move& example = moves_.begin()->second;
  to_.session.report.warn(
      fmt::format("{}: {} moved, such as {} to {}, and not loaded again", to_.table.settings.subject.name,
                  counted(std::ssize(moves_), "file was", "files were"), example.from.name, example.to.name));
  moves_.clear();
}

}  // namespace elek
