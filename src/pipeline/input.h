#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "contract/contract.h"
#include "format/reader.h"
#include "schema/row_layout.h"
#include "sieve/options.h"
#include "sieve/row_rule.h"

namespace elek {

// All that it takes to judge a file: `check` needs no more.
struct Input {
  TableContract contract;  // with the pipeline's key, if it has its own
  ReadOptions read;
  SieveOptions spelling;
  std::vector<std::vector<std::string>> labels;  // of each column, the sender's names included
  bool hold_extra_columns = false;
  std::vector<std::size_t> ignored;
  std::vector<RowRule> rules;

  [[nodiscard]] RowLayout layout() const { return {contract.columns(), contract.key, ignored}; }
  [[nodiscard]] std::vector<RuleNote> not_enforced() const;
};

// The keys of `source` that say how to read a file. `check` takes each as a flag.
std::span<const std::string_view> input_keys();

// `source` has those keys, and `table` has `key` and `ignore`. Other keys are left to the caller.
Input read_input(TableContract contract, const Setting& source, const Setting& table);

}  // namespace elek
