#include "spec/shaping.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "types/expr/parser.h"
#include "types/expr/typing.h"

namespace elek {
namespace {

std::vector<ComputedColumn> read_computed(const Setting* map, const TableContract& contract,
                                          std::span<const Column> scope) {
  std::vector<ComputedColumn> all;
  for (const Setting& entry : map != nullptr ? map->entries() : std::span<const Setting>()) {
    const std::size_t column = contract.column_named(entry.name(), entry.place());
    if (std::ranges::contains(all, column, &ComputedColumn::column))
      entry.fail_at_name("this column is named twice");
    all.push_back(
        {column, parse_expression(entry, {scope}), std::string(trim(entry.spelling())), entry.place()});
  }
  return all;
}

// Numbers stay as they are computed: whether each fits its column is for the row judge to say.
void fit_to(ComputedColumn& computed, const Column& column) {
  const Type from = computed.value.type;
  const Type to = column.type;
  if (!computed.value.untyped && (from.kind == to.kind || (from.is_numeric() && to.is_numeric()))) return;
  const bool is_safe = computed.value.untyped || to.kind == Kind::text ||
                       (from.kind == Kind::date && to.kind == Kind::timestamp) ||
                       (computed.value.op == Op::literal && to.is_temporal());
  try {
    if (!is_safe)
      typing::refuse(fmt::format("this gives {}, but {} is {}", from.name(), column.name, to.name()),
                     fmt::format("if that is meant, write cast(... as {})", to.name()));
    computed.value = typing::cast(std::move(computed.value), to);
  } catch (const Error& error) {
    throw Error(ErrorKind::usage, error.what(), computed.place, error.hint());
  }
}

void sort_by_need(std::vector<ComputedColumn>& derived) {
  for (auto next = derived.begin(); next != derived.end(); ++next) {
    const auto is_to_come = [&](std::size_t column) {
      return std::ranges::contains(next, derived.end(), column, &ComputedColumn::column);
    };
    const auto ready = std::find_if(next, derived.end(), [&](const ComputedColumn& each) {
      return std::ranges::none_of(each.value.columns(), is_to_come);
    });
    if (ready == derived.end())
      throw Error(ErrorKind::usage, "a derived column cannot depend on itself", next->place,
                  "to change a value that is sent, use the source's clean");
    std::rotate(next, ready, ready + 1);
  }
}

bool fill_in_sender(Expr& expr, const std::string& name) {
  bool has_it = expr.op == Op::column && expr.text == "_source";
  if (has_it) expr = Expr::string(name);
  for (Expr& arg : expr.args) has_it = fill_in_sender(arg, name) || has_it;
  return has_it;
}

}  // namespace

void Shaping::name_sender(const std::string& name) {
  if (!std::exchange(reads_sender, std::nullopt)) return;
  for (ComputedColumn& each : derived) each.reads_sender = fill_in_sender(each.value, name);
}

const ComputedColumn* Shaping::derivation_of(std::size_t column) const {
  const auto found = std::ranges::find(derived, column, &ComputedColumn::column);
  return found != derived.end() ? &*found : nullptr;
}

void Shaping::require_batches(bool have_dates, bool are_files) const {
  if (reads_date && !have_dates)
    throw Error(ErrorKind::usage, "_date is the {date} of a file, and these batches have none", *reads_date,
                "it needs a pipeline with {date} in the source's files");
  if (reads_sender)
    throw Error(ErrorKind::usage, "_source is the name of a sender, and these rows have none", *reads_sender,
                "it needs a pipeline that names the table's senders under sources");
  if (reads_file && !are_files)
    throw Error(ErrorKind::usage, "_file is the name of a file, and these rows have none", *reads_file,
                "take it out of the expression");
}

Shaping read_shaping(TableContract& contract, const Setting* clean, const Setting* derive) {
  std::vector<Column> scope = contract.columns();
  const std::size_t own = scope.size();
  scope.insert(scope.end(), {{"_date", {Kind::date}}, {"_file"}, {"_source"}});
  Shaping shaping{.derived = read_computed(derive, contract, scope)};
  sort_by_need(shaping.derived);
  for (ComputedColumn& each : shaping.derived) {
    fit_to(each, scope[each.column]);
    if (std::ranges::contains(each.value.columns(), own)) shaping.reads_date = each.place;
    if (std::ranges::contains(each.value.columns(), own + 1)) shaping.reads_file = each.place;
    if (std::ranges::contains(each.value.columns(), own + 2)) shaping.reads_sender = each.place;
  }

  scope.resize(own);
  for (Column& column : scope) column.type = {Kind::text};
  shaping.cleaned = read_computed(clean, contract, scope);
  for (const ComputedColumn& each : shaping.cleaned) {
    if (each.value.type.kind != Kind::text)
      throw Error(ErrorKind::usage, "clean turns text into text, and this gives " + each.value.type.name(),
                  each.place, "to compute with typed values, use the table's derive");
    const auto is_derived = [&](std::size_t column) { return shaping.derivation_of(column) != nullptr; };
    if (is_derived(each.column) || std::ranges::any_of(each.value.columns(), is_derived))
      throw Error(ErrorKind::usage, "clean comes before derive, so it has no derived columns", each.place,
                  "move the expression to derive");
  }
  for (const auto* list : {&shaping.cleaned, &shaping.derived})
    for (const ComputedColumn& each : *list)
      for (const std::size_t read : each.value.columns())
        if (read < own && contract.fields[read].column.is_secret())
          contract.fields[each.column].column.secrecy = Secrecy::sums;
  return shaping;
}

}  // namespace elek
