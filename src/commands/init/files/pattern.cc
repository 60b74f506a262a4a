#include "commands/init/files/pattern.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "feeds/files/folders/file_pattern.h"

namespace elek {
namespace {

// While names are compared, one byte stands for a date, one for any text, and one for any that starts with a
// digit.
constexpr const char* date_mark = "\1";
constexpr const char* any_mark = "\2";
constexpr const char* number_mark = "\3";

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

// Marks each word that is a counter or part of a date, and joins those that follow each other.
std::string with_numbering_marked(std::string part) {
  static const std::string months =
      "jan(?:uary?)?|feb(?:ruary?)?|m[aä]r(?:ch|z)?|apr(?:il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(?:ust)?|sep(?:t|"
      "tember)?|"
      "o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?";
  static const RE2 uuid(R"((?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})");
  static const RE2 word(R"(([^-_. ()=\x01-\x03]+)|[-_. ()=\x01-\x03]+)", RE2::Latin1);
  static const RE2 in_digits(R"((?i)\d+(?:st|nd|rd|th|z|t\d+z?|[qwhm]\d+|(?:)" + months + R"()\d*)?)");
  static const RE2 in_letters(
      R"((?i)(?:)" + months +
      R"()\d*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:q|w|kw|cw|h)\d+|[\da-f]{16,})");
  static const RE2 then_digits(
      R"((?i)(\D*|.*\D)(?:\d{3,}(?:[qwhmt]\d+)?)|(week|day|month|part|batch|page)\d+)", RE2::Latin1);
  static const RE2 joined(R"(([\x02\x03])(?:[-_. ]?[\x02\x03])+)", RE2::Latin1);
  RE2::GlobalReplace(&part, uuid, any_mark);
  std::string marked;
  absl::string_view rest = part;
  for (std::string_view start = rest; !rest.empty(); start = rest) {
    std::string found;
    RE2::Consume(&rest, word, &found);
    std::string letters;
    std::string counter;
    // An ending such as 7z says how the file is packed.
    if (found.empty() || (rest.empty() && marked.ends_with('.') && !std::ranges::all_of(found, is_digit))) {
      marked += start.substr(0, start.size() - rest.size());
    } else if (RE2::FullMatch(found, in_digits) || RE2::FullMatch(found, in_letters)) {
      marked += RE2::FullMatch(found, in_digits) ? number_mark : any_mark;
    } else {
      marked +=
          RE2::FullMatch(found, then_digits, &letters, &counter) ? letters + counter + number_mark : found;
    }
  }
  RE2::GlobalReplace(&marked, joined, R"(\1)");
  return marked;
}

// A folder's number may be that of a project or a customer, so it varies only as part of a date.
bool is_of_a_date(const std::string& folder, bool follows_a_date) {
  static const RE2 year(R"((^|\D)(19|20)\d\d(\D|$)|^(19|20)\d{4}$)", RE2::Latin1);
  const bool has_no_words = with_numbering_marked(folder).size() == 1;
  return (has_no_words && (follows_a_date || RE2::PartialMatch(folder, year))) || seems_dated(folder);
}

// What the samples happen to share of a word or number, tomorrow's file may not.
std::string generalise(const std::vector<std::string>& parts, bool is_folder) {
  std::string_view head = parts.front();
  if (const std::size_t equals = head.find('=');
      is_folder && equals != std::string_view::npos && !head.contains(date_mark))
    head = head.substr(0, equals + 1);
  std::string_view tail = parts.front();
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
  marked = replace_all(replace_all(marked, "\2\2", any_mark), any_mark, "*");
  return replace_all(replace_all(marked, number_mark, "[0-9]*"), date_mark, "{date}");
}

}  // namespace

std::string pattern_for(const std::vector<std::string>& names, Numbering numbering) {
  std::vector<std::vector<std::string_view>> paths(names.size());
  std::ranges::transform(names, paths.begin(), [](const std::string& name) { return split(name, '/'); });
  const auto [shortest, longest] =
      std::ranges::minmax(std::views::transform(paths, [](const auto& path) { return path.size(); }));
  bool follows_a_date = false;
  const auto glob_of = [&](const auto& pick, bool is_folder) {
    std::vector<std::string> parts;
    parts.reserve(paths.size());
    for (const auto& path : paths) parts.emplace_back(pick(path));
    const auto has_a_date = [](const std::string& part) {
      return with_date_marked(part).contains(date_mark);
    };
    if (std::ranges::all_of(parts, has_a_date))
      std::ranges::transform(parts, parts.begin(), with_date_marked);
    follows_a_date = is_folder && is_of_a_date(parts[0], follows_a_date);
    if (numbering == Numbering::varies && (!is_folder || follows_a_date))
      std::ranges::transform(parts, parts.begin(), with_numbering_marked);
    return as_glob(generalise(parts, is_folder));
  };
  std::vector<std::string> globs;
  for (std::size_t depth = 0; depth + 1 < shortest; ++depth)
    globs.push_back(glob_of([&](const auto& path) { return path[depth]; }, true));
  if (shortest != longest) globs.emplace_back("**");
  globs.push_back(glob_of([](const auto& path) { return path.back(); }, false));
  return fmt::to_string(fmt::join(globs, "/"));
}

std::string without_numbering(const std::string& name) {
  return replace_all(replace_all(with_numbering_marked(name), any_mark, " "), number_mark, " ");
}

bool seems_dated(const std::string& name) {
  static const RE2 date(R"((19|20)\d\d[-_./]\d\d?[-_./]\d\d?|\d\d?[-_.]?\d\d?[-_.]?(19|20)\d\d)",
                        RE2::Latin1);
  return RE2::PartialMatch(name, date);
}

}  // namespace elek
