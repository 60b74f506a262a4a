#pragma once

#include "contract/contract.h"

namespace elek {

// One difference between two versions of a contract.
struct Change {
  std::string subject;  // "orders", or "orders.amount"
  std::string what;
  bool narrows = false;  // rows that the old version allows may now be refused: not backward compatible
  bool widens = false;   // rows that the old version refuses may now be sent: not forward compatible
  std::vector<std::string> steps;  // how to get there without a break
};

std::vector<Change> compare_contracts(const Contract& before, const Contract& after);

}  // namespace elek
