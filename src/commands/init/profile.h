#pragma once

#include <set>
#include <utility>

#include "spec/spelling_options.h"
#include "types/chunk.h"

namespace elek {

// What all the values of one column in the samples could be.
class ColumnProfile {
 public:
  // Texts that may stand for null.
  static constexpr std::array<std::string_view, 8> null_markers{"NA",   "N/A",  "n/a", "NULL",
                                                                "null", "None", "NaN", "-"};

  explicit ColumnProfile(const SpellingOptions& given) : given_(&given) {}
  void add(const Cells& cells, std::size_t row);

  // The narrowest type that holds every value, when they are read with these options.
  [[nodiscard]] Type type(const SpellingOptions& options) const;
  [[nodiscard]] bool has_nulls(const SpellingOptions& options) const;
  // The few words that the column keeps repeating, if that is all it has.
  [[nodiscard]] std::vector<std::string> words() const;
  [[nodiscard]] const std::set<std::string>& markers() const { return markers_; }
  [[nodiscard]] bool has_arrays() const { return !words_.empty() && words_.begin()->starts_with('['); }
  // By the file itself.
  [[nodiscard]] bool is_typed() const { return typed_.has_value(); }
  // Of its largest number, before the point.
  [[nodiscard]] int digits(const SpellingOptions& options) const {
    return numbers_[std::to_underlying(options.decimal_mark)].digits;
  }
  [[nodiscard]] bool garbled() const { return garbled_; }
  // Cells that are a spreadsheet's errors, or have a NUL, and say nothing of the type.
  [[nodiscard]] std::int64_t faulty() const { return faulty_; }
  [[nodiscard]] const std::set<std::string>& currencies() const { return currencies_; }
  [[nodiscard]] bool has_addresses() const { return has_addresses_; }
  // What its cells have in place of values, if none has a value; else empty.
  [[nodiscard]] std::string only_unreadable() const { return values_ == 0 && !typed_ ? unreadable_ : ""; }
  // Why it is text, if only a few of its values are neither numbers nor dates; else empty.
  [[nodiscard]] std::string exceptions() const;
  // The earliest day or time that was added since the last call, as far as it needs no setting to be read.
  std::optional<Micros> take_earliest() { return std::exchange(earliest_, std::nullopt); }

 private:
  struct Numbers {
    bool fit = true;
    bool integers = true;
    bool decimals = true;
    bool doubles = true;
    int digits = 1;  // before the point
    int scale = 0;
    MarksSeen marks;
  };
  struct Moments {
    bool dates = true;
    bool timestamps = true;
  };

  struct Misfits {
    std::int64_t count = 0;
    std::string first;
    bool are_many = false;  // so that the rest need not be tried
  };

  void note_misfits(std::string_view text);
  void add_number(std::string_view text, CellForm form);
  void add_moment(std::string_view text);
  void note_moment(Micros moment) { earliest_ = std::min(earliest_.value_or(moment), moment); }
  [[nodiscard]] std::optional<Type> number_type(DecimalMark mark) const;

  const SpellingOptions* given_;
  std::int64_t values_ = 0;
  bool nulls_ = false;
  bool garbled_ = false;
  bool has_addresses_ = false;
  std::int64_t faulty_ = 0;
  std::set<std::string> currencies_;
  std::string unreadable_;
  std::optional<Micros> earliest_;
  std::optional<Type> typed_;
  bool nested_ = true;
  bool booleans_ = true;
  bool times_ = true;
  std::array<Numbers, 4> numbers_;  // by DecimalMark
  std::array<Moments, 3> moments_;  // by DateOrder
  Misfits not_numbers_;
  Misfits not_dates_;
  std::set<std::string> markers_;
  std::set<std::string> words_;
};

}  // namespace elek
