#pragma once

#include "spec/contract/contract.h"

namespace elek {

// Totals of some rows: as their sender gives them, or as they were found.
struct Manifest {
  struct Sum {
    std::size_t column;
    Int128 digits = 0;  // at the column's `sum_type`
  };
  std::optional<std::int64_t> rows;
  std::vector<Sum> sums;
  std::string sha256;
};

// Floating-point values are added to nine places, so that their order does not matter.
Type sum_type(Type column);
Int128 summand(Value value, Type column);

// Both throw a usage Error that points at the fault.
Manifest read_manifest(const Setting& document, const TableContract& contract);
Manifest::Sum read_sum(const Setting& entry, const TableContract& contract);
std::string to_json(const Manifest& manifest, const TableContract& contract);

// Each way in which what was found departs from what is claimed. `found` has the same sums, in the same
// order.
std::vector<std::string> disagreements(const Manifest& claimed, const Manifest& found,
                                       const TableContract& contract);

}  // namespace elek
