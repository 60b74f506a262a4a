#pragma once

#include <map>
#include "ledger/publishing/checks.h"
#include "publish/checks/check.h"

namespace elek {

// Compares each closed window with the recent ones that passed. A verdict is kept until its window,
// or one that it was compared with, changes; so a run reads a few windows however long the history is.
class WindowCheck : public Check {
 public:
  // One number for each group of a window's rows.
  struct Measure {
    std::string group;  // as messages show it
    double value;
  };
  using Measures = std::map<std::string, Measure>;

  // `by` may be null. The measure is an aggregate.
  WindowCheck(Heading heading, const Setting& entry, const Subject& subject, const Setting* by, Expr measure);

  [[nodiscard]] bool reads_windows() const final { return true; }
  [[nodiscard]] std::vector<CheckResult> evaluate(const CheckContext& context) const final;

 protected:
  static constexpr const char* like_its_weekday = "it is like the same weekday before";
  using Windows = std::span<const Measures* const>;
  // Sets the value and, if the window fails, the findings with their message. What is like one of `alike`,
  // such as the last Sunday, is no finding; a window that passes only so gets a message too.
  [[nodiscard]] virtual CheckResult compare(const Measures& window, Windows recent, Windows alike) const = 0;
  // The settings that `compare` depends on.
  [[nodiscard]] virtual std::string settings() const = 0;
  [[nodiscard]] std::size_t min_history() const { return min_history_; }

 private:
  class Walk;
  [[nodiscard]] std::string measure_sql(const CheckContext& context, const WindowSet& windows) const;

  std::vector<Column> by_;
  Expr measure_;
  std::size_t history_ = 6;
  std::size_t min_history_ = 3;
};

}  // namespace elek
