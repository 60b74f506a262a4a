#include "store/table_sql.h"

#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "store/cells.h"
#include "types/expr/tokens.h"
#include "types/packing.h"
#include "types/spelling/canonical_json.h"

namespace elek {

std::string names_of(Slots slots, std::string_view qualifier) {
  std::string names;
  for (const RowLayout::Slot& slot : slots)
    names += fmt::format("{}{}{}", names.empty() ? "" : ", ", qualifier, quote_name(slot.column.name));
  return names;
}

std::string table_definition(const RowLayout& layout, const Dialect& dialect, std::string_view key_text) {
  std::multimap<std::size_t, std::string> columns;
  for (const RowLayout::Slot& slot : layout.slots()) {
    const bool in_key = columns.size() < layout.key().size();
    columns.emplace(slot.source, fmt::format("{} {}{}{}", quote_name(slot.column.name),
                                             dialect.column_type(slot.column.type),
                                             in_key && slot.column.type.kind == Kind::text ? key_text : "",
                                             in_key ? " NOT NULL" : ""));
  }
  return fmt::format("{0}, _elek_batch {1}, _elek_line {1}", fmt::join(std::views::values(columns), ", "),
                     dialect.column_type({Kind::integer}));
}

std::string same_key(Slots key) {
  std::string condition;
  for (const RowLayout::Slot& slot : key)
    condition +=
        fmt::format("{0}t.{1} = s.{1}", condition.empty() ? "" : " AND ", quote_name(slot.column.name));
  return condition;
}

std::string update_from(const std::string& table, const RowLayout& layout, std::string_view relation) {
  std::string changes;
  for (const RowLayout::Slot& slot : layout.slots().subspan(layout.key().size()))
    changes += fmt::format("{0} = s.{0}, ", quote_name(slot.column.name));
  return fmt::format(
      "UPDATE {} AS t SET {}_elek_batch = s._elek_batch, _elek_line = s._elek_line FROM {} WHERE {}", table,
      changes, relation, same_key(layout.key()));
}

std::string delete_using(const std::string& table, const RowLayout& layout, std::string_view relation) {
  return fmt::format("DELETE FROM {} AS t USING {} WHERE {}", table, relation, same_key(layout.key()));
}

void pack_cell(Buffer& packed, const SqlValue& cell, const RowLayout::Slot& slot) {
  if (slot.column.type.kind == Kind::json && !cell.is_null()) {
    append_packed(packed, Value::text(canonical_json(cell.bytes())), slot.storage);
  } else {
    append_packed(packed, stored_value(cell, slot.column.type), slot.storage);
  }
}

void pack_row(Buffer& packed, SqlRow row, Slots slots) {
  packed.clear();
  for (const auto& [cell, slot] : std::views::zip(row, slots)) pack_cell(packed, cell, slot);
}

void scan_rows(Statements& transaction, const std::string& rows, const RowLayout& layout,
               const std::function<void(const StoredRow&, std::string_view)>& visit) {
  Buffer packed;
  transaction.query(fmt::format("SELECT {}, _elek_batch, _elek_line FROM {}", names_of(layout.slots()), rows),
                    {}, [&](SqlRow row) {
                      pack_row(packed, row, layout.slots());
                      visit({packed.view(), row.last(2)[0].integer(), row.back().integer()},
                            layout.prefix(packed.view(), layout.key().size()));
                    });
}

void scan_keys(Statements& transaction, const std::string& rows, const RowLayout& layout,
               const std::function<void(std::string_view)>& visit) {
  Buffer packed;
  transaction.query(fmt::format("SELECT {} FROM {}", names_of(layout.key()), rows), {}, [&](SqlRow row) {
    pack_row(packed, row, layout.key());
    visit(packed.view());
  });
}

std::string key_condition(const Dialect& dialect, const RowLayout& layout, std::string_view key) {
  Buffer padded;
  padded.append(key);
  std::vector<std::string> parts;
  for (const RowLayout::Slot& slot : layout.key()) {
    const Value value = layout.value(padded.view(), parts.size());
    // A bare text takes the type of its column, which may be a UUID.
    parts.push_back(fmt::format("{} = {}", quote_name(slot.column.name),
                                slot.column.type.kind == Kind::text
                                    ? quote_text(value.text())
                                    : dialect.literal(value, slot.column.type)));
  }
  return fmt::to_string(fmt::join(parts, " AND "));
}

bool mentions(std::string_view sql, std::string_view name) {
  return std::ranges::any_of(tokenize(sql),
                             [&](const Token& token) { return equal_ignoring_case(token.text, name); });
}

std::vector<std::string> columns_beyond(const TableShape& shape, const RowLayout& layout) {
  std::vector<std::string> names;
  for (const TableShape::Column& column : shape.columns) {
    const auto is_it = [&](const RowLayout::Slot& slot) {
      return equal_ignoring_case(slot.column.name, column.name);
    };
    if (std::ranges::none_of(layout.slots(), is_it) && column.name != "_elek_batch" &&
        column.name != "_elek_line")
      names.push_back(column.name);
  }
  return names;
}

std::string next_stored_key(Transaction& transaction, const std::string& table, const RowLayout& layout,
                            std::string_view key) {
  std::vector<std::string> values;
  for (std::size_t slot = 0; slot < layout.key().size(); ++slot)
    values.push_back(transaction.dialect().literal(layout.value(key, slot), layout.key()[slot].column.type));
  Buffer next;
  // The first column alone lets a store without an index skip most of the table.
  transaction.run(fmt::format("SELECT {0} FROM {1} WHERE {2} >= {3} AND ({0}) >= ({4}) ORDER BY {0} LIMIT 1",
                              names_of(layout.key()), table, names_of(layout.key().first(1)), values[0],
                              fmt::join(values, ", ")),
                  {}, [&](SqlRow row) { pack_row(next, row, layout.key()); });
  return std::string(next.size() != 0 ? next.view() : after_all_keys);
}

}  // namespace elek
