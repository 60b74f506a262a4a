#include "commands/init/samples.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <ranges>
#include <set>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/objects.h"
#include "commands/init/root.h"
#include "commands/init/sample_location.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

// A file's name without its ending, dates and numbers.
std::string stem_of(const fs::path& file) {
  static const RE2 no_letters(R"([^\pL\pM]+|\dT\d)");
  std::string leaf = printable(file.filename().string());
  leaf.resize(std::min(leaf.size(), leaf.find_first_of(".?")));
  RE2::GlobalReplace(&leaf, no_letters, " ");
  return plain_name(leaf);
}

// Equal for names that would find the same column. A name of signs alone is like no other.
std::string likeness(const std::string& original) {
  std::string letters = fold(trim(original));
  std::erase_if(letters, [](char c) { return std::string_view(" _-.").contains(c); });
  return letters.empty() ? original : letters;
}

ReadOptions with_root(const NamedFiles& files, const std::string& file, ReadOptions options,
                      const Resources& resources) {
  const std::string name = to_lower(file);
  const bool has_lines =
      options.format.empty() ? name.contains(".jsonl") || name.contains(".ndjson") : options.format != "json";
  if (!options.root.empty() || has_lines) return options;
  try {
    const File opened = files.open(file);
    TextCutter text(open_stream(opened, options.encoding), resources.chunk_bytes, 0);
    options.root = find_root(text.peek(4 * mebibyte).substr(0, 4 * mebibyte));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;  // reading it will say what is wrong
  }
  return options;
}

// Whether some row has values under both keys. If none has, they are two spellings of one.
bool meet_in_a_row(const NamedFiles& files, const std::string& file, const std::string& one,
                   const std::string& other, const ReadOptions& options, const Resources& resources) {
  bool meet = false;
  scan_sample(files, file, ColumnNames({{one}, {other}}), options, resources, [&](const Chunk& chunk) {
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      meet = meet || (!chunk.columns[0].values[row].is_null() && !chunk.columns[1].values[row].is_null());
  });
  return meet;
}

std::vector<SampleColumn> columns_of(const NamedFiles& files, const std::string& file,
                                     const ReadOptions& options, const Resources& resources) {
  const auto refuse = [&](const std::string& message, const char* hint) {
    return Error(ErrorKind::usage, message, {file}, hint);
  };
  std::string first_fault;
  const Outline outline =
      scan_sample(files, file, ColumnNames({}), options, resources, [&](const Chunk& chunk) {
        if (first_fault.empty() && !chunk.malformed.empty()) first_fault = chunk.malformed[0].message;
      });
  std::vector<std::string> names = outline.has_header ? outline.names : outline.unknown;
  std::set<std::string_view> seen;
  for (std::size_t index = 0; index < outline.names.size(); ++index) {
    const std::string_view name = trim(outline.names[index]);
    const std::string placed = name_by_place(name, index);
    names[index] = name.empty()               ? (std::ranges::contains(outline.unknown, placed) ? placed : "")
                   : seen.insert(name).second ? std::string(name)
                                              : placed;
  }
  std::erase(names, "");
  if (names.empty() && !first_fault.empty()) throw refuse("none of its rows can be read: " + first_fault, "");
  if (names.empty()) throw refuse("it has no columns", "if it is JSON, say where the rows are with --root");

  std::vector<SampleColumn> columns;
  std::map<std::string, std::size_t> places;
  for (const std::string& name : names) {
    if (!is_utf8(name)) throw refuse("its header is not UTF-8", "give --encoding, such as windows-1252");
    const auto [place, is_new] = places.emplace(likeness(name), columns.size());
    if (is_new || outline.has_header ||
        meet_in_a_row(files, file, columns[place->second].originals[0], name, options, resources)) {
      columns.push_back({.originals = {name}});
    } else {
      columns[place->second].originals.push_back(name);
    }
  }
  return columns;
}

