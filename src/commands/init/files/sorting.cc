#include "commands/init/files/sorting.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <ranges>
#include <set>

#include "base/append.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/files/objects.h"
#include "commands/init/files/pattern.h"
#include "commands/init/files/root.h"
#include "commands/init/files/sample_location.h"
#include "commands/init/files/xml_samples.h"
#include "read/other_content.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

namespace fs = std::filesystem;

// A file's name without its ending, dates and numbers.
std::string stem_of(const fs::path& file) {
  static const RE2 no_letters(R"([^\pL\pM]+|\dT\d)");
  std::string leaf = printable(file.filename().string());
  static const RE2 endings(R"((\.\pL[\pL\d]*)*(\?.*)?$)");
  RE2::Replace(&leaf, endings, "");
  leaf = without_numbering(leaf);
  RE2::GlobalReplace(&leaf, no_letters, " ");
  return plain_name(leaf);
}

// Equal for names that would find the same column. A name of signs alone is like no other.
std::string likeness(const std::string& original) {
  std::string letters = fold(trim(original));
  std::erase_if(letters, [](char c) { return std::string_view(" _-.").contains(c); });
  return letters.empty() ? original : letters;
}

// `is_paged` if its documents are known to be the pages of one answer.
ReadOptions with_root(const NamedFiles& files, const std::string& file, ReadOptions options, bool is_paged,
                      const Resources& resources) {
  const std::string name = to_lower(file);
  const bool has_lines =
      options.format.empty() ? name.contains(".jsonl") || name.contains(".ndjson") : options.format != "json";
  if (!options.root.empty()) return options;
  try {
    const File opened = files.open(file);
    const ColumnNames none({});
    if (const ReadRequest request{opened, file, options, none, resources}; format_of(request) == "xml") {
      options.root = find_xml_root(request);
    } else if (!has_lines) {
      TextCutter text(open_stream(opened, options.encoding, resources), resources.chunk_bytes, 0);
      options.root = find_root(text.peek(4 * mebibyte).substr(0, 4 * mebibyte), is_paged);
    }
  } catch (const Error& error) {
    // Reading it will say what is wrong with its bytes.
    if (error.kind() == ErrorKind::usage) throw Error(error.kind(), error.what(), {file}, error.hint());
    if (error.kind() != ErrorKind::input) throw;
  }
  return options;
}

