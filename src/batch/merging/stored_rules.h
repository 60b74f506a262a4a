#pragma once

#include <bitset>
#include <unordered_map>

#include "batch/merging/column_lookup.h"
#include "batch/table/loaded_table.h"
#include "merge/sort/repeats.h"

namespace elek {

// The row rules that need the store: `unique` and `relationships`.
//
// Rows are merged in key order, but of two that want one unique value, the earlier line must get it.
// So a survey first finds the few rows that contest a value, and those are merged last, one by one.
class StoredRules {
 public:
  StoredRules(TablePort& transaction, const LoadedTable& table, const Resources& resources);

  [[nodiscard]] bool needs_survey() const { return !unique_.empty(); }
  void survey(std::span<const Record> records);
  void finish_survey();
  [[nodiscard]] bool contested(std::int64_t line) const {
    if (contested_.empty()) return false;
    const auto page = contested_.find(line / page_lines);
    return page != contested_.end() && page->second[static_cast<std::size_t>(line % page_lines)];
  }

  // Looks the records up, so that `violations` can answer for each by its index.
  void examine(std::span<const Record> records);
  [[nodiscard]] std::vector<Reason> violations(const Record& record, std::size_t index,
                                               bool needs_parents = true);
  [[nodiscard]] bool has_its_parents(std::size_t index) const;
  // For a row that returns to the table, and is asked by itself.
  [[nodiscard]] bool admits(std::string_view key, std::string_view row);
  [[nodiscard]] bool empty() const { return unique_.empty() && parents_.empty(); }

 private:
  void contest(std::uint64_t line);

  const LoadedTable& table_;
  std::vector<ColumnLookup> unique_;
  std::vector<ColumnLookup> parents_;
  std::vector<std::span<const ColumnLookup::Answer>> parents_found_;
  std::optional<RepeatFinder> repeats_;
  // In pages, as a stream's lines are offsets of any size.
  static constexpr std::int64_t page_lines = 4096;
  std::unordered_map<std::int64_t, std::bitset<page_lines>> contested_;
};

}  // namespace elek
