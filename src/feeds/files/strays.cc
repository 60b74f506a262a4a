#include "feeds/files/strays.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include <ranges>
#include "base/text.h"
#include "ledger/positions/files.h"

namespace elek {
namespace {

std::string shape_of_name(std::string name) {
  static const RE2 digits(R"(\d+)", RE2::Latin1);
  RE2::GlobalReplace(&name, digits, "9");
  return name;
}

std::string stem_of(const std::string& name) {
  static const RE2 ending(R"((?i)(\.[a-z]+)?(\.(gz|zst|bz2|xz))?$)", RE2::Latin1);
  std::string stem = name;
  RE2::Replace(&stem, ending, "");
  return stem;
}

// That of its name, or else the day on which it was written. Of two readings, the one nearer to other files.
FileDate likely_date(const SourceFile& file, std::span<const SourceFile> others) {
  static const RE2 year_first(R"(((?:19|20)\d\d)[-_. ]?(\d\d?)[-_. ]?(\d\d?))", RE2::Latin1);
  static const RE2 year_last(R"((\d\d?)[-_. ](\d\d?)[-_. ]((?:19|20)\d\d))", RE2::Latin1);
  int year = 0;
  int month = 0;
  int of_month = 0;
  if (RE2::PartialMatch(file.name, year_last, &of_month, &month, &year)) {
    const auto distance = [&](std::optional<std::int64_t> days) {
      if (!days) return latest_moment;
      Micros least = others.empty() ? std::abs((*days * day) - file.modified) : latest_moment;
      for (const SourceFile& other : others)
        if (other.date) least = std::min(least, std::abs((*days * day) - other.date->start));
      return least;
    };
    const std::array swapped{of_month, month};
    if (distance(days_from_civil(year, swapped[0], swapped[1])) <
        distance(days_from_civil(year, month, of_month)))
      std::swap(month, of_month);
  } else {
    RE2::PartialMatch(file.name, year_first, &year, &month, &of_month);
  }
  const Micros start = days_from_civil(year, month, of_month).value_or(floor_div(file.modified, day)) * day;
  return {start, start + day};
}

// By its first rows: all that is required, and most of the rest.
bool has_the_columns(const std::string& name, const TableSettings& table, const FileSettings& files) {
  const Input& input = table.input;
  const Resources resources{.threads = 1};
  try {
    const File file = files.folder->open(name);
    const auto reader = open_reader({file, name, input.read, input.flattener->names(), resources});
    Chunk chunk;
    if (!reader->cut(chunk)) return false;
    reader->scan(chunk, 0);
    if (chunk.rows() == chunk.malformed.size()) return false;
    Flattener::Findings nested;
    input.flattener->flatten(chunk, nested);
    Outline outline = reader->outline();
    input.flattener->amend(outline, nested);
    for (std::size_t column = 0; column < input.sent.fields.size(); ++column)
      if (!outline.present[column] && input.sent.fields[column].required &&
          input.shaping.derivation_of(column) == nullptr)
        return false;
    return 2 * std::ranges::count(outline.present, true) >
           std::ssize(input.sent.fields) - std::ssize(input.shaping.derived);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return false;
  }
}

}  // namespace

void drop_files_of_others(Folder::Listing& listing, std::span<const TableSettings* const> senders) {
  std::erase_if(listing.strays, [&](const auto& stray) {
    return std::ranges::any_of(
        senders, [&](const TableSettings* other) { return other->source->would_read(stray.first); });
  });
}

std::vector<SourceFile> find_strays(const Inquiry& inquiry, const FileSettings& files,
                                    Folder::Listing& listing) {
  LedgerPort& transaction = inquiry.ledger;
  const TableSettings& table = inquiry.table;
  drop_files_of_others(listing, inquiry.senders);
  if (listing.strays.empty() || table.breaker.allows(Sign::stray_name)) return {};

  // A file that has been compressed, or saved in another format too, is no new delivery.
  std::set<std::string> stems;
  for (const SourceFile& file : listing.files) stems.insert(stem_of(file.name));
  std::vector<std::string> names;
  for (const std::string& name : std::views::keys(listing.strays))
    names.insert(names.end(), {name, stem_of(name) + files.pattern.substr(stem_of(files.pattern).size())});
  const ledger::FilePositions known = ledger::file_positions(
      transaction, inquiry.source_id, std::vector<std::string_view>(names.begin(), names.end()));
  const std::string began = ledger::first_recorded_at(transaction, inquiry.source_id);

  // What lay there before the first load, and all that is named like it, has been left out on purpose.
  std::set<std::string> left_out;
  std::vector<SourceFile> strays;
  for (const auto [stray, pair] : std::views::zip(listing.strays, std::views::chunk(names, 2))) {
    const auto& [name, nearness] = stray;
    const bool is_known = known.contains(name);
    if (!is_known && (stems.contains(stem_of(name)) || known.contains(pair[1]))) continue;
    auto file = files.folder->examine(name);
    if (!file) continue;
    if (!is_known && nearness == FilePattern::Nearness::loose &&
        (began.empty() || timestamp_text(std::max(file->modified, file->appeared)) < began))
      left_out.insert(shape_of_name(name));
    if (files.dated) file->date = likely_date(*file, listing.files);
    strays.push_back(std::move(*file));
  }
  std::erase_if(strays, [&](const SourceFile& file) {
    return !known.contains(file.name) &&
           (left_out.contains(shape_of_name(file.name)) || !has_the_columns(file.name, table, files));
  });
  std::erase_if(listing.near_misses, [&](const std::string& name) {
    return std::ranges::contains(strays, name, &SourceFile::name);
  });
  return strays;
}

Surprise surprise_at_stray(const SourceFile& file, const FileSettings& files) {
  return {Sign::stray_name,
          fmt::format("it has the table's columns, but its name just misses {}; rename it, or release it to "
                      "load such files{}",
                      files.pattern,
                      file.date ? ", this one as of " +
                                      to_text(Value::exact(floor_div(file.date->start, day)), {Kind::date})
                                : ""),
          shape_of_name(file.name.substr(file.name.rfind('/') + 1))};
}

}  // namespace elek
