// Files count by date and name. This finds those of which something else says that this is the wrong order.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "batch/profile/signs_of_change.h"

namespace elek {
namespace {

struct Evidence {
  bool is_later;
  std::string reason;  // empty if there is no doubt
  Sign sign = Sign::order;
};

std::string_view leaf_of(std::string_view name) { return name.substr(name.rfind('/') + 1); }

// 31-01-2026, 1.2.26, 31012026, 01-2026 or Jan 2026, as a year and two numbers in either order.
std::optional<std::array<int, 3>> date_with_year_last(std::string_view name) {
  static const RE2 year_first(R"((?:^|\D)(?:19|20)\d\d[-._/]?(?:0[1-9]|1[0-2]))");
  static const RE2 apart(R"((?:^|\D)(\d\d?)[-._ ](\d\d?)[-._ ](?:20)?(\d\d)(?:\D|$))");
  static const RE2 joined(R"((?:^|\D)([0-3]\d)([0-3]\d)20(\d\d)(?:\D|$))");
  static const RE2 month(R"((?:^|\D)((\d\d?))[-._ ]20(\d\d)(?:\D|$))");
  static const RE2 named_month(
      R"((?i)^\D*?(?:20(\d\d)\D*?)?(?:^|[^a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?(?:[-._ ]?20(\d\d))?(?:[-._ ]\D*)?$)");
  std::array<int, 3> date{};
  if (std::array<std::string, 3> parts;
      RE2::FullMatch(leaf_of(name), named_month, parts.data(), &parts[1], &parts[2]) &&
      parts[0].size() + parts[2].size() == 2) {
    const auto number =
        static_cast<int>(std::string_view("janfebmaraprmayjunjulaugsepoctnovdec").find(to_lower(parts[1])) /
                         3) +
        1;
    return std::array{std::stoi(parts[0] + parts[2]), number, number};
  }
  for (const RE2* form : {&joined, &apart, &month})
    if (RE2::PartialMatch(name, *form, &date[1], &date[2], date.data()) && std::min(date[1], date[2]) <= 12 &&
        (form == &joined || !RE2::PartialMatch(name, year_first)))
      return date;
  return std::nullopt;
}

// Nothing unless each reading that both dates have gives the same order.
std::optional<bool> has_later_date(std::array<int, 3> own, std::array<int, 3> other) {
  std::set<bool> answers;
  for (int reading = 0; reading < 2 && own != other; ++reading) {
    if (own[1] <= 12 && other[1] <= 12) answers.insert(own > other);
    std::swap(own[1], own[2]);
    std::swap(other[1], other[2]);
  }
  return answers.size() == 1 ? std::optional(*answers.begin()) : std::nullopt;
}

// As part-9 and part-10, or a.csv and b.csv.
bool are_of_one_series(std::string_view own, std::string_view other) {
  static const RE2 digits(R"(\d+)");
  std::array shapes{std::string(own), std::string(other)};
  for (std::string& shape : shapes) RE2::GlobalReplace(&shape, digits, "9");
  return shapes[0] == shapes[1] ||
         (own.size() == other.size() && std::ranges::count_if(std::views::zip(own, other), [](auto letters) {
                                          return std::get<0>(letters) != std::get<1>(letters);
                                        }) == 1);
}

// As a browser or a file manager names it: "export (1).csv".
bool is_a_copy_of(std::string_view own, std::string_view other) {
  static const RE2 ending(R"((?i) ?(\(\d+\)|(- )?copy( \d+)?))");
  std::string original(leaf_of(own));
  return RE2::Replace(&original, ending, "") && original == leaf_of(other);
}

std::optional<Evidence> by_dates(const ledger::Batch& file, const ledger::Batch& rival, bool has_lost) {
  const bool overlaps = file.arrival < rival.covers_until && rival.arrival < file.covers_until;
  if (overlaps && file.covers_until - file.arrival != rival.covers_until - rival.arrival)
    return has_lost
               ? std::optional(Evidence{true, "it has come later, and their periods overlap", Sign::overlap})
               : std::nullopt;
  if (file.file_date != rival.file_date) return std::nullopt;
  if (is_a_copy_of(file.name, rival.name) || is_a_copy_of(rival.name, file.name))
    return Evidence{is_a_copy_of(file.name, rival.name), "one is named as a second download of the other"};
  return std::nullopt;
}

// Whether the file is later than its rival, by anything but their places.
std::optional<Evidence> weigh_order(const ledger::Batch& file, const ledger::Batch& rival, bool has_lost) {
  constexpr Micros same_time = 2 * second;  // as when a folder is copied
  if (file.file_date && rival.file_date) return by_dates(file, rival, has_lost);
  if (file.file_date || rival.file_date) return std::nullopt;
  const auto own_date = date_with_year_last(file.name);
  const auto rival_date = date_with_year_last(rival.name);
  if (const auto is_later = own_date && rival_date ? has_later_date(*own_date, *rival_date) : std::nullopt)
    return Evidence{*is_later, "the dates in their names say otherwise"};
  // A file that was moved keeps its place, and a new one in that folder follows it.
  if (own_date == rival_date && are_of_one_series(file.name, rival.name))
    return file.extras.place_name.empty() ? std::optional(Evidence{compare_names(file.name, rival.name) > 0})
                                          : std::nullopt;
  if (std::abs(file.arrival - rival.arrival) >= same_time)
    return Evidence{
        file.arrival > rival.arrival,
        fmt::format("it was written {} than that one", file.arrival > rival.arrival ? "later" : "earlier")};
  if (is_a_copy_of(file.name, rival.name) || is_a_copy_of(rival.name, file.name))
    return Evidence{is_a_copy_of(file.name, rival.name), "one is named as a second download of the other"};
  if (has_lost && file.arrival > rival.arrival) return Evidence{true, "it was written later than that one"};
  return std::nullopt;
}

}  // namespace

std::optional<Misorder> find_misorder(const ledger::Batch& file, const Merged& merged,
                                      ledger::BatchCache& batches) {
  for (const bool has_lost : {true, false}) {
    std::optional<Misorder> furthest;
    for (const std::int64_t id : has_lost ? merged.lost_to : merged.won_over) {
      const ledger::Batch& rival = batches[id];
      if (rival.id == 0 || rival.kind != BatchKind::file || rival.file_id == file.file_id ||
          rival.source_id != file.source_id)
        continue;
      if (furthest && (compare_arrival(rival, *furthest->rival) > 0) != has_lost) continue;
      const std::optional<Evidence> evidence = weigh_order(file, rival, has_lost);
      if (!evidence || evidence->is_later != has_lost) continue;
      furthest = {&rival, has_lost};
      if (!evidence->reason.empty())
        furthest->question = {
            evidence->sign,
            fmt::format("its changes would {} {} by how their names sort, but {}; release it to let the "
                        "later file win, or add {} to the breaker's allow to go by names",
                        has_lost ? "lose to" : "overwrite those of", rival.name, evidence->reason,
                        name_of(evidence->sign))};
    }
    if (furthest) return furthest;
  }
  return std::nullopt;
}

void reorder(ledger::Batch& file, const Misorder& misorder, const Merged& merged,
             ledger::BatchCache& batches) {
  const Origin rival = origin_of(*misorder.rival);
  std::int64_t step = misorder.is_later ? 1 << 20 : -(1 << 20);
  // It must not pass those that it rightly loses to, or wins over.
  for (const std::int64_t id : misorder.is_later ? merged.lost_to : merged.won_over)
    if (const Origin& other = batches.origin(id); other.source == rival.source && other.date == rival.date &&
                                                  other.epoch != rival.epoch &&
                                                  (other.epoch > rival.epoch) == misorder.is_later)
      step = std::min(step, (other.epoch - rival.epoch) / 2,
                      [](std::int64_t a, std::int64_t b) { return std::abs(a) < std::abs(b); });
  file.epoch = rival.epoch + step;
  if (rival.date != file.file_date) file.extras.place_date = rival.date;
}

}  // namespace elek
