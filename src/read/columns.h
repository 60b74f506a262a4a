#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "results/signs.h"

namespace elek {

// As Outline::header: raw records are JSON, whose strings say nothing of their type. The ledger keeps it.
constexpr std::string_view header_of_plain_strings = "sheet";
// The same, for records that XML was turned into.
constexpr std::string_view header_of_xml = "xml";

// Which of the contract's columns a file has, and what else.
struct Outline {
  std::vector<bool> present;
  std::vector<std::string> unknown;
  std::optional<std::string> fault;       // why its names cannot be matched to columns
  std::optional<std::string> note;        // what was skipped, or read in a way that the user should know
  std::vector<Surprise> surprises;        // what was skipped, and looks like rows
  char delimiter = 0;                     // of CSV
  bool may_need_root = false;             // its rows may lie deeper than they were looked for
  std::vector<std::string> beside_root;   // lists and objects of its document that were not read
  std::vector<std::string> other_sheets;  // of a workbook whose sheet was not named
  std::vector<std::string> names;         // all that its header has
  bool has_header = false;                // so a column that it lacks is absent, not merely null
  std::string header;                     // what a RecordDecoder needs to read a raw record again
  std::string_view noun = "file";
};

// What a column goes by whose place in the header is empty, or has a name that an earlier one has too.
std::string name_by_place(std::string_view name, std::size_t index);

// Finds a column by a name that a sender wrote: exactly, or else apart from letter case, accents'
// composition and the gaps between words, so that "Order ID" is order_id.
class ColumnNames {
 public:
  static constexpr std::size_t none = ~std::size_t{0};

  // Each column's labels, its own name first. Those that are `unplaced` have no place in a file without a
  // header.
  explicit ColumnNames(const std::vector<std::vector<std::string>>& labels,
                       std::vector<std::size_t> unplaced = {});

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& name(std::size_t column) const { return names_[column]; }
  [[nodiscard]] std::vector<std::string> placed_names() const;
  [[nodiscard]] std::size_t find(std::string_view name) const;
  // How many columns these names find.
  [[nodiscard]] std::size_t score(std::span<const std::string> names) const;
  // The column of each name in a header, or `none`. An empty name is no unknown column yet.
  std::vector<std::size_t> match(std::span<const std::string> header, Outline& outline) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::size_t> unplaced_;
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> loose_;
};

}  // namespace elek
