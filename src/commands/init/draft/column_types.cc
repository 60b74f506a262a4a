#include "commands/init/draft/column_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "commands/init/draft/meanings.h"

namespace elek {
namespace {

using Profiles = std::span<const ColumnProfile* const>;

// Of two readings, the one that some columns need while none needs the other. Else neither.
template <typename Reading>
Reading proven_reading(Profiles profiles, Reading one, Reading other,
                       bool (ColumnProfile::*fits)(Reading) const) {
  const auto is_needed = [&](Reading reading, Reading rival) {
    return std::ranges::any_of(profiles, [&](const ColumnProfile* profile) {
      return profile != nullptr && ((profile->*fits)(Reading::undeclared) || (profile->*fits)(reading)) &&
             !(profile->*fits)(rival);
    });
  };
  const bool needs_one = is_needed(one, other);
  return needs_one == is_needed(other, one) ? Reading::undeclared : needs_one ? one : other;
}

Type decimal_with_room(const ColumnProfile::Numbers& numbers) {
  const int scale = std::min(std::max(numbers.scale + 2, 4), decimal_digits_max - numbers.digits);
  return {Kind::decimal, numbers.digits + scale + 3 <= 15 ? 15 : decimal_digits_max, scale};
}

class TypeDrafter {
 public:
  TypeDrafter(Draft& draft, Profiles profiles, const SpellingOptions& given)
      : draft_(draft), given_(given), mark_(given.decimal_mark), order_(given.date_order) {
    // Codes and lists such as 12,15 say nothing of how numbers are written.
    std::vector<const ColumnProfile*> of_numbers;
    for (const auto [property, profile] : std::views::zip(draft.properties, profiles))
      if (!meaning::is_a_code(property.column.name) && !meaning::is_a_numbering(property.column.name))
        of_numbers.push_back(profile);
    if (mark_ == DecimalMark::undeclared) settle_mark(of_numbers);
    if (order_ != DateOrder::undeclared) return;
    order_ =
        proven_reading(profiles, DateOrder::day_first, DateOrder::month_first, &ColumnProfile::has_moments);
    if (order_ != DateOrder::undeclared)
      declare("date_order", order_ == DateOrder::day_first ? "dmy" : "mdy");
  }

  void draft_type(Draft::Property& property, const ColumnProfile& profile) {
    Column& column = property.column;
    property.strays += profile.faulty();
    if (profile.has_addresses() || profile.has_phone_numbers() ||
        (profile.has_full_names() && meaning::is_a_role(column.name)))
      column.secrecy = Secrecy::sums;
    column.type = profile.own_type().value_or(Type{profile.kind(mark_, order_)});
    if (profile.own_type()) {
      // Infinity is no reason to store numbers as text.
      if (column.type.kind == Kind::real) property.strays = std::numeric_limits<std::int32_t>::max();
      return take_markers(column, profile);
    }
    property.nesting = profile.nesting();
    // Many APIs put money in quotes, so that no client rounds it.
    if (column.type.kind == Kind::text && profile.has_quoted_numbers() && meaning::is_money(column.name) &&
        profile.currencies().size() < 2)
      column.type = {Kind::real};
    if (column.type.kind == Kind::text) return explain_text(property, profile);
    if (column.type.kind == Kind::real) draft_number(property, profile);
    // 3:45 may be minutes and seconds, and tomorrow's 25:10.
    if (column.type.kind == Kind::time && meaning::is_a_duration(column.name)) column.type = {Kind::text};
    if (column.type.storage() == Storage::text) return;
    if (column.type.is_numeric()) signs_.insert(profile.currencies().begin(), profile.currencies().end());
    take_markers(column, profile);
    if (!column.type.is_numeric()) return;
    shows_a_mark_ = shows_a_mark_ || profile.dots().count != 0 || profile.dots().has_commas;
    takes_fractions_ = takes_fractions_ || column.type.kind != Kind::integer;
  }

