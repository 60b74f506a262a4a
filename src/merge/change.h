#pragma once

#include "types/row_layout.h"

namespace elek {

// What becomes of one key. It only views its bytes.
struct Change {
  enum class Op : std::uint8_t { insert, update, remove };

  Op op;
  std::string_view key;
  StoredRow before;  // unless it is inserted
  StoredRow after;   // unless it is removed; with the batch and line that it comes from

  // At least one of the two must be there.
  static Change between(std::string_view key, const std::optional<StoredRow>& before,
                        const std::optional<StoredRow>& after) {
    return {!before ? Op::insert
            : after ? Op::update
                    : Op::remove,
            key, before.value_or(StoredRow{}), after.value_or(StoredRow{})};
  }
};

// Follows a table's changes, inside the transaction that makes them.
class Applier {
 public:
  virtual ~Applier() = default;
  // Keys are distinct and rising within a call.
  virtual void apply(std::span<const Change> changes) = 0;
};

}  // namespace elek
