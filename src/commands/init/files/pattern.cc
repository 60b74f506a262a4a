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

// Whether a word may start here, as after a separator or at the J of SalesJan.
bool starts_a_word(std::string_view text, std::size_t at) {
  if (at == 0) return true;
  const char before = text[at - 1];
  if (is_digit(text[at])) return !is_digit(before);
  return !is_digit(before) &&
         (!is_letter(before) || (before == to_lower(before) && text[at] != to_lower(text[at])));
}

// The part as it is, if it has no date in this format.
std::string with_date_marked(const std::string& part, const std::string& format) {
  if (format.empty()) return with_date_marked(part);
  const NameDate date = NameDate::of_format(format).value_or(NameDate());
  const RE2 spelling(date.regex(), RE2::Latin1);
  for (std::size_t at = 0; at < part.size(); ++at) {
    absl::string_view rest = std::string_view(part).substr(at);
    if (!starts_a_word(part, at) || !RE2::Consume(&rest, spelling) || (!rest.empty() && is_digit(rest[0])))
      continue;
    const auto found = date.parse(std::string_view(part).substr(at, part.size() - at - rest.size()));
    // Digits that give a year outside about 1900 to 2100 are some other number.
    if (found && found->start > day * 366 * -70 && found->start < day * 365 * 130)
      return part.substr(0, at) + date_mark + std::string(rest);
  }
  return part;
}

// The one format in which all names have a date; empty if {date} needs none, or the names leave it open.
std::string date_format_of(const std::vector<std::string>& names) {
  const auto fits = [&](const std::string& format) {
    return std::ranges::all_of(
        names, [&](const std::string& name) { return with_date_marked(name, format) != name; });
  };
  if (std::ranges::any_of(names, [](const std::string& name) { return with_date_marked(name) != name; }))
    return "";
  for (const char* order :
       {"dd/MM/yyyy", "yyyy/MM/dd", "d/MMM/yyyy", "MMM/d/yyyy", "yyyy/MMM/d", "MMM/yyyy", "yyyy/MMM"}) {
    for (const char* separator : {".", "-", "_", " ", ""}) {
      std::string format = replace_all(order, "/", separator);
      if (!format.starts_with("dd") && fits(format)) return format;
      if (!format.starts_with("dd")) continue;
      // Dots mean day first, as they do in values.
      std::string month_first = replace_all("MM/dd/yyyy", "/", separator);
      if (fits(format)) return *separator == '.' || !fits(month_first) ? format : "";
      if (fits(month_first)) return month_first;
    }
  }
  return "";
}

std::string with_word_marked(const std::string& word) {
  static const std::string months =
      "jan(?:uary?|uari|vier|eiro)?|feb(?:ruary?|ruari|rero|braio)?|m(?:a|ä|ae)r(?:ch|z|s|zo|ço)?|apr(?:ile?)"
      "?|ma[yi]o?|"
      "jun(?:e|i|io|ho)?|jul(?:y|i|io|ho)?|aug(?:ust|ustus)?|sep(?:t|tember|tembre|tiembre)?|o[ck]t(?:ober|"
      "obre|ubre)?|"
      "nov(?:ember|embre|iembre)?|de[cz](?:ember|embre)?|enero|abril|agosto|diciembre|f[eé]vrier|avril|juin|"
      "juillet|ao[uû]t|"
      "décembre|gennaio|maggio|giugno|luglio|settembre|ottobre|dicembre|maart|mei";
  static const RE2 in_digits(R"((?i)\d+(?:st|nd|rd|th|z|[ap]m|t\d+z?|[qwhm]\d+|(?:)" + months + R"()\d*)?)");
  static const RE2 in_letters(
      "(?i)(?:" + months +
      R"()\d*|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|[ap]m|[\da-f]{16,})");
  static const RE2 hash(R"((?:\d+[a-f]+\d|[a-f]+\d+[a-f])[\da-f]{2,})");
  static const RE2 then_month("(?i)(.+?)(?:" + months + R"()(?:\d\d){1,2})");
  static const RE2 then_digits(R"((\D*)\d+(?:(?i:[qwhmt])\d+|(?:[年月日]\d*)+)?)");
  static const RE2 version(R"((?i)(v|utf|s|mp)\d\d?)");
  std::string letters;
  if (RE2::FullMatch(word, in_digits)) return number_mark;
  if (RE2::FullMatch(word, in_letters) || RE2::FullMatch(word, hash)) return any_mark;
  if (RE2::FullMatch(word, then_month, &letters)) return letters + any_mark;
  return !RE2::FullMatch(word, version) && RE2::FullMatch(word, then_digits, &letters) ? letters + number_mark
                                                                                       : word;
}

