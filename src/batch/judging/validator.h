#pragma once

#include "judge/verdict.h"
#include "spec/settings.h"

namespace elek {

// Asks a service about the rows that passed the contract. Only a well-formed answer is a verdict. After
// one failure it defers every later row unasked, so no row can overtake an earlier one with its key.
class Validator {
 public:
  Validator(const ValidatorSettings& settings, std::string table, std::vector<Column> columns)
      : settings_(settings),
        table_(std::move(table)),
        columns_(std::move(columns)),
        client_(settings.endpoint) {}

  // One chunk at a time, in arrival order.
  void judge(const Chunk& chunk, Verdict& verdict);
  void forget_outage() { outage_.clear(); }
  // Why it is down; empty if it is not.
  [[nodiscard]] const std::string& outage() const { return outage_; }

 private:
  void ask(const std::string& rows_json, std::span<const std::size_t> rows, const Chunk& chunk,
           Verdict& verdict);
  [[nodiscard]] std::string without_secrets(std::string reason, const Chunk& chunk, std::size_t row) const;

  const ValidatorSettings& settings_;
  std::string table_;
  std::vector<Column> columns_;
  HttpClient client_;
  std::string outage_;
};

}  // namespace elek
