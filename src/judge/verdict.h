#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "results/fates.h"
#include "spec/contract/contract.h"
#include "types/chunk.h"
#include "types/spelling/number.h"

namespace elek {

// One broken rule in one row. Its message is only worded if someone will read it.
struct Violation {
  struct Required {};

  std::uint32_t row;
  const Column* column;  // null if it concerns the whole row
  Value value;           // for a Misfit, the text that could not be read
  std::variant<Misfit, Required, const Rule*, const Reason*> cause;

  [[nodiscard]] std::string_view column_name() const;
  [[nodiscard]] std::string_view rule_name() const;
  [[nodiscard]] Reason reason() const;
};

// What the row judge found in one chunk. It points into that chunk and into the judge.
class Verdict {
 public:
  void reset(std::size_t rows, std::size_t tolerances);

  void reject(Violation violation) {
    flags_[violation.row] |= rejected_flag;
    violations_.push_back(violation);
  }
  void reject(std::size_t row, Reason reason);
  // Rejects a row for one reason, whatever else is found in its cells.
  void reject_whole(std::size_t row, Reason reason);
  // Keeps a good row back, with no verdict. It counts as `rejected` too.
  void defer(std::size_t row) { flags_[row] |= rejected_flag | deferred_flag; }
  // A tombstone. No rule applies to it, so it counts as `rejected` and `malformed` too.
  void mark_removal(std::size_t row) { flags_[row] |= rejected_flag | whole_flag | removal_flag; }
  void refuse_removal(std::size_t row, std::string why);
  // A row of someone who has been forgotten. It counts as `rejected`, but nothing is kept or said of it.
  void forget(std::size_t row) { flags_[row] = (flags_[row] & whole_flag) | rejected_flag | forgotten_flag; }
  // A row that is stale before any rule is asked. It counts as `rejected` and `malformed` too.
  void pass_over(std::size_t row) { flags_[row] |= rejected_flag | whole_flag | passed_over_flag; }
  void mark_repaired(std::size_t row, const Column& column);
  // Sorts the violations by row. Call it after the last of them.
  void close();

  [[nodiscard]] bool rejected(std::size_t row) const { return (flags_[row] & rejected_flag) != 0; }
  [[nodiscard]] bool repaired(std::size_t row) const { return (flags_[row] & repaired_flag) != 0; }
  [[nodiscard]] bool deferred(std::size_t row) const { return (flags_[row] & deferred_flag) != 0; }
  [[nodiscard]] bool removal(std::size_t row) const { return (flags_[row] & removal_flag) != 0; }
  [[nodiscard]] bool forgotten(std::size_t row) const { return (flags_[row] & forgotten_flag) != 0; }
  [[nodiscard]] bool passed_over(std::size_t row) const { return (flags_[row] & passed_over_flag) != 0; }
  [[nodiscard]] bool quarantined(std::size_t row) const {
    return (flags_[row] & (rejected_flag | deferred_flag | removal_flag | forgotten_flag |
                           passed_over_flag)) == rejected_flag;
  }
  [[nodiscard]] bool malformed(std::size_t row) const { return (flags_[row] & whole_flag) != 0; }
  [[nodiscard]] std::vector<Reason> reasons(std::size_t row) const;
  [[nodiscard]] std::span<const Violation> violations() const { return violations_; }
  [[nodiscard]] std::span<const Violation> violations_of(std::size_t row) const;
  [[nodiscard]] Repairs repairs(const Chunk& chunk) const;

  // Whether rows have been forgotten by one of these columns of the table.
  [[nodiscard]] bool forgotten_by(std::span<const std::size_t> columns) const {
    return std::ranges::find_first_of(forgotten_columns, columns) != forgotten_columns.end();
  }

  std::vector<std::size_t> forgotten_columns;
  MarksSeen marks;
  std::vector<std::int64_t> tolerated;  // for each rule with a tolerance, the rows that failed it

 private:
  static constexpr std::uint8_t rejected_flag = 1;
  static constexpr std::uint8_t repaired_flag = 2;
  static constexpr std::uint8_t whole_flag = 4;

  static constexpr std::uint8_t deferred_flag = 8;
  static constexpr std::uint8_t removal_flag = 16;
  static constexpr std::uint8_t forgotten_flag = 32;
  static constexpr std::uint8_t passed_over_flag = 64;

  std::vector<std::uint8_t> flags_;
  std::vector<Violation> violations_;
  struct RepairedColumn {
    const Column* column;
    std::vector<bool> rows;  // a value may be repaired in several steps
  };
  std::vector<RepairedColumn> repaired_;
  std::vector<std::unique_ptr<Reason>> worded_;
};

// Counts a chunk's violations, and words one example of each kind.
ReasonTally tally(const Verdict& verdict, const Chunk& chunk, const std::string& batch);

}  // namespace elek
