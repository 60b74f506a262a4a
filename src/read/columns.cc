#include "read/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

std::string loosen(std::string_view name) {
  std::string loose = replace_all(fold(trim(name)), "\u00a0", "");
  std::erase_if(loose, [](char c) { return std::string_view(" _-.\t\r\n").contains(c); });
  return loose;
}

}  // namespace

std::string name_by_place(std::string_view name, std::size_t index) {
  return trim(name).empty() ? fmt::format("(no name, field {})", index + 1)
                            : fmt::format("{} (field {})", trim(name), index + 1);
}

ColumnNames::ColumnNames(const std::vector<std::vector<std::string>>& labels,
                         std::vector<std::size_t> unplaced)
    : unplaced_(std::move(unplaced)) {
  for (std::size_t column = 0; column < labels.size(); ++column) {
    names_.push_back(labels[column].front());
    exact_[names_.back()] = column;
  }
  for (std::size_t column = 0; column < labels.size(); ++column) {
    for (const std::string& label : labels[column]) {
      exact_.emplace(label, column);
      // A loose name that fits two columns finds neither.
      const auto known = loose_.emplace(loosen(label), column).first;
      if (known->second != column || known->first.empty()) known->second = none;
    }
  }
}

std::vector<std::string> ColumnNames::placed_names() const {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < size(); ++column)
    if (!std::ranges::contains(unplaced_, column)) names.push_back(names_[column]);
  return names;
}

std::size_t ColumnNames::find(std::string_view name) const {
  if (const auto exact = exact_.find(std::string(trim(name))); exact != exact_.end()) return exact->second;
  const auto loose = loose_.find(loosen(name));
  return loose != loose_.end() ? loose->second : none;
}

std::size_t ColumnNames::score(std::span<const std::string> names) const {
  std::set<std::size_t> found;
  for (const std::string& name : names) found.insert(find(name));
  return found.size() - found.count(none);
}

std::vector<std::size_t> ColumnNames::match(std::span<const std::string> header, Outline& outline) const {
  if (header.size() > columns_max)
    throw Error(ErrorKind::input,
                fmt::format("the file has more than the limit of {} columns", grouped(columns_max)), {},
                "check the source's delimiter, or have the sender leave columns out");
  outline.present.assign(size(), false);
  outline.has_header = true;
  outline.names.assign(header.begin(), header.end());
  std::vector<std::size_t> columns;
  for (const std::string& name : header) {
    std::size_t column = find(name);
    if (trim(name).empty() || (column != none && outline.present[column]))
      if (const auto placed = exact_.find(name_by_place(name, columns.size())); placed != exact_.end())
        column = placed->second;
    if (column == none) {
      if (!trim(name).empty()) outline.unknown.push_back(name);
    } else if (outline.present[column]) {
      const std::string& first =
          header[static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin())];
      outline.fault = fmt::format("{} and {} both name the column {}; remove or rename one", in_quotes(first),
                                  in_quotes(name), names_[column]);
      column = none;
    } else {
      outline.present[column] = true;
    }
    columns.push_back(column);
  }
  return columns;
}

}  // namespace elek
