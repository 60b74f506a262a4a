#include "store/postgres/alter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "store/postgres/catalog.h"
#include "store/table_sql.h"

namespace elek::postgres {

void require_no_views(Transaction& transaction, std::string_view table,
                      std::span<const std::string> columns) {
  std::vector<std::string> views;
  transaction.query(
      "SELECT DISTINCT 'the view ' || ev_class::regclass::text, attname FROM pg_depend JOIN pg_rewrite r ON "
      "r.oid = objid "
      "JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid WHERE refobjid = to_regclass(?) "
      "AND classid = 'pg_rewrite'::regclass",
      {transaction.dialect().table(table)}, [&](SqlRow row) {
        if (std::ranges::contains(columns, row[1].bytes()) && !std::ranges::contains(views, row[0].bytes()))
          views.push_back(row[0].text());
      });
  if (!views.empty()) refuse_for_dependents(table, views);
}

void widen_column(Transaction& transaction, std::string_view table, const Column& column) {
  require_no_views(transaction, table, {&column.name, 1});
  transaction.execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}",
                                  transaction.dialect().table(table), quote_name(column.name),
                                  transaction.dialect().column_type(column.type)));
}

void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout) {
  const std::string name = transaction.dialect().table(table);
  const TableShape shape = transaction.describe(table);
  std::vector<std::string> changed = columns_beyond(shape, layout);
  std::vector<std::string> steps;
  transaction.query("SELECT conname FROM pg_constraint WHERE conrelid = to_regclass(?) AND contype = 'p'",
                    {name},
                    [&](SqlRow row) { steps.push_back("DROP CONSTRAINT " + quote_name(row[0].bytes())); });
  for (const std::string& column : changed) steps.push_back("DROP COLUMN " + quote_name(column));
  for (const RowLayout::Slot& slot : layout.slots()) {
    const TableShape::Column* old = shape.find(slot.column.name);
    const bool in_key = &slot < layout.key().data() + layout.key().size();
    const std::string column = quote_name(slot.column.name);
    const std::string type = transaction.dialect().column_type(slot.column.type) +
                             (in_key && slot.column.type.kind == Kind::text ? " COLLATE \"C\"" : "");
    require_column_name(slot.column.name);
    if (old == nullptr) {
      steps.push_back(fmt::format("ADD COLUMN {} {}", column, type));
      continue;
    }
    if (old->type != slot.column.type || (in_key && !old->sorts_as_bytes)) {
      steps.push_back(fmt::format("ALTER COLUMN {} TYPE {} USING NULL", column, type));
      changed.push_back(old->name);
    }
    if (!in_key && !shape.keys.empty() && std::ranges::contains(shape.keys[0], old->name))
      steps.push_back(fmt::format("ALTER COLUMN {} DROP NOT NULL", column));
  }
  steps.push_back(fmt::format("ADD PRIMARY KEY ({})", names_of(layout.key())));
  require_no_views(transaction, table, changed);
  transaction.execute("TRUNCATE " + name);
  for (const std::string& step : steps) transaction.execute(fmt::format("ALTER TABLE {} {}", name, step));
}

}  // namespace elek::postgres