  // Where several columns are measured, the others may only happen to be whole so far.
  void widen_among_measurements(Profiles profiles) {
    const auto columns = std::views::zip(draft_.properties, profiles);
    const auto measured = std::ranges::count_if(columns, [&](const auto& pair) {
      const auto& [property, profile] = pair;
      return profile != nullptr && property.column.type.is_numeric() && profile->numbers(mark_).scale != 0 &&
             !meaning::is_money(property.column.name) && !meaning::is_a_coordinate(property.column.name);
    });
    if (measured < 2) return;
    // The first column tends to number the rows.
    for (const auto [property, profile] : std::views::drop(columns, 1))
      if (profile != nullptr && !profile->own_type() && property.column.type.kind == Kind::integer &&
          property.remark.empty() && !profile->numbers(mark_).flags && profile->numbers(mark_).digits < 10 &&
          !meaning::is_a_count(property.column.name))
        property.column.type = {Kind::real};
  }

  void conclude(Profiles profiles) {
    // After 785 and 950, tomorrow's 14.793 may be either.
    if (takes_fractions_ && !shows_a_mark_ && given_.decimal_mark == DecimalMark::undeclared &&
        draft_.samples.delimiter != 0)
      draft_.source.try_emplace("decimal_mark", 1, "unknown");
    if (!signs_.empty() && given_.currency.empty()) {
      draft_.source["currency"].assign(signs_.begin(), signs_.end());
      draft_.decisions.emplace_back(fmt::format("currency: {}", fmt::join(signs_, ", ")),
                                    "it stands beside numbers; any other will be quarantined");
    }
    if (markers_.empty()) return;
    draft_.decisions.emplace_back(fmt::format("null_values: {}", fmt::join(markers_, ", ")),
                                  "among numbers, dates and the like; in text they stay text");
    for (const std::string& marker : markers_) {
      std::vector<std::size_t> texts;
      for (std::size_t index = 0; index < profiles.size(); ++index)
        if (profiles[index] != nullptr && profiles[index]->markers().contains(marker) &&
            draft_.properties[index].column.type.kind == Kind::text)
          texts.push_back(index);
      if (!texts.empty())
        draft_.doubts.push_back(
            fmt::format("{} stays text in {}; if it means no value there, give --null-values {}", marker,
                        draft_.names_of(texts), shell_word(marker)));
    }
  }

 private:
  void take_markers(const Column& column, const ColumnProfile& profile) {
    for (const std::string& marker : profile.markers()) {
      markers_.insert(marker);
      if (!std::ranges::contains(draft_.null_values.in(column), marker))
        draft_.null_values.by_column[column.name].push_back(marker);
    }
  }

  void declare(const std::string& key, const std::string& value) {
    draft_.source[key] = {value};
    draft_.decisions.emplace_back(fmt::format("{}: {}", key, value),
                                  "some values can be read in no other way");
  }

  void settle_mark(Profiles profiles) {
    mark_ = proven_reading(profiles, DecimalMark::point, DecimalMark::comma, &ColumnProfile::has_numbers);
    // A point goes without saying, so that a later file from a German spreadsheet is still repaired.
    const bool is_in_doubt =
        draft_.samples.delimiter == ';' || std::ranges::any_of(profiles, [](const ColumnProfile* profile) {
          return profile != nullptr && profile->has_numbers(DecimalMark::point) && profile->dots().has_commas;
        });
    if (mark_ == DecimalMark::comma || (mark_ == DecimalMark::point && is_in_doubt))
      declare("decimal_mark", mark_ == DecimalMark::comma ? "," : ".");
  }

  // 14.793 beside 785.
  [[nodiscard]] bool dots_may_group_thousands(const std::string& name, const ColumnProfile& profile) const {
    const MarksSeen& marks = profile.numbers(DecimalMark::undeclared).marks;
    const ColumnProfile::Dots& dots = profile.dots();
    if (given_.decimal_mark != DecimalMark::undeclared || mark_ == DecimalMark::comma || !marks.unsure_point)
      return false;
    if (marks.comma) return true;
    if (marks.point || dots.has_large_wholes) return false;
    // A program that writes 785 for 785.000 would write 12.48 for 12.480.
    if (dots.has_small_wholes && (dots.end_in_zero || dots.count >= 30)) return true;
    return mark_ == DecimalMark::undeclared && (dots.has_small_wholes || !meaning::is_a_measure(name));
  }

