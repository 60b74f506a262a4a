// An ODCS contract, reduced to what elek acts on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/yaml/setting.h"
#include "results/report.h"
#include "spec/contract/threshold.h"
#include "types/spelling/date_pattern.h"
#include "types/type.h"

namespace elek {

// Always inclusive: an exclusive limit is moved to the next value of the column's type.
struct Bound {
  Value limit;
  bool upper;
};
// Of a text's characters, an array's items or an object's members.
struct SizeLimit {
  std::size_t limit;
  bool upper;
};
// `texts` has every member's spelling; `values` has them typed, unless the column is text.
struct ValueList {
  std::vector<std::string> texts;
  std::vector<Value> values;
};
struct OneOf : ValueList {};
// The one test that a null fails.
struct Present {
  ValueList missing;
};
struct Predicate {
  std::function<bool(Value)> holds;
};
using Test = std::variant<Bound, SizeLimit, OneOf, Present, Predicate>;

// What a measured number must be, and what follows if it is not.
struct Expectation {
  std::string name;
  Threshold threshold;
  Severity severity = Severity::error;
};

struct Rule {
  std::string name;
  std::string complaint;  // follows the value: "is below the minimum 0"
  std::vector<Test> tests;
  // If set, a row that fails is only counted, and the count is checked for the batch.
  std::optional<Expectation> tolerance;
};

enum class Nesting : std::uint8_t { none, object, array, map };

struct Field {
  Column column;                    // named by physicalName, if there is one
  std::vector<std::string> labels;  // its name, physical name and synonyms
  std::string id;
  Place place;
  bool required = false;
  std::optional<DatePattern> pattern;
  std::optional<Zone> zone;
  std::vector<Rule> rules;

  Nesting nesting = Nesting::none;
  std::vector<Field> children;  // an object's members, an array's item, or a map's key and value
  bool unique_items = false;

  [[nodiscard]] bool takes_any_json() const {
    return column.type.kind == Kind::json && nesting == Nesting::none;
  }
};

// duplicateValues: how many values, or combinations, a batch has more than once.
struct RepeatCheck {
  std::vector<std::size_t> columns;
  Expectation expectation;
};

struct TableCheck {
  struct RowCount {};
  struct Query {
    std::string sql;  // {object} still stands for the table
  };
  struct Freshness {
    std::size_t column;  // the threshold is in seconds
  };

  std::variant<RowCount, Query, Freshness> measure;
  Expectation expectation;
  Place place;
};

struct Relationship {
  std::vector<std::size_t> from;
  std::string parent;
  std::vector<std::string> to;
  Place place;
  bool is_upheld = false;  // by the source, so that no row is judged by it
};

struct TableContract {
  std::string name;
  std::string physical_name;
  std::string id;
  std::vector<Field> fields;
  std::vector<std::size_t> key;
  std::vector<std::size_t> unique;
  std::vector<Relationship> relationships;
  std::vector<RepeatCheck> repeat_checks;
  std::vector<TableCheck> checks;
  std::vector<RuleNote> notes;  // every rule, enforced or not

  [[nodiscard]] std::vector<Column> columns() const;
  // By any of its labels, in any letter case.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view label) const;
  // The same for a setting that must name a column.
  [[nodiscard]] std::size_t column_named(const Setting& setting) const;
  [[nodiscard]] std::size_t column_named(std::string_view label, const Place& place) const;
  [[nodiscard]] std::vector<std::size_t> columns_named(const Setting& list) const;
  [[nodiscard]] std::string names_of(std::span<const std::size_t> indices) const;
  [[nodiscard]] bool is_called(std::string_view label) const;
};

struct TeamMember {
  std::string name;
  std::string role;
};

struct Contract {
  std::vector<TableContract> tables;
  std::vector<TeamMember> team;
  // Departures from the standard that do not keep elek from using the contract.
  std::vector<Error> faults;

  // The object of this name, or the only one. `asker` is where the choice was made.
  [[nodiscard]] const TableContract& table(std::string_view name, const Place& asker) const;
};

// Both throw a usage Error with the line and column of the first thing that cannot be understood.
Contract read_contract(Setting document);
Contract read_contract(const std::filesystem::path& path);

}  // namespace elek
