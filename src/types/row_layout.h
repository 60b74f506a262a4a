#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "types/type.h"

namespace elek {

// The order in which a table's values are packed: key | compared columns | ignored columns.
// A table without a key is given one: its file, a hash of its content, and its rank among equal rows.
class RowLayout {
 public:
  struct Slot {
    Column column;
    Storage storage;
    std::size_t source;  // the column's place in the contract, or `made_up`
  };
  static constexpr std::size_t made_up = ~std::size_t{0};

  RowLayout(std::span<const Column> columns, std::span<const std::size_t> key,
            std::span<const std::size_t> ignored);

  [[nodiscard]] std::span<const Slot> slots() const { return slots_; }
  [[nodiscard]] std::span<const Slot> key() const { return slots().first(key_size_); }
  [[nodiscard]] std::span<const Slot> compared() const { return slots().subspan(key_size_, compared_size_); }
  [[nodiscard]] std::span<const Slot> ignored() const { return slots().subspan(key_size_ + compared_size_); }
  [[nodiscard]] bool keyless() const { return slots_.front().source == made_up; }
  [[nodiscard]] std::size_t slot_of(std::size_t column) const;

  // The value in one slot of a packed row.
  [[nodiscard]] Value value(std::string_view row, std::size_t slot) const;
  // All of them, by slot.
  void unpack_row(std::string_view row, std::vector<Value>& values) const;
  // The first slots of a packed row.
  [[nodiscard]] std::string_view prefix(std::string_view row, std::size_t slots) const;
  // One slot of a packed row, still packed.
  [[nodiscard]] std::string_view part(std::string_view row, std::size_t slot) const {
    return prefix(row, slot + 1).substr(prefix(row, slot).size());
  }
  // Those of the contract's columns, as a JSON object.
  [[nodiscard]] std::string to_json(std::string_view row, bool masks_secrets = false) const;

 private:
  std::vector<Slot> slots_;
  std::size_t key_size_;
  std::size_t compared_size_;
};

// A row of a loaded table: its packed values, and where they came from.
struct StoredRow {
  std::string_view packed;
  std::int64_t batch;
  std::int64_t line;

  bool operator==(const StoredRow&) const = default;
};

}  // namespace elek
