#pragma once

#include <string>
#include <vector>

#include "judge/verdict.h"
#include "spec/contract/contract.h"
#include "spec/spelling_options.h"
#include "types/chunk.h"

namespace elek {

// Turns one field's text into values of its type.
class CellParser {
 public:
  // With `composes`, text is brought to Unicode's composed form, as keys need.
  CellParser(const Field& field, const SpellingOptions& options, bool composes, bool is_uuid = false);

  // Parses a column in place. A cell that cannot be read is left spoilt, and its row rejected.
  void parse(Cells& cells, Chunk& chunk, Verdict& verdict) const;

  // The general way, for any one cell. The quick ways in `parse` must agree with it.
  Parsed parse(std::string_view text, CellForm form, MarksSeen& marks, Arena& arena) const;

 private:
  template <typename Quick>
  void parse_all(Cells& cells, CellForm quick_form, Chunk& chunk, Verdict& verdict, Quick quick) const;
  Value convert_by_text(Value value, std::optional<Value> converted, const Typed& from, std::uint32_t row,
                        Chunk& chunk, Verdict& verdict) const;
  void convert_all(Cells& cells, const Typed& from, Chunk& chunk, Verdict& verdict) const;
  void parse_numbers(Cells& cells, Chunk& chunk, Verdict& verdict) const;
  void parse_moments(Cells& cells, Chunk& chunk, Verdict& verdict) const;
  void parse_generally(Cells& cells, std::size_t row, Chunk& chunk, Verdict& verdict) const;

  [[nodiscard]] bool means_null(std::string_view text) const;
  Parsed read(std::string_view text, CellForm form, MarksSeen& marks, Arena& arena) const;
  Parsed read_text(std::string_view text, CellForm form, Arena& arena) const;
  Parsed read_number(std::string_view text, DecimalMark mark, MarksSeen& marks) const;
  Parsed read_typed(std::string_view text, CellForm form, MarksSeen& marks) const;

  const Field& field_;
  Type type_;
  bool strict_;
  bool refuses_leading_zeros_;
  bool composes_;
  bool is_uuid_;
  DecimalMark decimal_mark_;
  MomentStyle style_;
  std::vector<std::string> null_values_;
  // Else a value that has been read as its type is none of them.
  bool may_null_a_value_ = false;
  std::vector<std::string> currency_;
};

}  // namespace elek
