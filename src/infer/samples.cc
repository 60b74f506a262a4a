#include "infer/samples.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <set>
#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "source/folder.h"

namespace elek {

namespace {

namespace fs = std::filesystem;

std::string replaced(std::string text, const char* pattern, const char* rewrite) {
  RE2::GlobalReplace(&text, pattern, rewrite);
  return text;
}

std::string snake_case(std::string_view name) {
  const std::string words = replaced(std::string(trim(name)), "([a-z0-9])([A-Z])", R"(\1_\2)");
  return replaced(replaced(to_lower(words), R"([\s_.-]+)", "_"), "^_|_$", "");
}

// A file's name without its ending, dates and numbers.
std::string stem_of(const std::string& file) {
  const std::string leaf = fs::path(file).filename();
  return snake_case(replaced(leaf.substr(0, leaf.find('.')), R"([^\pL]+|\dT\d)", " "));
}

std::string literal(const std::string& name) { return replaced(name, R"([*?\[{])", R"([\0])"); }

std::string with_date(const std::string& name) {
  static const RE2 date(R"((.*\D|)(\d{4}-\d\d-\d\d(?:T\d\d)?|\d{8})(\D.*|))");
  static const RE2 month(R"((.*\D|)(\d{4}-\d\d)(\D.*|))");
  std::string before;
  std::string found;
  std::string after;
  const bool dated = (RE2::FullMatch(name, date, &before, &found, &after) ||
                      RE2::FullMatch(name, month, &before, &found, &after)) &&
                     parse_file_date(found);
  return dated ? literal(before) + "{date}" + literal(after) : literal(name);
}

std::string pattern_for(const std::vector<std::string>& names) {
  std::set<std::string> dated;
  for (const std::string& name : names) dated.insert(with_date(name));
  if (dated.size() == 1) return *dated.begin();

  std::string_view head = names.front();
  std::string_view tail = head;
  std::size_t shortest = head.size();
  for (const std::string& name : names) {
    while (!name.starts_with(head)) head.remove_suffix(1);
    while (!name.ends_with(tail)) tail.remove_prefix(1);
    shortest = std::min(shortest, name.size());
  }
  tail = tail.substr(tail.size() - std::min(tail.size(), shortest - head.size()));
  // What the samples happen to share of a word or number, tomorrow's file may not.
  head = head.substr(0, head.find_last_of("/_- ") + 1);
  while (!head.empty() && !head.ends_with('/') &&
         head.substr(head.rfind('/') + 1).find_first_of("0123456789") != std::string_view::npos)
    head.remove_suffix(1);
  tail = tail.substr(std::min(tail.find('.', tail.rfind('/') + 1), tail.size()));
  if (std::ranges::none_of(
          names, [&](const std::string& name) { return name.find('/', head.size()) != std::string::npos; }))
    return literal(std::string(head)) + '*' + literal(std::string(tail));
  return literal(std::string(head.substr(0, head.rfind('/') + 1))) + "**/*" + literal(std::string(tail));
}

std::vector<std::string> columns_of(const std::string& file, const ReadOptions& options,
                                    const Resources& resources) {
  const auto refuse = [&](const std::string& message, const char* hint) {
    return Error(ErrorKind::usage, message, {file}, hint);
  };
  const Outline outline = scan_sample(file, ColumnNames({}), options, resources, [](Chunk&) {});
  const bool unsplit =
      outline.unknown.size() == 1 && outline.unknown[0].find_first_of(",;\t|") != std::string::npos;
  if (outline.has_header && (unsplit || !could_be_names(outline.unknown)))
    throw refuse("no row of it looks like a header", "add one with a name for each column");
  std::vector<std::string> columns;
  for (const std::string& name : outline.unknown) {
    if (name.starts_with("(no name")) continue;
    if (!is_utf8(name)) throw refuse("its header is not UTF-8", "give --encoding, such as windows-1252");
    const std::string column = snake_case(name).empty() ? name : snake_case(name);
    if (!std::ranges::contains(columns, column)) {
      columns.push_back(column);
    } else if (outline.has_header) {
      throw refuse("it has two columns named " + in_quotes(column), "rename one");
    }
  }
  if (columns.empty()) throw refuse("it has no columns", "if it is JSON, say where the rows are with --root");
  return columns;
}

bool belongs(const Samples& group, const std::string& file, const std::vector<std::string>& columns) {
  const std::string& first = group.files.front();
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(
      columns, [&](const std::string& column) { return std::ranges::contains(group.columns, column); }));
  return (shared == columns.size() && shared == group.columns.size()) ||
         (2 * shared >= columns.size() && stem_of(first) == stem_of(file) &&
          fs::path(first).parent_path() == fs::path(file).parent_path());
}

std::string name_for(const Samples& group) {
  std::string stem = stem_of(group.files.front());
  if (!stem.empty() &&
      std::ranges::all_of(group.files, [&](const std::string& file) { return stem_of(file) == stem; }))
    return stem;
  const std::string folder = stem_of(fs::absolute(group.files.front()).lexically_normal().parent_path());
  return folder.empty() ? "data" : folder;
}

std::string as_seen_from(const fs::path& folder, const std::string& file) {
  if (file.starts_with("s3://") || fs::path(file).is_absolute()) return file;
  return fs::absolute(file).lexically_normal().lexically_relative(
      fs::absolute(folder / ".").lexically_normal());
}
}  // namespace

Outline scan_sample(const std::string& name, const ColumnNames& columns, const ReadOptions& options,
                    const Resources& resources, const std::function<void(Chunk&)>& visit) {
  try {
    const File file = open_argument(name);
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

std::vector<Samples> sort_samples(const std::vector<std::string>& files, const fs::path& folder,
                                  const ReadOptions& options, const Resources& resources) {
  std::vector<Samples> groups;
  for (const std::string& file : files) {
    if (file == "-") throw Error(ErrorKind::usage, "a pipeline needs files, not standard input");
    const std::vector<std::string> columns = columns_of(file, options, resources);
    auto group =
        std::ranges::find_if(groups, [&](const Samples& known) { return belongs(known, file, columns); });
    if (group == groups.end()) group = groups.emplace(group);
    group->files.push_back(file);
    for (const std::string& column : columns)
      if (!std::ranges::contains(group->columns, column)) group->columns.push_back(column);
  }
  for (Samples& group : groups) {
    std::string name = name_for(group);
    for (int number = 2; std::ranges::contains(groups, name, &Samples::table); ++number)
      name = fmt::format("{}_{}", name_for(group), number);
    group.table = name;
    std::vector<std::string> names;
    names.reserve(group.files.size());
    for (const std::string& file : group.files) names.push_back(as_seen_from(folder, file));
    group.pattern = pattern_for(names);

    const auto pattern = FilePattern::compile(group.pattern);
    for (const std::string& file : files)
      if (!pattern ||
          pattern->match(as_seen_from(folder, file)).has_value() != std::ranges::contains(group.files, file))
        throw Error(
            ErrorKind::usage,
            fmt::format("no pattern of names tells {} from the samples with other columns", printable(file)),
            {}, "give each table's files a folder or a prefix of their own");
  }
  return groups;
}

}  // namespace elek
