#pragma once

#include "commands/init/draft/draft.h"

namespace elek {

// How a table's samples meet under its key. Of large samples, only some of the keys are counted.
struct Overlap {
  std::int64_t keys = 0;     // of each file, added up
  std::int64_t shared = 0;   // those of them that an earlier file has too
  std::int64_t changed = 0;  // those of them that have other values, apart from stamps of a change or export
  bool has_changed_events = false;  // an amount or a reading is among those values
  bool has_other_facts = false;     // another product is, or an amount together with its day
  bool keeps_its_meaning = false;   // a column that differs from row to row stays as it was
  bool starts_anew = false;         // two files start with the same key, as their rows' numbers would
  bool keeps_most = false;          // each file has nearly all keys of the one before
  bool has_returns = false;  // a key comes that the file before should have had, were it the whole table
  bool has_gaps =
      false;  // a file lacks keys from the midst of the one before, and not just its first, last or oldest
};

Overlap measure_overlap(const Draft& draft, std::int64_t rows, Session& session);

}  // namespace elek
