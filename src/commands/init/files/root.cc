#include "commands/init/files/root.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include <set>
#include <utility>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "feeds/files/folders/remote/page_marks.h"
#include "read/json/json_splitter.h"

namespace elek {
namespace {

using Json = nlohmann::json;
using Path = std::vector<std::string>;

// What an object that is in no array has.
struct ObjectShape {
  std::size_t count = 0;
  std::size_t objects = 0;
  std::size_t named_lists = 0;  // under a name that is data, such as an address or a date
  std::size_t inner = 0;        // members of those
  std::set<std::string> inner_names;

  // As in {"DE": {"name": ...}, "FR": {"name": ...}}.
  [[nodiscard]] bool are_records() const {
    if (count >= 3 && named_lists == count) return true;
    return objects >= 3 && 10 * objects >= 9 * count && inner != 0 &&
           2 * inner >= objects * inner_names.size();
  }
};

struct Lists {
  std::map<Path, ObjectShape> members;
  std::map<Path, std::size_t> objects;  // in each array that is in no other
  bool has_an_id = false;
};

Lists find_lists(std::string_view text) {
  Lists found;
  Path keys;
  int list_depth = -1;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (std::cmp_greater(depth, nesting_max)) throw std::length_error("too deep");
    if (list_depth < 0 && event == Json::parse_event_t::key) {
      keys.resize(static_cast<std::size_t>(depth));
      keys.back() = value;
      ++found.members[{keys.begin(), keys.end() - 1}].count;
      if (depth > 1) {
        ObjectShape& outer = found.members[{keys.begin(), keys.end() - 2}];
        ++outer.inner;
        outer.inner_names.insert(keys.back());
      }
      found.has_an_id |= depth == 1 && (to_lower(keys[0]) == "id" || to_lower(keys[0]).ends_with("_id"));
    }
    if (list_depth < 0 && event == Json::parse_event_t::object_start && depth > 0)
      ++found.members[{keys.begin(), keys.begin() + depth - 1}].objects;
    if (list_depth < 0 && event == Json::parse_event_t::array_start && depth > 0) {
      const std::string& name = keys[static_cast<std::size_t>(depth) - 1];
      if (name.contains('@') || std::ranges::count_if(name, is_digit) > 1)
        ++found.members[{keys.begin(), keys.begin() + depth - 1}].named_lists;
    }
    if (list_depth < 0 && event == Json::parse_event_t::array_start)
      keys.resize(static_cast<std::size_t>(list_depth = depth));
    if (list_depth >= 0 && event == Json::parse_event_t::object_start && depth == list_depth + 1)
      ++found.objects[keys];
    if (event == Json::parse_event_t::array_end && depth == list_depth) list_depth = -1;
    return true;
  };
  try {
    std::ignore = Json::parse(text, watch, false);
  } catch (const std::length_error&) {
    return {};
  }
  return found;
}

// Each object whose members are records counts as a list of them, with a last step *.
void add_keyed_records(Lists& lists) {
  const auto is_a_number = [](const std::string& name) { return std::ranges::all_of(name, is_digit); };
  for (const auto& [path, members] : lists.members) {
    if (!members.are_records()) continue;
    if (path.empty() && members.inner != 0 && std::ranges::all_of(members.inner_names, is_a_number))
      throw Error(ErrorKind::usage, "its members seem to be columns, with their values by the row's number",
                  {},
                  "have it written as a list of rows, as by orient=\"records\" in pandas; or if each member "
                  "is a row, give --root '*'");
    Path all = path;
    all.emplace_back("*");
    lists.objects[all] = members.count;
  }
  // What lies within such a record is no table.
  std::erase_if(lists.objects, [&](const auto& list) {
    for (Path outer = list.first; !outer.empty(); outer.pop_back()) {
      outer.back() = "*";
      if (outer != list.first && lists.objects.contains(outer)) return true;
    }
    return false;
  });
}

}  // namespace

std::string find_root(std::string_view start, bool is_paged) {
  static const RE2 wrapper(
      "(?i)data|rows|results?|records|features|values?|entries|hits|docs|documents|content|list");
  static const RE2 main_wrapper("(?i)data|rows|results|records");
  start = trim(start);
  const std::size_t end = ValueEnd().find(start);
  if (!start.starts_with('{')) return "";
  // Several documents are rows, unless they are the pages of one answer.
  if (end < start.size()) {
    start = start.substr(0, end);
    if (const PageMarks marks = PageMarks::of(start);
        !is_paged && marks.address.empty() && marks.more.empty())
      return "";
  }
  Lists lists = find_lists(start);
  add_keyed_records(lists);
  if (lists.objects.empty()) return "";
  const Path& path = std::ranges::max_element(lists.objects, {}, [](const auto& list) {
                       return std::pair(RE2::FullMatch(list.first.back(), main_wrapper),
                                        static_cast<double>(list.second) +
                                            (RE2::FullMatch(list.first.back(), wrapper) ? 0.5 : 0));
                     })->first;
  // An order with its items is one row.
  if (lists.has_an_id && !RE2::FullMatch(path.back(), wrapper)) return "";
  const bool needs_slashes = std::ranges::any_of(
      path, [](const std::string& key) { return key.find_first_of(".$[") != std::string::npos; });
  return needs_slashes ? fmt::format("/{}", fmt::join(path, "/")) : fmt::to_string(fmt::join(path, "."));
}

}  // namespace elek
