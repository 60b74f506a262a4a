#include "commands/drill/snapshot.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "publish/models/chain.h"
#include "publish/temporary_models.h"
#include "types/packing.h"

namespace elek::drill {
namespace {

constexpr std::size_t moves_max = 10;

std::uint64_t hash_cells(std::span<const Value> row, std::span<const Column> columns, Buffer& spare) {
  spare.clear();
  for (const auto [value, column] : std::views::zip(row, columns))
    append_packed(spare, value, column.type.storage());
  return hash_of(spare.view());
}

void each_row(Transaction& transaction, const std::string& table, std::span<const Column> columns,
              const Transaction::OnTypedRow& visit) {
  transaction.select(fmt::format("SELECT {} FROM {}", quote_names(columns), table), types_of(columns), visit);
}

// Of all tables' content, in any order.
std::uint64_t digest_of_tables(Transaction& transaction, const Pipeline& pipeline, bool with_ignored) {
  std::uint64_t digest = 0;
  Buffer spare;
  for (const TableSettings& table : pipeline.tables) {
    std::vector<Column> columns;
    for (const auto [index, column] : std::views::enumerate(table.subject.columns))
      if (with_ignored || !std::ranges::contains(table.input.ignored, static_cast<std::size_t>(index)))
        columns.push_back(column);
    digest *= 31;
    each_row(transaction, transaction.dialect().table(table.subject.target), columns,
             [&](std::span<const Value> row) { digest += hash_cells(row, columns, spare); });
  }
  return digest;
}

// Numbers that name rows, and measure nothing.
std::set<std::string> numeric_names(const Pipeline& pipeline) {
  std::set<std::string> names;
  for (const TableSettings& table : pipeline.tables)
    for (const std::size_t column : table.input.contract.key)
      names.insert(to_lower(table.subject.columns[column].name));
  for (const ModelDefinition& model : pipeline.models)
    if (const Setting* steps = model.setting.find("steps"))
      for (const Setting& step : steps->items())
        if (const Setting* group = step.shape() == Setting::Shape::map ? step.find("group") : nullptr)
          for (const std::string& name : group->texts()) names.insert(to_lower(name));
  return names;
}

bool is_served(const Pipeline& pipeline, const std::string& model) {
  return std::ranges::any_of(pipeline.consumers,
                             [&](const Consumer& c) { return std::ranges::contains(c.reads, model); }) ||
         std::ranges::none_of(pipeline.models, [&](const ModelDefinition& m) {
           return std::ranges::contains(m.inputs, model);
         });
}

double number_in(Value value, const Column& column) {
  return value.is_null() ? std::numeric_limits<double>::quiet_NaN() : to_double(value, column.type);
}

bool same_number(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? std::isnan(a) == std::isnan(b)
                                        : std::abs(a - b) <= 1e-13 * std::max(std::abs(a), std::abs(b));
}

void note_move(ModelDamage& damage, ModelDamage::Move move) {
  damage.moves.push_back(std::move(move));
  std::ranges::sort(damage.moves, {}, [](const ModelDamage::Move& each) {
    return std::pair(-std::abs(each.damaged - each.clean), std::string_view(each.cell));
  });
  damage.moves.resize(std::min(damage.moves.size(), moves_max));
}

}  // namespace

// Returns whether the naming columns tell all rows apart.
bool Snapshot::read_clean(Transaction& transaction, const std::string& name, Model& model) {
  model.rows.clear();
  model.count = 0;
  Buffer spare;
  each_row(
      transaction, transaction.dialect().temporary(name), model.columns, [&](std::span<const Value> row) {
        ++model.count;
        std::vector<double>& numbers = model.rows[hash_cells(row.first(model.naming), model.columns, spare)];
        if (model.by_whole_rows()) numbers.push_back(0);
        for (std::size_t column = model.naming; column < row.size(); ++column)
          numbers.push_back(number_in(row[column], model.columns[column]));
      });
  return std::ssize(model.rows) == model.count;
}

Snapshot::Snapshot(Transaction& transaction, const Pipeline& pipeline)
    : tables_(digest_of_tables(transaction, pipeline, false)),
      inputs_(digest_of_tables(transaction, pipeline, true)) {
  const std::set<std::string> naming = numeric_names(pipeline);
  TemporaryModels temporaries(transaction, pipeline);
  for (const ModelDefinition& definition : pipeline.models) {
    ModelReport unread;
    temporaries.compute(definition, unread);
    Model& model = models_.emplace_back(temporaries.subject(definition.name).columns);
    std::erase_if(model.columns, [](const Column& column) { return is_hidden(column.name); });
    const auto numbers = std::ranges::stable_partition(model.columns, [&](const Column& column) {
      return !column.type.is_numeric() || naming.contains(to_lower(column.name));
    });
    model.naming = model.columns.size() - numbers.size();
    if (read_clean(transaction, definition.name, model) || model.by_whole_rows()) continue;
    model.naming = model.columns.size();
    read_clean(transaction, definition.name, model);
  }
}

// What is left of `clean` at the end is missing.
void Snapshot::read_damaged(Transaction& transaction, Model clean, ModelDamage& damage) {
  const auto width = static_cast<std::int64_t>(std::max<std::size_t>(clean.columns.size() - clean.naming, 1));
  Buffer spare;
  each_row(transaction, transaction.dialect().temporary(damage.name), clean.columns,
           [&](std::span<const Value> row) {
             ++damage.rows;
             const auto found = clean.rows.find(hash_cells(row.first(clean.naming), clean.columns, spare));
             if (found == clean.rows.end() || found->second.empty()) return void(damage.extra += width);
             for (std::size_t column = clean.naming; column < row.size(); ++column) {
               const double before = found->second[column - clean.naming];
               const double after = number_in(row[column], clean.columns[column]);
               if (same_number(before, after)) continue;
               ++damage.wrong;
               if (std::isnan(before - after) || clean.columns[column].secrecy == Secrecy::sums) continue;
               std::string cell = clean.columns[column].name;
               for (std::size_t name = 0; name < clean.naming; ++name)
                 cell += (name == 0 ? " of " : ", ") + Listing::Cell::of(row[name], clean.columns[name]).text;
               note_move(damage, {std::move(cell), before, after});
             }
             found->second.resize(clean.by_whole_rows() ? found->second.size() - 1 : 0);
           });
  for (const std::vector<double>& numbers : std::views::values(clean.rows))
    damage.missing += std::ssize(numbers);
}

Snapshot::Difference Snapshot::compare(Transaction& transaction, const Pipeline& pipeline) const {
  Difference difference{digest_of_tables(transaction, pipeline, false) != tables_};
  // A model may differ from run to run by itself: by the clock, or by the order of rows that it does not
  // sort.
  const bool has_same_inputs = !difference.any && digest_of_tables(transaction, pipeline, true) == inputs_;
  TemporaryModels temporaries(transaction, pipeline);
  bool computable = true;
  for (const auto [definition, clean] : std::views::zip(pipeline.models, models_)) {
    const auto width =
        static_cast<std::int64_t>(std::max<std::size_t>(clean.columns.size() - clean.naming, 1));
    ModelDamage damage{definition.name, is_served(pipeline, definition.name), clean.count, 0,
                       clean.count * width};
    if (has_same_inputs) {
      damage.rows = clean.count;
      difference.models.push_back(std::move(damage));
      continue;
    }
    try {
      if (ModelReport unread; computable) temporaries.compute(definition, unread);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      computable = false;  // nor can the transaction go on
    }
    if (computable) read_damaged(transaction, clean, damage);
    if (!computable) damage.missing = damage.cells;
    difference.any = difference.any || damage.spoilt() != 0;
    difference.models.push_back(std::move(damage));
  }
  return difference;
}

}  // namespace elek::drill
