#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "publish/models/verbs.h"
#include "types/expr/typing.h"

namespace elek::verbs {

namespace {

struct KeyPair {
  Expr left;
  Expr right;
};

// `by` lists names that both sides have, or maps each of this side's to the other's.
std::vector<KeyPair> read_keys(const Setting& by, const Scope& left, const Scope& right) {
  std::vector<KeyPair> keys;
  const auto add = [&](const std::string& own, const Setting& other) {
    keys.push_back({left.resolve(own, other.place()), right.resolve(other.text(), other.place())});
  };
  for (const Setting& item : by.shape() == Setting::Shape::map ? std::span(&by, 1) : by.items()) {
    if (item.shape() != Setting::Shape::map) {
      add(item.text(), item);
      continue;
    }
    for (const Setting& entry : item.entries()) add(entry.name(), entry);
  }
  if (keys.empty()) by.expected("a list of columns");
  return keys;
}

// Whether rows that match by this key always lie in the same window.
bool matches_windows(const Chain& chain, const Subject& other, const KeyPair& key) {
  const auto ours = chain.window_in(key.left);
  const auto theirs = Chain(other, chain.catalog, chain.dialect, chain.part).window_in(key.right);
  return ours && theirs && ours->every == theirs->every && ours->kind == theirs->kind &&
         (ours->kind == Kind::date || ours->zone.name() == theirs->zone.name());
}
}  // namespace

// Always a left join, whose rows show both what found no partner and what found several.
void join(Chain& chain, const Setting& step, const Setting& value) {
  const Subject& other = chain.catalog.at(to_lower(value.text()));
  const Dialect& dialect = chain.dialect;
  const Setting* how = step.find("how");
  const bool inner = how == nullptr || how->choice<bool>({{"inner", true}, {"left", false}});
  chain.settle_count();
  const Setting& by = step.at("by");
  const std::vector<KeyPair> keys = read_keys(by, chain.scope(), {other.columns, other.window});
  const bool by_window =
      std::ranges::any_of(keys, [&](const KeyPair& key) { return matches_windows(chain, other, key); });
  chain.plan.by_window.push_back(by_window);

  StagedQuery::Stage& stage = chain.pass();
  std::vector<std::string> brought;
  std::vector<std::string> conditions;
  bool computes_keys = false;
  for (auto [left, right] : keys) {
    try {
      typing::unify(std::array{&left, &right});
    } catch (const Error& error) {
      by.fail(fmt::format("these columns cannot match: {}", error.what()),
              "derive one of the other's type first");
    }
    computes_keys |= right.op != Op::column;
    const std::string name = fmt::format("_elek_key_{}", conditions.size());
    brought.push_back(dialect.sql(right) + " AS " + name);
    conditions.push_back(
        fmt::format("{} = r.{}", dialect.sql(typing::node(Op::cast, left.type, {left})), name));
  }
  // Under made-up names, the other side's columns cannot be taken for this side's.
  for (std::size_t index = 0; index < other.columns.size(); ++index) {
    Column column = other.columns[index];
    if (is_hidden(column.name) ||
        std::ranges::contains(keys, Expr::column(other.columns, index), &KeyPair::right))
      continue;
    brought.push_back(fmt::format("{} AS _elek_column_{}", quote_name(column.name), index));
    if (chain.scope().find(column.name) ||
        (chain.scope().window && equal_ignoring_case(column.name, "window")))
      column.name = other.name + '_' + column.name;
    if (chain.scope().find(column.name))
      value.fail("both sides have a column " + in_quotes(column.name), "select or derive first");
    chain.attach(std::move(column), fmt::format("r._elek_column_{}", index));
  }
  const Expr match = chain.attach({"_elek_match"}, "r._elek_key_0");
  const std::string part =
      by_window && !chain.part.read.all()
          ? " WHERE " + dialect.sql(typing::in_windows(other.columns, *other.window, chain.part.read))
          : "";
  stage.join =
      fmt::format(" LEFT JOIN (SELECT {} FROM {}{}{}) AS r ON {}", fmt::join(brought, ", "),
                  other.uuids.empty() ? dialect.table(other.target) : dialect.relation(other) + " AS o", part,
                  computes_keys || !part.empty() ? dialect.traits.fence : "", fmt::join(conditions, " AND "));

  chain.step().paired = chain.counter(Plan::Counter::read);
  chain.step().rows = chain.counter(Plan::Counter::kept);
  chain.step().unmatched = chain.counter(0);
  StagedQuery::Stage& matched = chain.pass();
  matched.counted = true;
  matched.probes = {dialect.sql(typing::is_null(match))};
  if (inner) matched.keep = "NOT " + matched.probes[0];
}

}  // namespace elek::verbs
