#include "feeds/files/pending.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "feeds/files/strays.h"
#include "ledger/tables/tables.h"
#include "read/bytes/byte_stream.h"
#include "types/spelling/moment.h"

namespace elek {
namespace {

std::optional<Boundary> parse_boundary(const std::string& text, std::string_view flag) {
  if (text.empty()) return std::nullopt;
  if (const auto date = parse_file_date(text)) return Boundary{date->start, false};
  const Parsed in_utc = parse_moment(text, Kind::timestamp, {});
  // A time with an offset of its own is the same in any zone.
  const Parsed elsewhere =
      parse_moment(text, Kind::timestamp, {.zone = Zone::named("+01:00").value_or(Zone{})});
  if (!in_utc || !elsewhere)
    throw Error(ErrorKind::usage,
                fmt::format("{} must be a date such as 2026-07-01, not {}", flag, in_quotes(text)));
  return Boundary{in_utc->value.integer(), in_utc->value.integer() == elsewhere->value.integer()};
}

bool within(const Interval& interval, FileDate date, const TableSettings& table) {
  return interval.has(date.start, table.subject.window ? table.subject.window->given_zone : Zone{});
}

Micros age_mark(const SourceFile& file) { return file.date ? file.date->start : file.modified; }

// Takes manifests out of the listing, and puts in the files that they announce. Returns those.
std::set<std::string> add_announced(Folder::Listing& listing, const ManifestSource& manifests,
                                    const KnownFiles& known) {
  std::vector<SourceFile> announced = manifests.announced(known);
  std::set<std::string> names;
  for (const SourceFile& file : announced) names.insert(manifests.name_for(file.name));
  std::erase_if(listing.files, [&](const SourceFile& file) { return names.contains(file.name); });
  std::erase_if(listing.near_misses, [&](const std::string& name) { return names.contains(name); });
  std::erase_if(listing.strays, [&](const auto& stray) { return names.contains(stray.first); });
  std::set<std::string> missing;
  for (const SourceFile& file : announced) missing.insert(file.name);
  for (const SourceFile& file : listing.files) missing.erase(file.name);
  for (const std::string& name : listing.archives) missing.erase(name);
  std::ranges::copy_if(announced, std::back_inserter(listing.files),
                       [&](const SourceFile& file) { return missing.contains(file.name); });
  std::ranges::sort(listing.files, arrives_before);
  return missing;
}

// Files may be archived, but not their folder, which is then likely no longer mounted.
void require_folder(const Inquiry& inquiry, const Folder::Listing& listing) {
  if (listing.missing_root && inquiry.table_id != 0 &&
      ledger::has_file_under(inquiry.ledger, inquiry.source_id, *listing.missing_root))
    throw Error(ErrorKind::unavailable,
                fmt::format("this folder has given files for {}, and is now gone", inquiry.table.label()),
                {*listing.missing_root},
                "mount it or make it again; if it has moved, change the source's files");
}

// A month's file goes after those of its days that are no newer, as it would have had they come one by one.
void put_periods_behind_their_parts(std::vector<PendingFile>& pending) {
  for (std::size_t index = pending.size(); index-- > 0;) {
    const auto own = pending.begin() + static_cast<std::ptrdiff_t>(index);
    const std::optional<FileDate> period = own->file.date;
    auto behind = own + 1;
    for (auto part = own + 1; period && period->end - period->start > hour && part != pending.end() &&
                              part->file.date && part->file.date->start < period->end;
         ++part) {
      if (part->file.date->end - part->file.date->start >= period->end - period->start) break;
      if (part->file.modified <= own->file.modified) behind = part + 1;
    }
    std::rotate(own, own + 1, behind);
  }
}

void warn_of_left_out(const Inquiry& inquiry, const FileSettings& files, const Folder::Listing& listing) {
  const TableSettings& table = inquiry.table;
  Report& report = inquiry.report;
  if (!listing.near_misses.empty())
    report.warn(fmt::format("{}: left out {} with no valid date where {} has it, such as {}", table.label(),
                            counted(std::ssize(listing.near_misses), "file"), files.pattern,
                            listing.near_misses.front()));
  for (const std::string& name : listing.broken_links)
    report.warn(fmt::format("{}: left out {}, a link that points nowhere", table.label(), name));
  for (const std::string& name : listing.unfinished)
    report.warn(
        fmt::format("{}: left out {}, an upload that has not ended for over an hour", table.label(), name));
  for (const std::string& warning : listing.warnings)
    report.warn(fmt::format("{}: {}", table.label(), warning));
  inquiry.result.has_no_files = listing.files.empty() && listing.archives.empty();
  if (inquiry.result.has_no_files)
    report.warn(fmt::format("{}: no file matches {}", table.label(), files.pattern));
}

// Only while the archive's new version is being loaded.
void warn_of_gone_members(const TableSettings& table, const Folder& folder,
                          std::span<const SourceFile> listed, const ledger::FilePositions& positions,
                          Report& report) {
  std::set<std::string> changed;
  std::set<std::string_view> names;
  for (const SourceFile& file : listed) {
    names.insert(file.name);
    if (const auto known = positions.find(file.name);
        known == positions.end() || known->second.stamp != file.stamp)
      changed.insert(folder.archive_of(file.name));
  }
  changed.erase("");
  if (changed.empty()) return;
  for (const auto& [name, position] : positions)
    if (position.settled_id != 0 && !names.contains(name) && changed.contains(folder.archive_of(name)))
      report.warn(fmt::format("{}: {} is no longer in its archive, and its rows stay unless you undo it",
                              table.label(), name));
}

bool reads_whole_files(const TableSettings& sender) {
  const Setting& source = sender.entry.value().at("source");
  return std::ranges::none_of(std::array{"sheet", "root", "unnest"},
                              [&](const char* key) { return source.find(key) != nullptr; });
}

// Senders may share a file by its parts. On a server, one address may give each of them other rows.
void refuse_files_of_others(const Inquiry& inquiry, const FileSettings& files,
                            std::span<const PendingFile> pending) {
  const TableSettings& table = inquiry.table;
  if (table.sender.empty() || inquiry.table_id == 0 ||
      (files.space != "file" && !files.space.starts_with("s3")) || !reads_whole_files(table))
    return;
  std::vector<std::string> names;
  for (const PendingFile& each : pending)
    if (each.position.settled_id == 0) names.push_back(each.file.name);
  auto found = ledger::find_file_of_another(inquiry.ledger, inquiry.table_id, inquiry.source_id, names);
  // One that neither has loaded goes to the sender that is listed first.
  for (const TableSettings* other : inquiry.senders) {
    if (found || names.empty() || other->label() == table.label()) break;
    if (other->name() != table.name() || !reads_whole_files(*other)) continue;
    const auto name =
        std::ranges::find_if(names, [&](const std::string& each) { return other->source->would_read(each); });
    if (name != names.end()) found = {*name, other->sender};
  }
  if (found)
    throw Error(
        ErrorKind::usage,
        fmt::format("this file is the sender {}'s, and {} would load it again", found->second, table.sender),
        {found->first}, "narrow the pattern, or move the files that are loaded out of its way");
}

}  // namespace

Interval parse_interval(const std::string& from, const std::string& to) {
  const Interval interval{parse_boundary(from, "--from"), parse_boundary(to, "--to")};
  if (interval.from && interval.to && interval.from->moment >= interval.to->moment)
    throw Error(ErrorKind::usage, "--from must be before --to, as the end is excluded");
  return interval;
}

KnownFiles known_files(std::function<ledger::FilePositions()> positions) {
  return {[positions = std::move(positions)] {
    KnownFiles::Stamps stamps;
    for (const auto& [name, position] : positions())
      if (position.stopped_id == 0) stamps[name] = position.stamp;
    return stamps;
  }};
}

std::optional<ledger::FileStamps> stamps_in_folder(const Inquiry& inquiry, const FileSettings& files) {
  Folder::Listing listing = files.folder->list(
      known_files([&] { return ledger::file_positions(inquiry.ledger, inquiry.source_id); }));
  drop_files_of_others(listing, inquiry.senders);
  if (listing.missing_root || !listing.strays.empty()) return std::nullopt;
  warn_of_left_out(inquiry, files, listing);
  ledger::FileStamps stamps;
  for (SourceFile& file : listing.files) stamps[std::move(file.name)] = std::move(file.stamp);
  return stamps;
}

std::vector<PendingFile> find_pending(const Inquiry& inquiry, const FileSettings& files,
                                      const Interval& interval) {
  LedgerPort& transaction = inquiry.ledger;
  const TableSettings& table = inquiry.table;
  const std::int64_t table_id = inquiry.table_id;
  std::vector<ledger::Batch> stopped;
  if (table_id != 0) stopped = ledger::stopped_batches(transaction, table_id, inquiry.source_id);
  ledger::FilePositions positions;
  bool has_all_positions = table_id == 0;
  const auto all_positions = [&]() -> const ledger::FilePositions& {
    if (!std::exchange(has_all_positions, true))
      positions = ledger::file_positions(transaction, inquiry.source_id);
    return positions;
  };
  KnownFiles known = known_files(all_positions);
  known.wants = [&](FileDate date) { return within(interval, date, table); };
  Folder::Listing listing = files.folder->list(known);
  require_folder(inquiry, listing);
  const std::set<std::string> missing =
      files.manifests ? add_announced(listing, *files.manifests, known) : std::set<std::string>();
  std::set<std::string> strays;
  for (SourceFile& stray :
       inquiry.senders.empty() ? std::vector<SourceFile>() : find_strays(inquiry, files, listing)) {
    strays.insert(stray.name);
    listing.files.insert(std::ranges::upper_bound(listing.files, stray, arrives_before), std::move(stray));
  }
  warn_of_left_out(inquiry, files, listing);
  if (!listing.archives.empty())
    warn_of_gone_members(table, *files.folder, listing.files, all_positions(), inquiry.report);
  if (!has_all_positions) {
    std::vector<std::string_view> names;
    std::ranges::transform(listing.files, std::back_inserter(names), &SourceFile::name);
    std::ranges::transform(stopped, std::back_inserter(names), &ledger::Batch::name);
    positions = ledger::file_positions(transaction, inquiry.source_id, names);
  }
  const Micros newest = listing.files.empty() ? 0 : age_mark(std::ranges::max(listing.files, {}, age_mark));

  std::vector<PendingFile> pending;
  for (SourceFile& file : listing.files) {
    if ((!interval.names.empty() && !interval.names.contains(file.name)) ||
        (file.date && !known.wants(*file.date)))
      continue;
    ledger::FilePosition& position = positions[file.name];
    if (missing.contains(file.name)) {
      // A file that was read once has been moved away, not lost.
      if (position.settled_id != 0 || (position.stopped_id != 0 && position.stopped_digest != missing_digest))
        continue;
      std::erase_if(stopped, [&](const ledger::Batch& batch) { return batch.id == position.stopped_id; });
      pending.emplace_back(std::move(file), std::move(position), PendingFile::Why::missing);
      continue;
    }
    std::erase_if(stopped, [&](const ledger::Batch& batch) { return batch.id == position.stopped_id; });
    if (file.stamp.empty() || file.stamp != position.stamp || position.stopped_id != 0) {
      pending.emplace_back(std::move(file), std::move(position), PendingFile::Why::may_be_new);
    } else if ((interval.given() && file.date) || age_mark(file) > newest - files.lookback) {
      pending.emplace_back(std::move(file), std::move(position), PendingFile::Why::reread);
    }
  }
  refuse_files_of_others(inquiry, files, pending);
  put_periods_behind_their_parts(pending);
  for (PendingFile& each : pending) each.is_stray = strays.contains(each.file.name);
  for (const ledger::Batch& batch : stopped) {
    if (std::ranges::contains(listing.archives, batch.name)) {
      pending.insert(pending.begin(),
                     {{.name = batch.name}, positions[batch.name], PendingFile::Why::mended});
      continue;
    }
    const auto place = std::ranges::find_if(pending, [&](const PendingFile& other) {
      const auto date = other.file.date.transform([](FileDate period) { return period.start; });
      return batch.kind != BatchKind::file ||
             compare_arrival(batch, {.name = other.file.name, .file_date = date}) < 0;
    });
    positions[batch.name].stopped_id = batch.id;
    pending.insert(place, {{.name = batch.name}, positions[batch.name], PendingFile::Why::blocked});
  }
  return pending;
}

std::string digest_for(const TableSettings& table, const File& file, const ledger::FilePosition& position,
                       const Resources& resources) {
  const std::array<std::function<std::string()>, 3> ways{[&] { return digest(file); },
                                                         [&] { return digest_past_header(file); },
                                                         [&] { return digest_of_content(file, resources); }};
  const auto& usual = ways[table.input.contract.key.empty() ? 2 : 1];
  const auto is_known = [&](const std::string& each) {
    return each == position.settled_digest || each == position.stopped_digest;
  };
  std::string found = usual();
  if ((position.settled_digest.empty() && position.stopped_digest.empty()) || is_known(found) ||
      !is_compressed(file))
    return found;
  // The ledger may have a digest of another kind: of all bytes from format 3, or of the content from before
  // the file was compressed.
  for (const auto& way : ways)
    if (std::string other = &way == &usual ? found : way(); is_known(other)) return other;
  return found;
}

bool has_new_bytes(const PendingFile& pending, const TableSettings& table, const FileSettings& files) {
  if (pending.why != PendingFile::Why::may_be_new || pending.position.stopped_id != 0) return false;
  return pending.position.settled_id == 0 || pending.file.writing == SourceFile::Writing::goes_on ||
         digest_of(pending, table, files) != pending.position.settled_digest;
}

std::optional<std::string> digest_of(const PendingFile& pending, const TableSettings& table,
                                     const FileSettings& files) {
  try {
    return digest_for(table, files.folder->open(pending.file.name), pending.position);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return std::nullopt;
  }
}

}  // namespace elek
