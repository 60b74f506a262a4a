#include "load/pending.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "source/byte_stream.h"
#include "spelling/moment.h"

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

bool within(const Interval& interval, const SourceFile& file, const TableSettings& table) {
  if (!file.date) return true;
  const Zone zone = table.subject.window ? table.subject.window->given_zone : Zone{};
  const auto wall = [&](Boundary boundary) {
    return boundary.is_instant ? zone.wall(boundary.moment) : boundary.moment;
  };
  return (!interval.from || file.date->start >= wall(*interval.from)) &&
         (!interval.to || file.date->start < wall(*interval.to));
}

Micros age_mark(const SourceFile& file) { return file.date ? file.date->start : file.modified; }

// Takes manifests out of the listing, and puts in the files that they announce. Returns those.
std::set<std::string> add_announced(Folder::Listing& listing, const ManifestSource& manifests) {
  std::vector<SourceFile> announced = manifests.announced();
  std::set<std::string> names;
  for (const SourceFile& file : announced) names.insert(manifests.name_for(file.name));
  std::erase_if(listing.files, [&](const SourceFile& file) { return names.contains(file.name); });
  std::erase_if(listing.near_misses, [&](const std::string& name) { return names.contains(name); });
  std::set<std::string> missing;
  for (const SourceFile& file : announced) missing.insert(file.name);
  for (const SourceFile& file : listing.files) missing.erase(file.name);
  std::ranges::copy_if(announced, std::back_inserter(listing.files),
                       [&](const SourceFile& file) { return missing.contains(file.name); });
  std::ranges::sort(listing.files, arrives_before);
  return missing;
}

void warn_of_strays(const TableSettings& table, const Folder::Listing& listing, Report& report) {
  if (!listing.near_misses.empty())
    report.warn(fmt::format("{}: left out {} with no valid date where {} has it, such as {}",
                            table.subject.name, counted(std::ssize(listing.near_misses), "file"),
                            table.files.pattern, listing.near_misses.front()));
  if (listing.files.empty())
    report.warn(fmt::format("{}: no file matches {}", table.subject.name, table.files.pattern));
}

}  // namespace

Interval parse_interval(const std::string& from, const std::string& to) {
  const Interval interval{parse_boundary(from, "--from"), parse_boundary(to, "--to")};
  if (interval.from && interval.to && interval.from->moment >= interval.to->moment)
    throw Error(ErrorKind::usage, "--from must be before --to, as the end is excluded");
  return interval;
}

std::vector<Pending> find_pending(Transaction& transaction, const TableSettings& table, std::int64_t table_id,
                                  const Interval& interval, Report& report) {
  Folder::Listing listing = table.files.folder->list();
  const std::set<std::string> missing =
      table.files.manifests ? add_announced(listing, *table.files.manifests) : std::set<std::string>();
  warn_of_strays(table, listing, report);
  std::unordered_map<std::string, ledger::FilePosition> positions;
  std::vector<ledger::Batch> stopped;
  if (table_id != 0) {
    positions = ledger::file_positions(transaction, table_id);
    stopped = ledger::stopped_batches(transaction, table_id);
  }
  const Micros newest = listing.files.empty() ? 0 : age_mark(std::ranges::max(listing.files, {}, age_mark));

  std::vector<Pending> pending;
  for (SourceFile& file : listing.files) {
    if (!within(interval, file, table)) continue;
    ledger::FilePosition& position = positions[file.name];
    if (missing.contains(file.name)) {
      // A file that was read once has been moved away, not lost.
      if (position.settled_id != 0 || (position.stopped_id != 0 && position.stopped_digest != missing_digest))
        continue;
      std::erase_if(stopped, [&](const ledger::Batch& batch) { return batch.id == position.stopped_id; });
      pending.emplace_back(std::move(file), std::move(position), Pending::Why::missing);
      continue;
    }
    std::erase_if(stopped, [&](const ledger::Batch& batch) { return batch.id == position.stopped_id; });
    if (file.stamp.empty() || file.stamp != position.stamp || position.stopped_id != 0) {
      pending.emplace_back(std::move(file), std::move(position), Pending::Why::may_be_new);
    } else if ((interval.given() && file.date) || age_mark(file) > newest - table.files.lookback) {
      pending.emplace_back(std::move(file), std::move(position), Pending::Why::reread);
    }
  }
  for (const ledger::Batch& batch : stopped) {
    const auto place = std::ranges::find_if(pending, [&](const Pending& other) {
      return compare_arrival(batch.file_date, batch.name,
                             other.file.date.transform([](FileDate date) { return date.start; }),
                             other.file.name) < 0;
    });
    positions[batch.name].stopped_id = batch.id;
    pending.insert(place, {{.name = batch.name}, positions[batch.name], Pending::Why::blocked});
  }
  return pending;
}

std::string digest_for(const TableSettings& table, const File& file) {
  return table.input.contract.key.empty() ? digest_of_content(file) : digest(file);
}

bool has_new_bytes(const Pending& pending, const TableSettings& table) {
  if (pending.why != Pending::Why::may_be_new || pending.position.stopped_id != 0) return false;
  try {
    return pending.position.settled_id == 0 ||
           digest_for(table, table.files.folder->open(pending.file.name)) != pending.position.settled_digest;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return true;
  }
}

}  // namespace elek