// Read as CSV, its lines would be one column of text, or be split at their decimal commas.
void refuse_fixed_width(const NamedFiles& files, const std::string& file, const ReadOptions& options,
                        const Resources& resources) {
  const std::string ending = ending_of(file);
  if (!options.format.empty() || options.delimiter ||
      (ending != "fixed" && std::ranges::contains(format_names(), ending)))
    return;
  bool has_fixed_width = false;
  try {
    const File opened = files.open(file);
    has_fixed_width = seems_of_fixed_width(start_of({opened, file, options, ColumnNames({}), resources}));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;  // reading it will say what is wrong
  }
  if (has_fixed_width)
    throw Error(
        ErrorKind::usage, "its fields seem to have a fixed width, and only the sender knows where each ends",
        {file},
        "give their positions, as in --positions id=1-6,name=7-26; if it is no such file, give --format");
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

std::vector<std::vector<std::string>> originals_of(const Samples& group) {
  return std::ranges::to<std::vector>(std::views::transform(group.columns, &SampleColumn::originals));
}

// Text between tabs or bars is often written with no quoting. A field that starts with a quote then breaks
// its row, or swallows the next ones.
bool has_stray_quotes(const Samples& group, const Resources& resources) {
  if (group.delimiter != '\t' && group.delimiter != '|') return false;
  struct Reading {
    std::int64_t whole_rows = 0;
    std::int64_t broken_rows = 0;
    bool has_quotes = false;
    bool has_bare_quotes = false;  // as in 5" pipe
    bool is_quoted = false;        // as only a sender that quotes would write
  };
  const auto read = [&](bool has_quotes) {
    Reading reading;
    ReadOptions options = group.options;
    options.has_quotes = has_quotes;
    for (const std::string& file : group.files) {
      const auto count = [&](const Chunk& chunk) {
        for (const Cells& cells : chunk.columns)
          reading.has_bare_quotes =
              reading.has_bare_quotes || std::ranges::any_of(cells.values, [](Value value) {
                return !value.is_null() && value.text().contains('"') && !trim(value.text()).starts_with('"');
              });
        reading.broken_rows += std::ssize(chunk.malformed);
        reading.whole_rows += static_cast<std::int64_t>(chunk.rows() - chunk.malformed.size());
        reading.has_quotes = reading.has_quotes || chunk.bytes.view().contains('"');
        reading.is_quoted = reading.is_quoted || chunk.bytes.view().contains(R"(""")");
      };
      const Outline outline =
          scan_sample(*group.named, file, ColumnNames(originals_of(group)), options, resources, count);
      reading.is_quoted =
          reading.is_quoted || (has_quotes && group.options.header != 0 && outline.header.contains('"'));
    }
    return reading;
  };
  const Reading quoted = read(true);
  if (!quoted.has_quotes || quoted.is_quoted) return false;
  const Reading plain = read(false);
  return plain.broken_rows <= quoted.broken_rows &&
         (plain.whole_rows > quoted.whole_rows || plain.has_bare_quotes);
}

struct Top {
  std::vector<SampleColumn> columns;
  bool has_header;
  char delimiter;
  std::vector<std::string> other_sheets;
  bool is_xml;
};

Top top_of(const NamedFiles& files, const std::string& file, const ReadOptions& options,
           const Resources& resources) {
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
  if (names.empty())
    throw refuse("it has no columns", "if it is JSON or XML, say where the rows are with --root");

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
  return {columns, outline.has_header, outline.delimiter, outline.other_sheets,
          outline.header == header_of_xml};
}

// A first sheet of one column is a cover, if another has a table. Returns the sheets that are then left out.
std::vector<std::string> pass_cover_sheet(const NamedFiles& files, const std::string& file,
                                          ReadOptions& options, Top& top, const Resources& resources) {
  if (top.columns.size() > 1) return {};
  std::vector<std::string> sheets = top.other_sheets;
  for (auto sheet = sheets.begin(); sheet != sheets.end(); ++sheet) {
    ReadOptions tried = options;
    tried.sheet = *sheet;
    try {
      Top found = top_of(files, file, tried, resources);
      if (found.columns.size() < 2) continue;
      top = std::move(found);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      continue;  // it is empty, or has no header
    }
    options = std::move(tried);
    sheets.erase(sheet);
    std::ranges::transform(sheets, sheets.begin(), in_quotes);
    sheets.insert(sheets.begin(), "the first");
    return sheets;
  }
  return {};
}

// The group's column of each of a file's, or `none`.
std::vector<std::size_t> places_in(const Samples& group, const std::vector<SampleColumn>& columns) {
  const ColumnNames known(originals_of(group));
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

// `tops` has each file's.
bool lose_columns(const Samples& group, const std::map<std::string, Top>& tops) {
  std::set<std::size_t> known;
  bool lose = false;
  for (const std::string& file : group.files) {
    if (!tops.at(file).has_header) continue;
    const auto own = std::ranges::to<std::set>(places_in(group, tops.at(file).columns));
    const bool lacks_one = !std::ranges::includes(own, known);
    // That may be one column under two names, which a person has to say.
    if (lacks_one && !std::ranges::includes(known, own)) return false;
    lose = lose || lacks_one;
    append_all(known, own);
  }
  return lose;
}

std::string name_for(const Samples& group) {
  const auto own_stem = [&](const std::string& file) { return stem_of(group.named->without_sheet(file)); };
  std::string stem = own_stem(group.files.front());
  // The words with which all names start.
  for (const std::string& file : group.files)
    while (!stem.empty() && !(own_stem(file) + '_').starts_with(stem + '_'))
      stem.resize(stem.contains('_') ? stem.rfind('_') : 0);
  if (stem == "part" || stem.starts_with("part_")) stem.clear();
  for (fs::path folder =
           fs::absolute(group.named->without_sheet(group.files.front())).lexically_normal().parent_path();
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

std::vector<Samples> sort_samples(const NamedFiles& files, const Setting& given, const Input& input,
                                  const fs::path& folder, const Resources& resources) {
  std::vector<Samples> groups;
  std::map<std::string, Top> tops;
  for (const std::string& file : files.names()) {
    if (file == "-")
      throw Error(ErrorKind::usage, "a pipeline needs files, not standard input", {},
                  "save the input to a file, and name that");
    refuse_fixed_width(files, file, input.read, resources);
    ReadOptions own = with_root(files, file, input.read, given.find("next_page") != nullptr, resources);
    Top& top = tops[file] = top_of(files, file, own, resources);
    const std::vector<std::string> sheets = pass_cover_sheet(files, file, own, top, resources);
    const std::vector<SampleColumn>& columns = top.columns;
    auto group = std::ranges::find_if(groups, [&](const Samples& known) {
      return known.options.root == own.root && known.options.sheet == own.sheet &&
             belongs(known, file, columns);
    });
    if (group == groups.end() && !groups.empty() && files.without_sheet(file) != file)
      throw Error(ErrorKind::usage, "this sheet has other columns than " + printable(groups[0].files[0]),
                  {file}, "narrow --sheet to the sheets of one table, and draft each other table with --add");
    if (group == groups.end()) group = groups.insert(group, {.options = std::move(own), .named = &files});
    add_sample(*group, file, columns);
    group->sheets_left_out = sheets;
    if (group->delimiter != ';') group->delimiter = top.delimiter;
  }
  for (Samples& group : groups) {
    std::string name = name_for(group);
    for (int number = 2; std::ranges::contains(groups, name, &Samples::table); ++number)
      name = fmt::format("{}_{}", name_for(group), number);
    group.table = name;
    group.unnest = input.flattener->unnest();
    locate_samples(group, given, folder, [&](const NamedFiles& others, const std::string& file) {
      try {
        const std::vector<SampleColumn> columns = top_of(others, file, group.options, resources).columns;
        return 2 * std::ranges::count(places_in(group, columns), ColumnNames::none) <= std::ssize(columns);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::usage) throw;
        return true;  // a broken file is no other table
      }
    });
    group.lose_columns = lose_columns(group, tops);
    if (given.find("quote") == nullptr && has_stray_quotes(group, resources))
      group.options.has_quotes = false;
    if (tops.at(group.files[0]).is_xml) find_xml_lists(group, resources);
    open_objects(group, resources);
    name_columns(group.columns);
  }
  return groups;
}

}  // namespace elek