// Marks each word that is a counter or part of a date, and joins those that follow each other.
std::string with_numbering_marked(std::string part) {
  static const RE2 uuid(R"((?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})");
  static const RE2 word(R"(([-_. ()=\x01-\x03]*)([^-_. ()=\x01-\x03]*))", RE2::Latin1);
  static const RE2 joined(R"(([\x02\x03])(?:[-_. ]?[\x02\x03])+)", RE2::Latin1);
  RE2::GlobalReplace(&part, uuid, any_mark);
  std::string marked;
  for (absl::string_view rest = part; !rest.empty();) {
    std::string gap;
    std::string found;
    RE2::Consume(&rest, word, &gap, &found);
    // An ending such as 7z says how the file is packed.
    const bool is_an_ending = rest.empty() && gap.ends_with('.') && !std::ranges::all_of(found, is_digit);
    // Alone at the start, sun.csv or may.csv is more likely a table's name.
    const bool is_the_name =
        marked.empty() && gap.empty() && std::ranges::none_of(part, is_digit) && !part.contains(date_mark);
    marked += gap + (is_an_ending || is_the_name ? found : with_word_marked(found));
  }
  RE2::GlobalReplace(&marked, joined, R"(\1)");
  return marked;
}

// A folder's number may be that of a project or a customer, so it varies only as part of a date.
bool is_of_a_date(const std::string& folder, bool follows_a_date) {
  static const RE2 year(R"((^|\D)(19|20)\d\d(\D|$)|^(19|20)\d{4}$)", RE2::Latin1);
  const bool has_no_words = with_numbering_marked("0 " + folder).size() == 1;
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
  const bool ends_a_word = std::ranges::all_of(
      parts, [&](const std::string& part) { return std::string_view("_-. ").contains(part[head.size()]); });
  if (!ends_a_word || is_folder) head = head.substr(0, head.find_last_of("_- =\1") + 1);
  for (const std::string& part : parts)
    while (!std::string_view(part).substr(head.size()).ends_with(tail)) tail.remove_prefix(1);
  const std::size_t date = tail.find(date_mark);
  tail.remove_prefix(std::min({tail.size(), is_folder ? tail.size() : tail.find('.'), date,
                               tail.find_last_of("_- ", date == std::string_view::npos ? 0 : date)}));
  return std::string(head) + any_mark + std::string(tail);
}

std::string as_glob(std::string marked, const std::string& date_format) {
  static const RE2 special(R"([*?\[{])", RE2::Latin1);
  RE2::GlobalReplace(&marked, special, R"([\0])");
  marked = replace_all(replace_all(marked, "\2\2", any_mark), any_mark, "*");
  return replace_all(replace_all(marked, number_mark, "[0-9]*"), date_mark,
                     date_format.empty() ? "{date}" : "{date:" + date_format + '}');
}

}  // namespace

std::string pattern_for(const std::vector<std::string>& names, Numbering numbering) {
  std::vector<std::vector<std::string_view>> paths(names.size());
  std::ranges::transform(names, paths.begin(), [](const std::string& name) { return split(name, '/'); });
  const auto [shortest, longest] =
      std::ranges::minmax(std::views::transform(paths, [](const auto& path) { return path.size(); }));
  const std::string format = date_format_of(names);
  const auto mark_date = [&](const std::string& part) { return with_date_marked(part, format); };
  bool follows_a_date = false;
  const auto glob_of = [&](const auto& pick, bool is_folder) {
    std::vector<std::string> parts;
    parts.reserve(paths.size());
    for (const auto& path : paths) parts.emplace_back(pick(path));
    const auto has_a_date = [&](const std::string& part) { return mark_date(part).contains(date_mark); };
    if (std::ranges::all_of(parts, has_a_date)) std::ranges::transform(parts, parts.begin(), mark_date);
    follows_a_date = is_folder && is_of_a_date(parts[0], follows_a_date);
    if (numbering == Numbering::varies && (!is_folder || follows_a_date))
      std::ranges::transform(parts, parts.begin(), with_numbering_marked);
    return as_glob(generalise(parts, is_folder), format);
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
