#include "batch/migration/row_migrator.h"

#include <ranges>

#include "base/text.h"
#include "types/packing.h"
#include "types/row_converter.h"

namespace elek {
namespace {

const Column* find_column(std::span<const Column> columns, std::string_view name) {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& column) { return equal_ignoring_case(column.name, name); });
  return found != columns.end() ? &*found : nullptr;
}

std::size_t slot_named(const RowLayout& layout, std::string_view name) {
  const auto is_it = [&](const RowLayout::Slot& slot) { return equal_ignoring_case(slot.column.name, name); };
  return static_cast<std::size_t>(std::ranges::find_if(layout.slots(), is_it) - layout.slots().begin());
}

RowLayout wanted_layout(const TableSettings& table, const MigrationPlan& plan, const TableShape& shape) {
  std::vector<Column> columns = table.subject.columns;
  std::vector<std::size_t> ignored = table.input.ignored;
  for (const auto& [name, column] : plan.stored) {
    if (find_column(columns, plan.name_for(name)) != nullptr) continue;
    ignored.push_back(columns.size());
    columns.push_back(
        {shape.find(name)->name, Type::named(column.type).value(), table.input.masking.secrecy()});
  }
  return {columns, table.input.contract.key, ignored};
}

}  // namespace

RowMigrator::RowMigrator(const TableSettings& table, const MigrationPlan& plan, const TableShape& shape,
                         ledger::BatchCache& batches)
    : from(plan.stored_layout(shape)), to(wanted_layout(table, plan, shape)), batches_(batches) {
  for (std::size_t slot = from.keyless() ? from.key().size() : 0; slot < from.slots().size(); ++slot)
    add_source(table, plan, slot);
  SpellingOptions options = table.input.spelling;
  options.strict = false;
  options.refuses_leading_zeros = false;  // the plan decides that
  if (plan.obstacles.empty()) options.null_values = {};
  judge_.emplace(converting_, options);
}

void RowMigrator::add_source(const TableSettings& table, const MigrationPlan& plan, std::size_t slot) {
  const Column& old = from.slots()[slot].column;
  const std::string name = to_lower(old.name);
  const std::string& now = plan.name_for(name);
  Source& source = sources_.emplace_back(slot, slot_named(to, now));
  const RowLayout::Slot* target = &to.slots()[source.to_slot];
  if (std::ranges::contains(std::views::values(plan.joined), now)) {
    source.newer_slot = slot_named(from, now);
    source.newer_since = plan.stored.at(now).generation;
  }
  const bool joins_the_key =
      source.to_slot < to.key().size() && (slot >= from.key().size() || old.type != target->column.type);
  if (old.type == target->column.type && !joins_the_key) return;

  source.field = converting_.fields.size();
  source.keeps_zeros = !plan.drops_zeros && old.type.kind == Kind::text && target->column.type.is_numeric();
  Field& field = converting_.fields.emplace_back(table.input.contract.fields[target->source]);
  field.required = false;
  // A value that stays what it was has been judged already.
  std::erase_if(field.rules, [&](const Rule& rule) {
    return old.type == field.column.type || widens(old.type, field.column.type) || rule.tolerance ||
           std::holds_alternative<Present>(rule.tests.front());
  });
  if (joins_the_key) converting_.key.push_back(*source.field);
}

bool RowMigrator::speaks_for(const Source& source, const StoredRow& row) const {
  if (!source.newer_slot) return true;
  // A replay may have given an older row a value in the newer column.
  const bool is_newer = !from.value(row.packed, *source.newer_slot).is_null() ||
                        (row.batch != 0 && batches_[row.batch].generation >= source.newer_since);
  return is_newer == (source.from_slot == source.newer_slot);
}

void RowMigrator::refuse_leading_zeros(const Source& source, std::span<const StoredRow> rows) {
  const Column& column = to.slots()[source.to_slot].column;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (chunk_.columns[*source.field].values[row].is_null()) continue;
    const Value stored = from.value(rows[row].packed, source.from_slot);
    if (const std::string_view text = trim(stored.text());
        text.size() > 1 && text[0] == '0' && is_digit(text[1]))
      verdict_.reject(row, {column.name, "type",
                            shown(stored, {.secrecy = column.secrecy}) +
                                " would lose its leading zero; keep the column text, or give --drop-zeros"});
  }
}

void RowMigrator::judge(std::span<const StoredRow> rows) {
  chunk_.reset(converting_.fields.size());
  chunk_.text = TextQuality::utf8;
  for (const StoredRow& row : rows) chunk_.origins.push_back({row.line, {}});
  for (const Source& source : sources_) {
    if (!source.field) continue;
    Cells& cells = chunk_.columns[*source.field];
    cells.values.clear();
    if (const Type type = from.slots()[source.from_slot].column.type; type.storage() != Storage::text)
      cells.typed = {type};
    for (const StoredRow& row : rows)
      cells.values.push_back(speaks_for(source, row) ? from.value(row.packed, source.from_slot) : Value{});
    if (converting_.fields[*source.field].takes_any_json() &&
        from.slots()[source.from_slot].column.type.kind == Kind::text)
      for (const Value value : cells.values)
        cells.forms.push_back(value.is_null() || value.text().starts_with('{') ||
                                      value.text().starts_with('[')
                                  ? CellForm::plain
                                  : CellForm::string);
  }
  judge_->judge(chunk_, verdict_);
  for (const Source& source : sources_)
    if (source.keeps_zeros) refuse_leading_zeros(source, rows);
  verdict_.close();
}

std::span<const RowMigrator::Converted> RowMigrator::convert(std::span<const StoredRow> rows) {
  judge(rows);
  bytes_.clear();
  converted_.assign(rows.size(), {});
  std::vector<Value> old;
  std::vector<Value> values;
  Buffer packed;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    auto& [row, reasons] = converted_[index];
    if (verdict_.rejected(index)) reasons = verdict_.reasons(index);
    if (!reasons.empty()) continue;
    from.unpack_row(rows[index].packed, old);
    values.assign(to.slots().size(), {});
    for (const Source& source : sources_)
      if (speaks_for(source, rows[index]))
        values[source.to_slot] =
            source.field ? chunk_.columns[*source.field].values[index] : old[source.from_slot];
    packed.clear();
    for (std::size_t slot = to.keyless() ? to.key().size() : 0; slot < values.size(); ++slot) {
      if (slot < to.key().size() && values[slot].is_null())
        reasons.push_back({to.slots()[slot].column.name, "required", "a value is required"});
      append_packed(packed, values[slot], to.slots()[slot].storage);
    }
    row = bytes_.keep(packed.view());
  }
  return converted_;
}

std::string RowMigrator::to_json(const StoredRow& row, bool masks_secrets) const {
  std::vector<Column> columns;
  std::vector<Value> values;
  for (const Source& source : sources_) {
    if (!speaks_for(source, row)) continue;
    const Column& column = to.slots()[source.to_slot].column;
    const bool is_masked = masks_secrets && column.is_secret();
    columns.push_back({column.name, is_masked ? Type{} : from.slots()[source.from_slot].column.type});
    values.push_back(is_masked ? Value::text(masked_text) : from.value(row.packed, source.from_slot));
  }
  std::string json;
  append_json(json, values, columns);
  return json;
}

}  // namespace elek
