#include "publish/models/chain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "types/expr/typing.h"

namespace elek {

bool is_hidden(std::string_view column) { return column.starts_with("_elek_"); }

std::string sort_term(const Dialect& dialect, const Expr& value, bool descending) {
  return dialect.sort_key(dialect.sql(value, "l."), value.type) +
         (descending ? " DESC NULLS LAST" : " NULLS LAST");
}

Chain::Chain(const Subject& source, const Catalog& catalog, const Dialect& dialect, const Part& part)
    : catalog(catalog), dialect(dialect), part(part), columns_(source.columns), windows_(columns_.size()) {
  plan.query.source = dialect.relation(source);
  plan.steps.push_back({.trace = {"from", source.name}});
  plan.by_window = {true};
  if (source.window) {
    windows_[source.window->column] = source.window;
    plan.every = source.window->every;
    if (!part.read.all())
      pass().keep = dialect.sql(typing::in_windows(source.columns, *source.window, part.read));
  } else {
    cannot_split(source.name + " has no window");
  }
  count_rows();
}

Scope Chain::scope() const {
  const auto first = std::ranges::find_if(windows_, [](const auto& window) { return window.has_value(); });
  return {columns_, first != windows_.end() ? *first : std::nullopt};
}

std::vector<Chain::Output> Chain::visible() const {
  std::vector<Output> outputs;
  for (std::size_t index = 0; index < columns_.size(); ++index)
    if (!is_hidden(columns_[index].name))
      outputs.push_back({columns_[index].name, Expr::column(columns_, index)});
  return outputs;
}

std::vector<Chain::Output> Chain::tie_breakers() const {
  std::vector<Output> outputs = visible();
  std::ranges::stable_partition(outputs,
                                [](const Output& output) { return output.value.type.kind != Kind::json; });
  return outputs;
}

std::optional<Window> Chain::window_in(const Expr& value) const {
  for (const std::optional<Window>& window : windows_) {
    if (!window) continue;
    if (value == Expr::column(columns_, window->column)) return window;
    if (value == typing::window_start(columns_, *window))
      return Window{.kind = value.type.kind,
                    .every = window->every,
                    .zone = window->every == Period::hour ? window->zone : Zone{}};
  }
  return std::nullopt;
}

bool Chain::is_grouped_by_window() const {
  return std::ranges::any_of(
      groups, [&](const std::string& name) { return window_in(scope().resolve(name, {})).has_value(); });
}

std::string Chain::order_by() const {
  std::vector<std::string> terms;
  terms.reserve(order.size());
  for (const SortKey& key : order)
    terms.push_back(sort_term(dialect, scope().resolve(key.column, {}), key.descending));
  for (const Output& other : tie_breakers())
    if (!std::ranges::contains(order, other.name, &SortKey::column))
      terms.push_back(sort_term(dialect, other.value, false));
  return fmt::format(" ORDER BY {}", fmt::join(terms, ", "));
}

namespace {

Secrecy secrecy_of(const Expr& value, std::span<const Column> columns) {
  Secrecy secrecy = Secrecy::none;
  for (const std::size_t read : value.columns()) secrecy = std::max(secrecy, columns[read].secrecy);
  const bool counts = value.op == Op::count || value.op == Op::count_distinct;
  return counts || (value.op == Op::sum && secrecy == Secrecy::values) ? Secrecy::none : secrecy;
}

}  // namespace

StagedQuery::Stage& Chain::emit(const std::vector<Output>& outputs) {
  StagedQuery::Stage stage{.counted = std::exchange(counts_next_, false)};
  std::vector<Column> columns;
  std::vector<std::optional<Window>> windows;
  for (const auto& [name, value] : outputs) {
    stage.outputs.push_back({name, dialect.sql(value)});
    windows.push_back(window_in(value));
    if (windows.back()) windows.back()->column = columns.size();
    columns.push_back({name, value.type, secrecy_of(value, columns_), value.untyped});
  }
  columns_ = std::move(columns);
  windows_ = std::move(windows);
  return plan.query.stages.emplace_back(std::move(stage));
}

StagedQuery::Stage& Chain::pass() { return project(visible()); }

StagedQuery::Stage& Chain::project(std::vector<Output> outputs) {
  const Scope before = scope();
  for (SortKey& key : order) {
    const Expr value = before.resolve(key.column, {});
    if (!std::ranges::contains(outputs, value, &Output::value))
      outputs.push_back(
          {is_hidden(key.column) ? key.column : fmt::format("_elek_sort_{}", ++hidden_), value});
    key.column = std::ranges::find(outputs, value, &Output::value)->name;
  }
  if (before.window && std::ranges::none_of(outputs, [&](const Output& output) {
        return !is_hidden(output.name) && window_in(output.value);
      }))
    outputs.push_back({"_elek_window", typing::window_start(columns_, *before.window)});
  return emit(outputs);
}

StagedQuery::Stage& Chain::reduce(const std::vector<Output>& outputs, std::string_view verb) {
  std::erase_if(order, [&](const SortKey& key) {
    return !std::ranges::contains(outputs, scope().resolve(key.column, {}), &Output::value);
  });
  StagedQuery::Stage& stage = emit(outputs);
  if (!scope().window) cannot_split(fmt::format("{} spans windows", verb));
  count_rows();
  return stage;
}

void Chain::derive(Output output) {
  std::vector<Output> outputs = visible();
  if (const auto known = scope().find(output.name)) {
    std::ranges::find(outputs, columns_[*known].name, &Output::name)->value = std::move(output.value);
  } else {
    outputs.push_back(std::move(output));
  }
  project(std::move(outputs));
}

Expr Chain::attach(Column column, std::string sql) {
  plan.query.stages.back().outputs.push_back({column.name, std::move(sql)});
  columns_.push_back(std::move(column));
  windows_.emplace_back();
  return Expr::column(columns_, columns_.size() - 1);
}

void Chain::count_rows() {
  step().rows = counter(Plan::Counter::read);
  counts_next_ = true;
}

void Chain::settle_count() {
  if (counts_next_) pass();
}

void Chain::cannot_split(std::string why) {
  if (plan.whole_because.empty()) plan.whole_because = std::move(why);
}

Plan Chain::finish(const std::string& name) && {
  if (!order.empty()) plan.order_by = order_by();
  if (std::ranges::any_of(order, is_hidden, &SortKey::column))
    cannot_split("it is sorted by a column that it does not keep");
  order.clear();
  plan.listing_order = plan.order_by.empty() ? order_by() : "";
  pass().rest = plan.order_by;
  plan.subject = {name, name, columns_, scope().window};
  plan.query.prune();
  return std::move(plan);
}

}  // namespace elek
