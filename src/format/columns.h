#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace elek {

// Which of the contract's columns a file has, and what else.
struct Outline {
  std::vector<bool> present;
  std::vector<std::string> unknown;
  std::optional<std::string> fault;  // why its names cannot be matched to columns
  std::optional<std::string> note;   // what was skipped, or read in a way that the user should know
  bool semicolons = false;           // as spreadsheets write where the comma marks decimals
  bool may_need_root = false;        // its rows may lie deeper than they were looked for
  bool has_header = false;           // so a column that it lacks is absent, not merely null
  std::string header;                // what a RecordDecoder needs to read a raw record again
};

// How many lines are tried as the header.
constexpr int header_candidates_max = 100;

// Whether none of these is a number or a date, apart from a run of years or months.
bool could_be_names(std::span<const std::string> cells);

// Finds a column by a name that a sender wrote: exactly, or else apart from letter case, accents'
// composition and the gaps between words, so that "Order ID" is order_id.
class ColumnNames {
 public:
  static constexpr std::size_t none = ~std::size_t{0};

  // Each column's labels, its own name first.
  explicit ColumnNames(const std::vector<std::vector<std::string>>& labels);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& name(std::size_t column) const { return names_[column]; }
  [[nodiscard]] std::size_t find(std::string_view name) const;
  // How well these names would serve as the header: by how many columns they find or, when there
  // are no columns to find yet, by how many of them there are.
  [[nodiscard]] std::size_t score(std::span<const std::string> names) const;
  // The column of each name in a header, or `none`. Empty names are passed over.
  std::vector<std::size_t> match(std::span<const std::string> header, Outline& outline) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> loose_;
};

}  // namespace elek
