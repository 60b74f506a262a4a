#pragma once

#include <set>
#include "schema/chunk.h"
#include "sieve/options.h"

namespace elek {

// What all the values of one column in the samples could be.
class Profile {
 public:
  // Texts that may stand for null.
  static constexpr std::array<std::string_view, 8> null_markers{"NA",   "N/A",  "n/a", "NULL",
                                                                "null", "None", "NaN", "-"};

  explicit Profile(const SieveOptions& given) : given_(&given) {}
  void add(const Cells& cells, std::size_t row);

  // The narrowest type that holds every value, when they are read with these options.
  [[nodiscard]] Type type(const SieveOptions& options) const;
  [[nodiscard]] bool has_nulls(const SieveOptions& options) const;
  // The few words that the column keeps repeating, if that is all it has.
  [[nodiscard]] std::vector<std::string> words() const;
  [[nodiscard]] const std::set<std::string>& markers() const { return markers_; }
  [[nodiscard]] bool has_arrays() const { return !words_.empty() && words_.begin()->starts_with('['); }
  [[nodiscard]] bool garbled() const { return garbled_; }

 private:
  struct Numbers {
    bool fit = true;
    bool integers = true;
    bool decimals = true;
    int digits = 1;  // before the point
    int scale = 0;
    MarksSeen marks;
  };
  struct Moments {
    bool dates = true;
    bool timestamps = true;
  };

  void add_number(std::string_view text, CellForm form);
  void add_moment(std::string_view text);
  [[nodiscard]] std::optional<Type> number_type(DecimalMark mark) const;

  const SieveOptions* given_;
  std::int64_t values_ = 0;
  bool nulls_ = false;
  bool garbled_ = false;
  std::optional<Type> typed_;
  bool nested_ = true;
  bool booleans_ = true;
  bool times_ = true;
  std::array<Numbers, 4> numbers_;  // by DecimalMark
  std::array<Moments, 3> moments_;  // by DateOrder
  std::set<std::string> markers_;
  std::set<std::string> words_;
};

}  // namespace elek
