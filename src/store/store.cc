// What all stores share.
#include "store/store.h"

#include <fmt/format.h>
#include "base/text.h"
#include "store/cells.h"

namespace elek {

std::string past_time_limit(Micros time_limit) {
  return fmt::format("it ran past its time limit of {}s", static_cast<double>(time_limit) / second);
}

std::int64_t Transaction::integer(std::string_view sql, std::initializer_list<SqlValue> parameters) {
  std::int64_t result = 0;
  query(sql, parameters, [&](SqlRow row) { result = row[0].integer(); });
  return result;
}

void Transaction::select(std::string_view sql, std::span<const Type> types, const OnTypedRow& on_row) {
  std::vector<Value> values(types.size());
  run(sql, {}, [&](SqlRow row) {
    for (std::size_t column = 0; column < types.size(); ++column)
      values[column] = stored_value(row[column], types[column]);
    on_row(values);
  });
}

std::string Transaction::column_definitions(std::span<const Column> columns) const {
  std::string list;
  for (const Column& column : columns)
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", quote_name(column.name),
                        dialect().column_type(column.type));
  return list;
}

void Transaction::reset_model(std::string_view table, std::span<const Column> columns) {
  execute("DROP TABLE IF EXISTS " + dialect().table(table));
  execute(fmt::format("CREATE TABLE {} ({})", dialect().table(table), column_definitions(columns)));
}

}  // namespace elek