// The group's column of each of a file's, or `none`.
std::vector<std::size_t> places_in(const Samples& group, const std::vector<SampleColumn>& columns) {
  std::vector<std::vector<std::string>> labels;
  labels.reserve(group.columns.size());
  for (const SampleColumn& column : group.columns) labels.push_back(column.originals);
  const ColumnNames known(labels);
  std::vector<std::size_t> places;
  for (const SampleColumn& column : columns) {
    const std::size_t place = known.find(column.originals[0]);
    places.push_back(std::ranges::contains(places, place) ? ColumnNames::none : place);
  }
  return places;
}

bool belongs(const Samples& group, const fs::path& file, const std::vector<SampleColumn>& columns) {
  const fs::path first = group.files.front();
  const std::size_t shared = columns.size() - static_cast<std::size_t>(std::ranges::count(
                                                  places_in(group, columns), ColumnNames::none));
  return (shared == columns.size() && shared == group.columns.size()) ||
         (2 * shared >= columns.size() && stem_of(first) == stem_of(file) &&
          stem_of(first.parent_path()) == stem_of(file.parent_path()));
}

void add_sample(Samples& group, const std::string& file, const std::vector<SampleColumn>& columns) {
  group.files.push_back(file);
  for (const auto [column, place] : std::views::zip(columns, places_in(group, columns))) {
    std::vector<std::string>& originals =
        (place != ColumnNames::none ? group.columns[place] : group.columns.emplace_back()).originals;
    for (const std::string& original : column.originals)
      if (!std::ranges::contains(originals, original)) originals.push_back(original);
  }
}

std::string name_for(const Samples& group) {
  std::string stem = stem_of(group.files.front());
  const bool is_shared =
      std::ranges::all_of(group.files, [&](const std::string& file) { return stem_of(file) == stem; });
  if (!is_shared || stem == "part" || stem.starts_with("part_")) stem.clear();
  for (fs::path folder = fs::absolute(group.files.front()).lexically_normal().parent_path();
       stem.empty() && folder.has_filename(); folder = folder.parent_path())
    if (!folder.filename().string().contains('=')) stem = stem_of(folder);
  return stem.empty()                                               ? "data"
         : stem.starts_with("sqlite_") || stem.starts_with("elek_") ? "data_" + stem
                                                                    : stem;
}

}  // namespace

Outline scan_sample(const NamedFiles& files, const std::string& name, const ColumnNames& columns,
                    const ReadOptions& options, const Resources& resources,
                    const std::function<void(Chunk&)>& visit) {
  try {
    const File file = files.open(name);
    const auto reader = open_reader({file, name, options, columns, resources});
    for (Chunk chunk; (columns.size() != 0 || !reader->outline().has_header) && reader->cut(chunk);
         stop_if_interrupted()) {
      reader->scan(chunk, 0);
      visit(chunk);
    }
    return reader->outline();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::usage, error.what(), {name, error.place().line}, error.hint());
  }
}

std::vector<Samples> sort_samples(const NamedFiles& files, const Setting& given, const fs::path& folder,
                                  const ReadOptions& options, const std::string& unnest,
                                  const Resources& resources) {
  std::vector<Samples> groups;
  for (const std::string& file : files.names()) {
    if (file == "-")
      throw Error(ErrorKind::usage, "a pipeline needs files, not standard input", {},
                  "save the input to a file, and name that");
    ReadOptions own = with_root(files, file, options, resources);
    const std::vector<SampleColumn> columns = columns_of(files, file, own, resources);
    auto group = std::ranges::find_if(groups, [&](const Samples& known) {
      return known.options.root == own.root && belongs(known, file, columns);
    });
    if (group == groups.end()) group = groups.insert(group, {.options = std::move(own), .named = &files});
    add_sample(*group, file, columns);
  }
  for (Samples& group : groups) {
    std::string name = name_for(group);
    for (int number = 2; std::ranges::contains(groups, name, &Samples::table); ++number)
      name = fmt::format("{}_{}", name_for(group), number);
    group.table = name;
    group.unnest = unnest;
    open_objects(group, resources);
    name_columns(group.columns);
    locate_samples(group, given, folder);
  }
  return groups;
}

}  // namespace elek
