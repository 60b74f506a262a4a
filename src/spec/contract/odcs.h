// What the files that read ODCS share. Nothing outside this folder includes it.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "spec/contract/contract.h"

namespace elek::odcs {

// The table being read.
struct Context {
  Contract& contract;
  TableContract& table;
  bool closed_keys;  // v3.1 and later forbid keys that they do not define

  void enforced(const Setting& rule, std::string column, std::string name, std::string how) const;
  void not_enforced(const Setting& rule, std::string column, std::string name, std::string why) const;
  // A near miss of a known key is an error, since a rule would be lost. Any other is reported.
  void check_keys(const Setting& map, const std::string& column,
                  std::span<const std::string_view> known) const;
  void check_keys(const Setting& map, const std::string& column,
                  std::initializer_list<std::string_view> known) const {
    check_keys(map, column, std::span(known));
  }
};

// A field while it is read, with its dotted path for messages.
struct FieldDraft {
  Field& field;
  std::string path;
  bool nested;

  // Adds a rule that rejects rows, and notes it as enforced.
  void add_rule(const Context& context, const Setting& source, std::string name, std::string complaint,
                Test test) const;
};

// types.cc
void read_type(const Setting& property, Field& field);

// Reports the limits of a physical type that no rule upholds. The field's rules must have been read.
void read_physical_limits(const Context& context, const Setting& property, const FieldDraft& draft);

// options.cc
void read_options(const Context& context, const Setting& property, const FieldDraft& draft);
// With `lenient`, members that are not of the field's type are left out instead of refused.
ValueList read_values(std::span<const Setting> members, const Field& field, bool lenient);
std::string not_one_of(const ValueList& list);
Predicate read_pattern(const Setting& pattern, Type type);

// quality.cc. `draft` is null for the rules of the whole table.
void read_quality(const Context& context, const Setting& owner, const FieldDraft* draft);

// links.cc
void read_relationships(Contract& contract, const Setting& schema);
void read_team(Contract& contract, const Setting& document);
void read_service_levels(Contract& contract, const Setting& document);

}  // namespace elek::odcs
