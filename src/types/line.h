// A row's place in its batch is one number, its line. Under `unnest` a record gives many rows, so that number
// then has the element's too: 1'000000000012'000003 is the third element of line 12.
#pragma once

#include <cstdint>

namespace elek {

constexpr std::int64_t elements_max = 999'999;
constexpr std::int64_t first_element_line = 1'000'000'000'000'000'000;

// Elements count from 1. 0 stands for a record that cannot be split into any.
constexpr std::int64_t element_line(std::int64_t record, std::int64_t element) {
  return first_element_line + (record * (elements_max + 1)) + element;
}

// The line, or offset, that people are told.
constexpr std::int64_t record_line(std::int64_t line) {
  return line < first_element_line ? line : (line - first_element_line) / (elements_max + 1);
}

}  // namespace elek
