#pragma once

#include <expected>

#include "commands/drill/target.h"

namespace elek::drill {

// What kind of setting may see a fault.
enum class Symptom : std::uint8_t { count, group, scale, column, spelling };

struct Fault {
  std::string description;
  std::int64_t rows;
  Symptom symptom;
  Damage damage;
};

struct FaultKind {
  std::string_view name;
  // Or else why this target cannot have it.
  std::expected<Fault, std::string> (*make)(const Target&);
  bool is_for_any_table = true;  // else nothing is said if it is left out unasked
};

std::span<const FaultKind> fault_kinds();

Fault loss_of(const Target& target, Lines lines);

}  // namespace elek::drill
