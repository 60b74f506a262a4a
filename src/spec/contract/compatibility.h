#pragma once

#include "spec/contract/contract.h"

namespace elek {

// Up to three; the rest are empty.
using Steps = std::array<std::string_view, 3>;

// One difference between two versions of a contract.
struct ContractChange {
  std::string subject;  // "orders", or "orders.amount"
  std::string what;
  bool narrows = false;  // rows that the old version allows may now be refused: not backward compatible
  bool widens = false;   // rows that the old version refuses may now be sent: not forward compatible
  Steps steps;           // how to get there without a break
};

std::vector<ContractChange> compare_contracts(const Contract& before, const Contract& after);

}  // namespace elek
