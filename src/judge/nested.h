#pragma once

#include <memory>

#include "judge/verdict.h"
#include "spec/contract/contract.h"
#include "spec/spelling_options.h"
#include "types/chunk.h"

namespace elek {

// Judges an object, array or map by its field's children, and rewrites it so that equal content is
// equal text: members sorted, null members left out, and one spelling for each value.
class NestedJudge {
 public:
  NestedJudge(const Field& field, SpellingOptions options);

  // The cells hold JSON text.
  void judge(Cells& cells, Chunk& chunk, Verdict& verdict) const;

  struct Node;

 private:
  std::shared_ptr<const Node> root_;
};

// Whether the rule counts a nested value's items or members, and so is the NestedJudge's to apply.
bool is_about_size(const Field& field, const Rule& rule);

}  // namespace elek
