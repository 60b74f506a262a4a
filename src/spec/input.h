#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/yaml/setting.h"
#include "read/json/flattener.h"
#include "read/reader.h"
#include "spec/contract/contract.h"
#include "spec/masking.h"
#include "spec/protection.h"
#include "spec/settings.h"
#include "spec/spelling_options.h"
#include "types/row_layout.h"

namespace elek {

// All that it takes to judge a file: `check` needs no more.
struct Input {
  TableContract contract;  // of what is stored, with the pipeline's key if it has its own
  TableContract sent;      // of what is judged: it differs only under `protect`
  ReadOptions read;
  SpellingOptions spelling;
  std::vector<std::vector<std::string>> labels;  // of each column of `sent`, the sender's names included
  std::shared_ptr<const Flattener> flattener;
  Shaping shaping;
  Protection protection;
  Masking masking;
  bool hold_extra_columns = false;
  std::vector<std::size_t> ignored;
  std::vector<RowRule> rules;

  // For a table that has no classified column of its own.
  void make_private();
  // The columns of `sent` whose values, as they are sent, make up the key.
  [[nodiscard]] std::set<std::size_t> sources_of_key() const;
  // Whether a column of `sent` comes as one of the source's own: it is neither derived nor read by a path.
  [[nodiscard]] bool is_sent_plainly(std::size_t column) const {
    return shaping.derivation_of(column) == nullptr && !flattener->has_a_path(column);
  }
  [[nodiscard]] RowLayout layout() const { return {contract.columns(), contract.key, ignored}; }
  [[nodiscard]] std::vector<RuleNote> not_enforced() const;
};

// The keys of `source` that say how to read a file. `check` takes each as a flag.
std::span<const std::string_view> input_keys();

// With a contract, the columns must be its own.
NullValues read_null_values(const Setting& setting, const TableContract* contract);

// `source` has those keys, and `table` has `key`, `ignore`, `derive` and `protect`. Other keys are left to
// the caller.
Input read_input(TableContract contract, const Setting& source, const Setting& table);

}  // namespace elek