  void draft_number(Draft::Property& property, const ColumnProfile& profile) {
    const std::string& name = property.column.name;
    const ColumnProfile::Numbers& numbers = profile.numbers(mark_);
    const bool is_money = meaning::is_money(name) || !profile.currencies().empty();
    const bool is_a_code = meaning::is_a_code(name) ||
                           (meaning::is_a_phone_number(name) && numbers.digits > 5) ||
                           (numbers.scale != 0 && !is_money && meaning::is_a_numbering(name));
    Type& type = property.column.type;
    if (is_a_code && profile.currencies().empty()) {
      type = {Kind::text};
      draft_.decisions.emplace_back(name + ": text",
                                    "it is named like a code, whose zeros a number would lose");
    } else if (dots_may_group_thousands(name, profile)) {
      draft_.keep_as_text(property, "its dots may start decimals or thousands; --decimal-mark would decide");
    } else if (!is_money && !meaning::is_a_measure(name) && profile.counts_sections()) {
      draft_.keep_as_text(property, "numbers such as 4.1 and 4.10 would become one");
    } else if (meaning::is_a_date(name) && profile.has_compact_dates()) {
      type = {Kind::date};
    } else if (!is_money && (numbers.integers || (numbers.decimals && numbers.scale == 0 &&
                                                  !numbers.have_exponents && meaning::is_a_count(name)))) {
      if (meaning::is_a_date(name) && numbers.digits == 5)
        property.remark =
            "kept as numbers, which may be a spreadsheet's serial dates; have them saved as dates";
      // Nothing but zeros shows no more than a column of nulls does.
      const bool may_get_fractions =
          meaning::is_a_measure(name) || (numbers.zeros && !meaning::is_a_count(name));
      type = {numbers.digits > 18                        ? Kind::text
              : may_get_fractions && numbers.digits < 13 ? Kind::real
                                                         : Kind::integer};
    } else if (numbers.decimals && (!numbers.doubles || (is_money && numbers.scale <= 4) ||
                                    (profile.dots().have_two_places && !numbers.have_exponents &&
                                     !meaning::is_a_measure(name)))) {
      type = numbers.digits + numbers.scale <= decimal_digits_max ? decimal_with_room(numbers)
                                                                  : Type{Kind::text};
    }
  }

  void explain_text(Draft::Property& property, const ColumnProfile& profile) {
    const auto has_two_readings = [&](const char* flag) {
      draft_.keep_as_text(property, fmt::format("its values have two readings; {} would decide", flag));
    };
    Column column = property.column;
    if (meaning::is_personal(column) || meaning::may_name_people(column.name)) column.secrecy = Secrecy::sums;
    if (profile.currencies().size() > 1) {
      draft_.keep_as_text(
          property, fmt::format("it has several currencies ({}); if they are one, list them with --currency",
                                fmt::join(profile.currencies(), ", ")));
    } else if (profile.has_numbers(DecimalMark::point) || profile.has_numbers(DecimalMark::comma)) {
      has_two_readings("--decimal-mark");
    } else if (profile.has_moments(DateOrder::day_first) || profile.has_moments(DateOrder::month_first)) {
      has_two_readings("--date-order");
    } else if (const std::string exceptions = profile.exceptions(column);
               !exceptions.empty() && !meaning::is_a_code(column.name)) {
      draft_.keep_as_text(property,
                          exceptions + "; give it a type to quarantine such rows, or give --null-values");
    }
  }

  Draft& draft_;
  const SpellingOptions& given_;
  DecimalMark mark_;
  DateOrder order_;
  bool shows_a_mark_ = false;
  bool takes_fractions_ = false;
  std::set<std::string> signs_;
  std::set<std::string> markers_;
};

}  // namespace

void draft_types(Draft& draft, Profiles profiles, const SpellingOptions& given) {
  TypeDrafter drafter(draft, profiles, given);
  for (const auto [property, profile] : std::views::zip(draft.properties, profiles))
    if (profile != nullptr) drafter.draft_type(property, *profile);
  if (!draft.samples.files.empty()) drafter.widen_among_measurements(profiles);
  drafter.conclude(profiles);
}

}  // namespace elek
