#pragma once

#include <set>
#include <unordered_set>
#include <utility>

#include "spec/contract/contract.h"
#include "spec/spelling_options.h"
#include "types/chunk.h"

namespace elek {

// What all the values of one column in the samples could be.
class ColumnProfile {
 public:
  // Among numbers or dates, the first `sure_markers` of these can only mean null. The others may be a zero
  // too.
  static constexpr auto null_markers = std::to_array<std::string_view>(
      {"NA",   "N/A",  "n/a",  "NULL", "null", "NaN", "nan",        "?",
       "NaT",  "<NA>", "#N/A", "\\N",  "Null", "na",  "n.a.",       "N.A.",
       "None", "nil",  ".",    "..",   "-",    "--",  "0000-00-00", "0000-00-00 00:00:00"});
  static constexpr std::size_t sure_markers = 8;

  // The values as numbers with one decimal mark.
  struct Numbers {
    bool fit = true;
    bool integers = true;
    bool decimals = true;
    bool doubles = true;
    bool zeros = true;
    bool flags = true;  // 0 and 1
    bool have_exponents = false;
    int digits = 1;  // before the point
    int scale = 0;
    MarksSeen marks;
  };
  // How the dots in its numbers are written.
  struct Dots {
    std::int64_t count = 0;
    bool end_in_zero = false;       // some do
    bool has_small_wholes = false;  // 1 to 999, without a mark
    bool has_large_wholes = false;
    bool has_commas = false;
    bool have_two_places = true;  // all, after a dot or a comma
  };
  // What most of its first values look like.
  struct Looks {
    std::int64_t values = 0;
    std::int64_t full_names = 0;
    std::int64_t phone_numbers = 0;
  };
  // Values that keep the rest from being numbers, or dates.
  struct Misfits {
    std::int64_t count = 0;
    std::string first;
    bool are_many = false;  // so that the rest need not be tried
  };

  // `nulls` are the texts that the user has called so.
  ColumnProfile(const SpellingOptions& given, std::vector<std::string> nulls)
      : given_(&given), nulls_(std::move(nulls)) {}
  void add(const Cells& cells, std::size_t row);

  // The kind that holds every value but the markers of null. For any numbers, it is `real`.
  [[nodiscard]] Kind kind(DecimalMark mark, DateOrder order) const;
  [[nodiscard]] bool has_numbers(DecimalMark mark) const;
  [[nodiscard]] bool has_moments(DateOrder order) const;
  [[nodiscard]] const Numbers& numbers(DecimalMark mark) const { return numbers_[std::to_underlying(mark)]; }
  [[nodiscard]] const Dots& dots() const { return dots_; }
  // Whether it counts like the sections of a book, where 4.10 follows 4.9 and is not 4.1.
  [[nodiscard]] bool counts_sections() const;
  [[nodiscard]] Nesting nesting() const;
  [[nodiscard]] const std::set<std::string>& markers() const { return markers_; }
  // Its type in the file itself.
  [[nodiscard]] const std::optional<Type>& own_type() const { return typed_; }
  [[nodiscard]] bool garbled() const { return garbled_; }
  // Cells that are a spreadsheet's errors, or have a NUL, and say nothing of the type.
  [[nodiscard]] std::int64_t faulty() const { return faulty_; }
  [[nodiscard]] const std::set<std::string>& currencies() const { return currencies_; }
  [[nodiscard]] bool has_full_names() const { return 2 * looks_.full_names > looks_.values; }
  [[nodiscard]] bool has_phone_numbers() const { return 2 * looks_.phone_numbers > looks_.values; }
  // Such as 20260701.
  [[nodiscard]] bool has_compact_dates() const { return values_ != 0 && compact_dates_; }
  // Whether they would be numbers, were they not JSON's strings.
  [[nodiscard]] bool has_quoted_numbers() const {
    return has_strings_ && values_ != 0 && numbers(DecimalMark::undeclared).fit;
  }
  [[nodiscard]] bool has_addresses() const { return has_addresses_; }
  // What its cells have in place of values, if none has a value; else empty.
  [[nodiscard]] std::string only_unreadable() const { return values_ == 0 && !typed_ ? unreadable_ : ""; }
  // Why it is text, if only a few of its values are neither numbers nor dates; else empty.
  [[nodiscard]] std::string exceptions(const Column& column) const;

 private:
  struct Moments {
    bool dates = true;
    bool timestamps = true;
  };

  void note_misfits(std::string_view text);
  void note_looks(std::string_view text);
  void note_dots(std::string_view text);
  void add_number(std::string_view text, CellForm form);
  // False for a plain number that is written like an earlier one, and so tells no more.
  bool is_of_a_new_shape(std::string_view text, CellForm form);
  void add_moment(std::string_view text);

  const SpellingOptions* given_;
  std::vector<std::string> nulls_;
  std::int64_t values_ = 0;
  bool garbled_ = false;
  bool has_addresses_ = false;
  std::int64_t faulty_ = 0;
  std::set<std::string> currencies_;
  std::string unreadable_;
  std::optional<Type> typed_;
  std::int64_t arrays_ = 0;
  std::int64_t objects_ = 0;
  bool has_strings_ = false;
  bool compact_dates_ = true;
  Looks looks_;
  bool booleans_ = true;
  bool times_ = true;
  std::array<Numbers, 4> numbers_;  // by DecimalMark
  std::array<Moments, 3> moments_;  // by DateOrder
  std::unordered_set<std::string> shapes_;
  Dots dots_;
  std::multiset<std::string> dotted_;  // the first of its numbers with a dot
  Misfits not_numbers_;
  Misfits not_dates_;
  std::set<std::string> markers_;
};

}  // namespace elek
