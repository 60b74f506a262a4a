#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace elek {

enum class Fate : std::uint8_t {
  loaded,
  updated,
  duplicate,
  stale,
  conflict,
  quarantined,
  unverified,
  halted
};

constexpr std::array<std::string_view, 8> fate_names{"loaded",   "updated",     "duplicate",  "stale",
                                                     "conflict", "quarantined", "unverified", "halted"};

constexpr std::string_view name_of(Fate fate) { return fate_names[std::to_underlying(fate)]; }

constexpr Fate fate_named(std::string_view name) {
  return static_cast<Fate>(std::ranges::find(fate_names, name) - fate_names.begin());
}

// `received` is counted by the reader and the fates by whoever decides them, so that their sum
// can be checked against it.
struct Counts {
  std::int64_t received = 0;
  std::array<std::int64_t, fate_names.size()> fates{};
  std::int64_t repaired = 0;
  std::int64_t late = 0;
  std::int64_t lost = 0;
  std::int64_t deleted = 0;
  std::int64_t forgotten = 0;  // of the stale ones

  std::int64_t& operator[](Fate fate) { return fates[std::to_underlying(fate)]; }
  std::int64_t operator[](Fate fate) const { return fates[std::to_underlying(fate)]; }
  Counts& operator+=(const Counts& other);
  Counts& operator-=(const Counts& other);
  bool operator==(const Counts&) const = default;

  [[nodiscard]] bool balanced() const;
  [[nodiscard]] std::int64_t rejected() const { return (*this)[Fate::quarantined] + (*this)[Fate::conflict]; }
  static Counts all_halted(std::int64_t rows);
  // With no count below 0, and fates that add up. Rows of which no more is known, as they were erased, are
  // stale.
  [[nodiscard]] Counts rebalanced() const;

  // Calls `visit(name, count)` for each count, by the names and in the order of the JSON.
  void for_each(this auto&& self, const auto& visit) {
    self.for_each_of_a_batch(visit);
    visit("forgotten", self.forgotten);
  }
  // Those that the ledger keeps for each batch.
  void for_each_of_a_batch(this auto&& self, const auto& visit) {
    visit("received", self.received);
    for (std::size_t fate = 0; fate < fate_names.size(); ++fate) visit(fate_names[fate], self.fates[fate]);
    visit("repaired", self.repaired);
    visit("late", self.late);
    visit("lost", self.lost);
    visit("deleted", self.deleted);
  }
};

// The values that were repaired in each column, in rows that passed the contract's rules.
struct Repairs {
  std::map<std::string, std::int64_t> by_column;

  Repairs& operator+=(const Repairs& other);
  // The commonest first.
  [[nodiscard]] std::vector<std::pair<std::string, std::int64_t>> sorted() const;
};

// What elek itself has found a record to be, whatever rules it breaks: `stored` is a row that was taken out
// of the table. The ledger keeps these numbers.
enum class RecordKind : std::uint8_t { row = 0, totals = 1, tombstone = 2, stored = 3 };

// Why one row was rejected. A row has one for each rule that it broke.
struct Reason {
  std::string column;  // empty if it concerns the whole row
  std::string rule;
  std::string message;
  RecordKind record = RecordKind::row;
};

// As the quarantine stores them.
std::string to_json(const std::vector<Reason>& reasons);
std::vector<Reason> reasons_from_json(std::string_view json);
// For people: "amount: ...; due: ...".
std::string in_words(const std::vector<Reason>& reasons);

struct ReasonCount {
  Reason example;
  std::string batch;  // where the example is
  std::int64_t line = 0;
  std::int64_t rows = 0;
};

// Rows per column and rule, each with its earliest example.
class ReasonTally {
 public:
  void add(const ReasonCount& more);
  void add(const ReasonTally& more);
  void add_row(const std::vector<Reason>& reasons, const std::string& batch, std::int64_t line);
  // The commonest first.
  [[nodiscard]] std::vector<ReasonCount> sorted() const;

 private:
  std::vector<ReasonCount> counts_;
};

}  // namespace elek
