// Finds the rows of forgotten people in a chunk, and drops or blanks them.
#pragma once

#include "judge/forgotten/forgotten.h"
#include "judge/row_judge.h"

namespace elek {

// It is made before the chunk is judged, and applied after that and before `protect`.
class Screening {
 public:
  // Loading searches only bad rows for a value that has slipped, and only for a distinctive one. `forget`
  // also searches those that a table has refused, and a record that cannot be split for any value.
  enum class Depth : std::uint8_t { load, forget };

  Screening(const ForgottenValues& values, const Chunk& chunk, Depth depth = Depth::load);

  // Returns whether a row had something that it must not have.
  bool apply(const RowJudge& judge, Chunk& chunk, Verdict& verdict, const BatchFacts& batch);

  bool has_found_its_own = false;  // a row by its key or its own column, and not by a value that has slipped
  // By the id of an erasure that blanks: the keys of its rows that it did not know.
  std::multimap<std::int64_t, Digests> learnt;

 private:
  // Where a value stands that is not in its own column.
  enum class Stray : std::uint8_t { nowhere, outside_the_contract, slipped };

  [[nodiscard]] TestedCell judged_cell(const Chunk& chunk, const Verdict& verdict, std::size_t row,
                                       std::size_t column) const;
  void learn_key(const Duty& duty, const TestedRow& row);
  void judge_again(const RowJudge& judge, Chunk& chunk, Verdict& verdict, const BatchFacts& batch);
  void reject_rows_without_a_key(const Chunk& chunk, Verdict& verdict) const;
  Stray find_stray(const Chunk& chunk, const Verdict& verdict, std::size_t row, const Duty& duty);
  // Returns whether one of those cells had a value.
  bool blank_record(Chunk& chunk, std::size_t row, std::span<const std::size_t> columns) const;

  const Input& input_;
  const ForgottenValues& values_;
  ForgottenValues::Tester tester_{values_};
  Depth depth_;
  Chunk sent_;  // with no more than its columns
};

// Whether a text that is no row, such as a header, has a distinctive value that is forgotten.
bool has_forgotten_value(const ForgottenValues& values, std::string_view text,
                         Rarity least = Rarity::distinctive);

}  // namespace elek
