// The values that `elek forget` has erased from a table, known only by their salted digests.
#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "judge/verdict.h"
#include "spec/input.h"

namespace elek {

// Whether a text is unlikely to stand anywhere by chance, as an address is and the number 7 is not.
bool is_distinctive(std::string_view text);

class ForgottenValues {
 public:
  struct Digest {
    std::vector<std::string> columns;
    std::string hex;
    std::size_t plain_size = 0;  // of the value as it is sent; 0 if there are several, or it is not known
    bool is_distinctive = false;
  };

  ForgottenValues() = default;
  ForgottenValues(const Input& input, std::string salt) : input_(&input), salt_(std::move(salt)) {}

  // For values as the table stores them.
  [[nodiscard]] Digest digest_of(std::span<const std::size_t> columns, std::span<const Value> values) const;
  void add(const Digest& digest);
  [[nodiscard]] bool empty() const { return groups_.empty(); }
  [[nodiscard]] const std::string& salt() const { return salt_; }

  // One thread's way to test rows. `cell` gives a column's value as the table stores it.
  class Tester {
   public:
    explicit Tester(const ForgottenValues& values) : values_(values), hash_(values.salt_) {}

    bool has_row(const std::function<Value(std::size_t)>& cell);
    // For a bad row, whose values may stand in any column, or in none that can be told.
    bool has_record(std::string_view raw, bool is_unreadable);

   private:
    const ForgottenValues& values_;
    KeyedHash hash_;
  };

  // Marks such rows of a chunk that has been judged and protected.
  void mark(const Chunk& chunk, Verdict& verdict) const;

 private:
  // The digests that are of the same columns.
  struct Group {
    std::vector<std::size_t> columns;  // empty if one has left the contract
    bool is_hashed = false;
    std::unordered_set<std::string> digests;
    std::map<std::size_t, bool> sizes;  // and whether all values of that size are distinctive
  };

  [[nodiscard]] std::optional<std::string> spell(std::span<const std::size_t> columns,
                                                 const std::function<Value(std::size_t)>& cell) const;

  const Input* input_ = nullptr;
  std::string salt_;
  std::map<std::vector<std::string>, Group> groups_;
};

}  // namespace elek
