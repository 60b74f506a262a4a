#include "commands/copy/copy_record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "commands/init/draft/meanings.h"
#include "commands/init/draft/names.h"
#include "ledger/json.h"
#include "types/row_converter.h"

namespace elek {

// Stores have these names, so none may change.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyRecord::Column, name, type, is_array)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceTable::Link, parent, from, to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyRecord, name, columns, key, links, has_a_log, left_out, shape, change,
                                   rename, is_gone)

namespace {

using Columns = std::vector<CopyRecord::Column>;

CopyRecord::Column column_for(const database::SourceColumn& column) {
  return {column.spelt.name, database::type_to_store(column).name(), column.spelt.is_array};
}

Columns::iterator find_column(Columns& columns, const std::string& name) {
  return std::ranges::find_if(
      columns, [&](const CopyRecord::Column& each) { return equal_ignoring_case(each.name, name); });
}

// The stored columns keep their places, and a type that holds the source's.
struct Comparison {
  Comparison(const Columns& stored, Columns sent) {
    for (const CopyRecord::Column& column : stored) {
      const auto found = find_column(sent, column.name);
      if (found == sent.end()) {
        gone.push_back(column.name);
        continue;
      }
      const Type before = Type::named(column.type).value();
      const Type now = Type::named(found->type).value();
      const bool is_narrower = now.kind == before.kind && widens(now, before);
      merged.push_back({column.name, is_narrower ? column.type : found->type, found->is_array});
      if (column.is_array != found->is_array || (before != now && !is_narrower && !widens(before, now)))
        retyped.push_back(fmt::format("{} was {} and is now {}", column.name,
                                      column.is_array ? "array" : column.type,
                                      found->is_array ? "array" : found->type));
      sent.erase(found);
    }
    for (const CopyRecord::Column& column : sent) added.push_back(merged.emplace_back(column).name);
  }

  Columns merged;
  std::vector<std::string> gone;
  std::vector<std::string> added;
  std::vector<std::string> retyped;
};

std::string words_for(const std::vector<std::string>& key) {
  return key.empty() ? "none" : fmt::format("({})", fmt::join(key, ", "));
}

}  // namespace

CopyRecord CopyRecord::parse(const std::string& text) { return nlohmann::json::parse(text); }

std::string CopyRecord::text() const { return json_text(*this); }

void CopyRecord::follow(const SourceTable& source, const TableContract* contract, bool is_accepted) {
  std::vector<database::SourceColumn> read;
  Columns sent;
  std::vector<std::string> unread;
  for (const database::SourceColumn& column : source.columns) {
    const std::string& called = column.spelt.name;
    // One that is copied already, as a contract has named it, stays.
    const bool is_wanted = contract != nullptr ? contract->find(called).has_value()
                                               : find_column(columns, called) != columns.end();
    if (called.starts_with("_elek_") || (!is_wanted && looks_like_a_secret(column))) {
      unread.push_back(called);
      continue;
    }
    if (contract == nullptr && find_column(sent, called) != sent.end())
      throw Error(ErrorKind::usage,
                  fmt::format("two of its columns are called {}, but for their letter case", called), {},
                  "leave the table out, or give it a contract");
    sent.push_back(column_for(read.emplace_back(column)));
  }
  if (sent.empty())
    throw Error(ErrorKind::usage, "all its columns look like passwords or tokens", {},
                "leave the table out, or give it a contract that names them");
  std::vector<std::string> sent_key = source.key;
  if (std::ranges::any_of(sent_key,
                          [&](const std::string& part) { return find_column(sent, part) == sent.end(); }))
    sent_key.clear();

  const Comparison found(columns, sent);
  std::vector<std::string> changes = found.retyped;
  if (!found.gone.empty())
    changes.insert(changes.begin(),
                   fmt::format("it has lost {}{}{}", fmt::join(found.gone, ", "),
                               found.added.empty() ? "" : " and gained ", fmt::join(found.added, ", ")));
  if (!columns.empty() && to_lower(words_for(key)) != to_lower(words_for(sent_key)))
    changes.push_back(fmt::format("its key was {} and is now {}", words_for(key), words_for(sent_key)));
  is_gone = false;
  change.clear();
  rename.clear();
  if (contract == nullptr && !is_accepted && !changes.empty()) {
    change = fmt::format("in the source, {}", fmt::join(changes, "; "));
    if (!found.gone.empty() && !found.added.empty()) {
      const std::vector<std::string_view> heirs(found.added.begin(), found.added.end());
      rename = fmt::format("{}={}", found.gone[0], nearest(found.gone[0], heirs).value_or(heirs[0]));
    }
    return;
  }
  columns = found.merged;
  key = std::move(sent_key);
  links = source.links;
  has_a_log = source.has_a_log && !key.empty();
  left_out = std::move(unread);
  shape = database::shape_of(read);
}

void CopyRecord::lose_source(bool is_accepted) {
  is_gone = is_gone || is_accepted;
  rename.clear();
  change = is_gone ? "" : "the source no longer has this table, or no longer lets it be read";
}

TableContract CopyRecord::contract() const {
  TableContract table{.name = name, .physical_name = name};
  for (const Column& column : columns) {
    Field& field =
        table.fields.emplace_back(Field{.column = {column.name, Type::named(column.type).value()},
                                        .labels = {column.name},
                                        .nesting = column.is_array ? Nesting::array : Nesting::none});
    if (meaning::is_personal({plain_name(column.name), field.column.type}))
      field.column.secrecy = Secrecy::sums;
  }
  return table;
}

}  // namespace elek
