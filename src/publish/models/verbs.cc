// The verbs that take a few lines each.
#include "publish/models/verbs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/text.h"
#include "base/unicode.h"
#include "types/expr/typing.h"

namespace elek::verbs {

namespace {

using Output = Chain::Output;

Output pick(const Chain& chain, std::string_view name, const Place& place) {
  const Scope scope = chain.scope();
  const auto index = scope.find(name);
  return {index ? scope.columns[*index].name : "window", scope.resolve(name, place)};
}

std::vector<Output> pick_all(const Chain& chain, const Setting& list) {
  std::vector<Output> outputs;
  for (const Setting& item : list.items()) {
    Output output = pick(chain, item.text(), item.place());
    if (std::ranges::contains(outputs, output.name, &Output::name))
      item.fail(in_quotes(item.text()) + " is listed twice");
    outputs.push_back(std::move(output));
  }
  if (outputs.empty()) list.expected("a list of columns");
  return outputs;
}

// YAML splits `{a: round(x, 2)}` at the comma, and leaves an entry without a value.
std::span<const Setting> assignments(const Setting& value) {
  for (const Setting& entry : value.entries())
    if (entry.shape() == Setting::Shape::null)
      entry.fail_at_name(in_quotes(entry.name()) + " has no expression",
                         "inside YAML's { }, put an expression with a comma in quotes");
  if (value.entries().empty()) value.expected("names with an expression each");
  return value.entries();
}

void require_groups_kept(const Chain& chain, std::span<const Output> outputs, const Setting& value) {
  for (const std::string& name : chain.groups)
    if (!std::ranges::contains(outputs, name, &Output::name))
      value.fail(fmt::format("this leaves out {}, by which the rows are grouped", name));
}

std::string group_list(const Chain& chain) {
  return fmt::format("{}", fmt::join(std::views::transform(chain.groups, quote_name), ", "));
}

}  // namespace

void filter(Chain& chain, const Setting& /*step*/, const Setting& value) {
  const std::string condition = chain.dialect.sql(parse_condition(value, chain.scope()));
  chain.step().rows = chain.counter(Plan::Counter::kept);
  StagedQuery::Stage& stage = chain.pass();
  stage.keep = condition;
  stage.counted = true;
}

void derive(Chain& chain, const Setting& /*step*/, const Setting& value) {
  for (const Setting& entry : assignments(value))
    chain.derive({column_name(entry.name(), entry.place()), parse_expression(entry, chain.scope())});
}

void select(Chain& chain, const Setting& /*step*/, const Setting& value) {
  std::vector<Output> outputs = pick_all(chain, value);
  require_groups_kept(chain, outputs, value);
  chain.project(std::move(outputs));
}

void group(Chain& chain, const Setting& /*step*/, const Setting& value) {
  if (!chain.groups.empty())
    value.fail_at_name("the rows are grouped already", "list all the columns in one group");
  for (Output& output : pick_all(chain, value)) {
    chain.groups.push_back(output.name);
    if (!chain.scope().find(output.name)) chain.derive(std::move(output));
  }
}

void summarize(Chain& chain, const Setting& /*step*/, const Setting& value) {
  Scope scope = chain.scope();
  scope.groups = chain.groups;
  std::vector<Output> outputs;
  outputs.reserve(chain.groups.size());
  for (const std::string& name : chain.groups) outputs.push_back(pick(chain, name, {}));
  for (const Setting& entry : assignments(value)) {
    if (std::ranges::contains(outputs, fold(entry.name()),
                              [](const Output& output) { return fold(output.name); }))
      entry.fail_at_name("the result has a column " + in_quotes(entry.name()) + " already");
    outputs.push_back({column_name(entry.name(), entry.place()), parse_expression(entry, scope)});
    if (outputs.back().value.has_aggregate()) scope.results.emplace_back(entry.name(), outputs.back().value);
  }
  if (scope.results.empty() && chain.groups.empty())
    value.expected("at least one aggregate, such as count()");
  chain.order.clear();
  chain.reduce(outputs, "summarize").rest = chain.groups.empty() ? "" : " GROUP BY " + group_list(chain);
  chain.groups.clear();
}

void sort(Chain& chain, const Setting& /*step*/, const Setting& value) {
  chain.order.clear();
  for (const Setting& item : value.items()) {
    const bool descending = item.text().starts_with('-') && !chain.scope().find(item.text());
    Output key = pick(chain, trim(std::string_view(item.text()).substr(descending ? 1 : 0)), item.place());
    if (key.value.type.kind == Kind::json) item.fail("nested values have no order");
    if (!chain.scope().find(key.name)) {
      std::vector<Output> outputs = chain.visible();
      key.name = "_elek_sort_window";
      outputs.push_back(key);
      chain.project(std::move(outputs));
    }
    chain.order.push_back({key.name, descending});
  }
  if (chain.order.empty()) value.expected("a list of columns");
  for (const Output& other : chain.tie_breakers())
    if (!std::ranges::contains(chain.order, other.name, &Chain::SortKey::column))
      chain.order.push_back({other.name, false});
}

// After `group`, it takes that many of each group.
void take(Chain& chain, const Setting& /*step*/, const Setting& value) {
  if (value.count() < 1) value.expected("at least 1");
  if (!chain.is_grouped_by_window()) chain.cannot_split("take spans windows");
  const std::string order = chain.order_by();
  StagedQuery::Stage& stage = chain.pass();
  if (chain.groups.empty()) {
    stage.rest = order;
    stage.limit = value.count();
  } else {
    chain.attach({"_elek_place", {Kind::integer}},
                 fmt::format("row_number() OVER (PARTITION BY {}{})", group_list(chain), order));
    chain.pass().keep = fmt::format("\"_elek_place\" <= {}", value.count());
    chain.groups.clear();
  }
  chain.count_rows();
}

void distinct(Chain& chain, const Setting& step, const Setting& value) {
  const bool whole_rows = &step == &value || value.shape() == Setting::Shape::null ||
                          (value.shape() == Setting::Shape::scalar
                               ? value.text() == "true"
                               : value.shape() == Setting::Shape::list && value.items().empty());
  const std::vector<Output> outputs = whole_rows ? chain.visible() : pick_all(chain, value);
  require_groups_kept(chain, outputs, value);
  chain.reduce(outputs, "distinct").distinct = true;
}

std::string column_name(const std::string& name, const Place& place) {
  if (name.empty() || is_hidden(to_lower(name)))
    throw Error(ErrorKind::usage, in_quotes(name) + " cannot name a column", place, "choose another name");
  return name;
}

}  // namespace elek::verbs
