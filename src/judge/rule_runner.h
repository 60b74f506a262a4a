#pragma once

#include <optional>
#include <span>
#include <vector>

#include "judge/members.h"
#include "spec/contract/contract.h"

namespace elek {

// Applies one rule to the typed values of its field.
class RuleRunner {
 public:
  // With `repairs`, a text that resembles one valid value becomes that value.
  RuleRunner(const Rule& rule, Type type, bool repairs);

  struct Rows {
    std::vector<std::uint32_t> failed;  // each once, in order
    std::vector<std::uint32_t> repaired;
  };
  void run(std::span<Value> values, Rows& rows) const;

  [[nodiscard]] const Rule& rule() const { return *rule_; }
  // Such rules go first, so that the others see the repaired value.
  [[nodiscard]] bool enumerates() const { return std::holds_alternative<OneOf>(rule_->tests.front()); }

 private:
  void run(const Bound& bound, std::span<Value> values, Rows& rows) const;
  void run(const SizeLimit& size, std::span<Value> values, Rows& rows) const;
  void run(const OneOf& list, std::span<Value> values, Rows& rows) const;
  void run(const Present& present, std::span<Value> values, Rows& rows) const;
  static void run(const Predicate& predicate, std::span<Value> values, Rows& rows);

  const Rule* rule_;
  Type type_;
  bool repairs_;
  Members members_;
};

}  // namespace elek
