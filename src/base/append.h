#pragma once

#include <algorithm>
#include <iterator>
#include <ranges>

namespace elek {

// Adds a range's items to a vector or a set.
template <typename Container, std::ranges::input_range Range>
void append_all(Container& container, Range&& items) {
  std::ranges::copy(std::forward<Range>(items), std::inserter(container, container.end()));
}

}  // namespace elek
