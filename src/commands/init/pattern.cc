#include "commands/init/pattern.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "feeds/files/folders/file_pattern.h"

namespace elek {
namespace {

// While names are compared, one byte stands for a date, and one for any text.
constexpr const char* date_mark = "\1";
constexpr const char* any_mark = "\2";

std::string with_date_marked(const std::string& part) {
  static const RE2 date(R"((.*\D|)(\d{4}-\d\d-\d\dT\d\d|\d{4}-\d\d-\d\d|(?:19|20)\d{6})()"
                        R"([T_ -]?\d{4,6}|[T_ ]?\d\d[-:.]\d\d(?:[-:.]\d\d)?|(?:[-:]?\d\d){0,2})(\D.*|))",
                        RE2::Latin1);
  static const RE2 month(R"((.*\D|)((?:19|20)\d\d-\d\d)()(\D.*|))", RE2::Latin1);
  std::string before;
  std::string found;
  std::string time;
  std::string after;
  const auto finds = [&](const RE2& regex) {
    return RE2::FullMatch(part, regex, &before, &found, &time, &after) && parse_file_date(found);
  };
  return finds(date) || finds(month) ? before + date_mark + (time.empty() ? "" : any_mark) + after : part;
}

// What the samples happen to share of a word or number, tomorrow's file may not.
std::string generalise(const std::vector<std::string>& parts, bool is_folder, bool seems_to_have_dates) {
  std::string_view head = parts.front();
  if (const std::size_t equals = head.find('=');
      is_folder && equals != std::string_view::npos && !head.contains(date_mark))
    head = head.substr(0, equals + 1);
  std::string_view tail = parts.front();
  // A date that {date} cannot read still changes.
  static const RE2 year(R"((?:^|\D)((?:19|20)\d\d)(?:\D|$))", RE2::Latin1);
  if (absl::string_view found; seems_to_have_dates && RE2::PartialMatch(head, year, &found))
    head = head.substr(0, static_cast<std::size_t>(found.begin() - head.begin()));
  if (seems_to_have_dates && is_folder && std::ranges::all_of(head, is_digit)) return any_mark;
  if (std::ranges::all_of(parts, [&](const std::string& part) { return part == head; })) return parts.front();
  for (const std::string& part : parts)
    while (!part.starts_with(head)) head.remove_suffix(1);
  head = head.substr(0, head.find_last_of("_- =\1") + 1);
  for (const std::string& part : parts)
    while (!std::string_view(part).substr(head.size()).ends_with(tail)) tail.remove_prefix(1);
  const std::size_t date = tail.find(date_mark);
  tail.remove_prefix(std::min({tail.size(), is_folder ? tail.size() : tail.find('.'), date,
                               tail.find_last_of("_- ", date == std::string_view::npos ? 0 : date)}));
  return std::string(head) + any_mark + std::string(tail);
}

std::string as_glob(std::string marked) {
  static const RE2 special(R"([*?\[{])", RE2::Latin1);
  RE2::GlobalReplace(&marked, special, R"([\0])");
  return replace_all(replace_all(replace_all(marked, "\2\2", any_mark), any_mark, "*"), date_mark, "{date}");
}

}  // namespace

std::string pattern_for(const std::vector<std::string>& names) {
  std::vector<std::vector<std::string_view>> paths(names.size());
  std::ranges::transform(names, paths.begin(), [](const std::string& name) { return split(name, '/'); });
  const auto [shortest, longest] =
      std::ranges::minmax(std::views::transform(paths, [](const auto& path) { return path.size(); }));
  const bool has_other_dates = std::ranges::all_of(
      names, [](const std::string& name) { return seems_dated(name) && with_date_marked(name) == name; });
  const auto glob_of = [&](const auto& pick, bool is_folder) {
    std::vector<std::string> plain;
    plain.reserve(paths.size());
    for (const auto& path : paths) plain.emplace_back(pick(path));
    std::vector<std::string> marked(plain.size());
    std::ranges::transform(plain, marked.begin(), with_date_marked);
    const bool all_are_dated =
        std::ranges::all_of(marked, [](const std::string& part) { return part.contains(date_mark); });
    return as_glob(generalise(all_are_dated ? marked : plain, is_folder, !all_are_dated && has_other_dates));
  };
  std::vector<std::string> globs;
  for (std::size_t depth = 0; depth + 1 < shortest; ++depth)
    globs.push_back(glob_of([&](const auto& path) { return path[depth]; }, true));
  if (shortest != longest) globs.emplace_back("**");
  globs.push_back(glob_of([](const auto& path) { return path.back(); }, false));
  return fmt::to_string(fmt::join(globs, "/"));
}

std::vector<std::string> columns_in_path(const std::string& name) {
  std::vector<std::string> columns;
  for (const std::string_view folder : split(std::string_view(name).substr(0, name.rfind('/') + 1), '/'))
    if (const std::size_t equals = folder.find('='); equals != 0 && equals != std::string_view::npos)
      columns.emplace_back(folder.substr(0, equals));
  return columns;
}

bool seems_dated(const std::string& name) {
  static const RE2 date(R"((19|20)\d\d[-_./]\d\d?[-_./]\d\d?|\d\d?[-_.]?\d\d?[-_.]?(19|20)\d\d)",
                        RE2::Latin1);
  return RE2::PartialMatch(name, date);
}

}  // namespace elek
