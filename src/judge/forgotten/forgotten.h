// The values that `elek forget` has erased from a table, known only by their salted digests.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <unordered_set>

#include <map>
#include <unordered_map>
#include "judge/forgotten/likeness.h"
#include "spec/input.h"

namespace elek {

// One value of a row, whether it comes from the sender or from a table.
struct TestedCell {
  Value value;
  Type type;
  bool is_hash = false;
};
// Gives the cell of a column of `Input::sent`.
using TestedRow = std::function<TestedCell(std::size_t)>;

// The digests of some columns' values. Names are in lower case.
struct Digests {
  enum class Form : std::uint8_t {
    alike,   // of their likeness
    exact,   // of the very values, as those of a parent are
    keys,    // the same, for the keys of the rows that were found
    learnt,  // the same, for those of rows that have come with the value since, and were blanked
    typed,   // of the very values that a person has typed, as format 3 kept them
  };

  std::vector<std::string> columns;
  Form form = Form::alike;
  std::vector<std::string> hashed;           // columns whose values were hashed first, as by `protect`
  std::string secret;                        // the fingerprint of that one's secret
  std::string cleaning;                      // of these columns at that time, with their types
  std::set<std::vector<std::size_t>> sizes;  // of the plain values, by which they are found in a record
  bool are_addresses = false;
  std::vector<std::string> hex;

  static bool is_of_keys(Form form) { return form == Form::keys || form == Form::learnt; }
};

// What one forget has recorded of one table.
struct Erasure {
  std::string salt;
  std::vector<Digests> digests;
  std::vector<std::string> blanked;  // if the rows stay without these columns
  std::int64_t id = 0;               // in the ledger
};

Digests digests_of(const Input& input, const std::string& salt, Digests::Form form,
                   std::span<const std::size_t> columns, std::span<const std::vector<TestedCell>> tuples);

// What must become of a row.
struct Duty {
  bool erases = false;
  bool blanks = false;  // if only columns that have left the contract
  std::vector<std::size_t> blanked;
  std::map<std::int64_t, std::string>
      unaware;  // the salts of the erasures that know the value, but not the key

  explicit operator bool() const { return erases || blanks; }
  // Whether the row has what it must not have.
  [[nodiscard]] bool is_open(const TestedRow& row) const;
};

class ForgottenValues {
 public:
  ForgottenValues() = default;
  // `input` must outlive it.
  explicit ForgottenValues(const Input& input) : input_(&input) {}

  void add(const Erasure& erasure);
  [[nodiscard]] bool empty() const { return groups_.empty(); }
  // For an audit, as earlier rows with such a key were never blanked.
  [[nodiscard]] ForgottenValues without_learnt_keys() const;
  [[nodiscard]] const Input& input() const { return *input_; }
  // That of the first erasure. Later ones take it too, so that a value is digested once for all of them.
  [[nodiscard]] std::string salt() const { return empty() ? random_hex(16) : groups_.front().salt; }
  // Whether it does so with this column, or with any.
  [[nodiscard]] bool may_blank(std::optional<std::size_t> column = {}) const;
  // The columns of the table by whose values rows have been erased.
  [[nodiscard]] std::vector<std::size_t> erasing_columns() const;

  // The digests that can be tested together.
  struct Group {
    std::vector<std::size_t> columns;  // empty if one has left the contract
    Digests::Form form;
    std::vector<bool> is_hashed;
    std::string salt;
    std::optional<std::vector<std::size_t>> blanked;
    bool is_cleaned_otherwise;

    std::set<std::vector<std::size_t>> sizes;
    std::unordered_map<std::uint64_t, std::int64_t> digests;  // each with the id of its erasure
    std::unordered_set<std::uint32_t> tags;  // of a quick hash, which spares most values the slow one
    bool lacks_tags = false;
  };

  // One thread's way to test rows.
  class Tester {
   public:
    explicit Tester(const ForgottenValues& values);

    // `sent` has the row before it was cleaned.
    Duty duty_for(const TestedRow& row, const TestedRow& sent = {});
    // The rarest value of the group that stands in the text as a whole word, if one does that is so rare at
    // least.
    std::optional<Rarity> search(std::size_t group, const std::set<std::string>& readings, Rarity least);
    [[nodiscard]] const std::vector<Group>& groups() const { return values_.groups_; }

   private:
    bool has_row(std::size_t group, const TestedRow& row, bool alike);
    bool has_spelt(std::size_t group);

    const ForgottenValues& values_;
    struct Hashes {
      KeyedHash salted;
      std::uint64_t seed;
    };
    std::vector<Hashes> hashes_;  // by group
    std::optional<KeyedHash> protecting_;
    std::string spelt_;
    std::int64_t erasure_ = 0;  // of the last that was found
  };

 private:
  const Input* input_ = nullptr;
  std::vector<Group> groups_;
};

// Reads a table's packed rows for a Tester.
class StoredCells {
 public:
  struct Source {
    std::optional<std::size_t> slot;
    bool is_hash = false;
  };

  // For the table that `input` is loaded into.
  StoredCells(const Input& input, const RowLayout& layout);
  // For another, with a source for each column of `Input::sent`.
  StoredCells(std::vector<Source> sources, const RowLayout& layout)
      : sources(std::move(sources)), layout_(layout) {}

  [[nodiscard]] TestedCell cell(std::string_view row, std::size_t column) const;
  // The result views the variable that it is given.
  [[nodiscard]] TestedRow of(const std::string_view& row) const {
    return [this, &row](std::size_t column) { return cell(row, column); };
  }

  std::vector<Source> sources;

 private:
  const RowLayout& layout_;
};

}  // namespace elek
