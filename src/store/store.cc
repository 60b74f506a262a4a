// What all stores share.
#include "store/store.h"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "store/cells.h"

namespace elek {
namespace {

std::vector<SqlValue> values_in(const LedgerRow& row) {
  std::vector<SqlValue> values(row.size());
  std::ranges::transform(row, values.begin(), &LedgerCell::value);
  return values;
}

std::string insertion_of(std::string_view table, const LedgerRow& row) {
  return fmt::format("INSERT INTO {} ({}) VALUES ({})", table,
                     fmt::join(std::views::transform(row, &LedgerCell::column), ", "),
                     placeholders(row.size()));
}

}  // namespace

Error store_error(Fault fault, const std::string& message, Place place) {
  constexpr std::array hints{
      "run again", "say the same in the contract or in rules, so that elek quarantines such rows",
      "raise --memory", "see that there is room on the disk and run again, or raise --memory"};
  const bool is_usage = fault == Fault::constraint || fault == Fault::memory;
  return {is_usage ? ErrorKind::usage : ErrorKind::unavailable, message, std::move(place),
          hints[std::to_underlying(fault)], fault};
}

std::string past_time_limit(Micros time_limit) {
  return fmt::format("it ran past its time limit of {}s", static_cast<double>(time_limit) / second);
}

void require_all_written(std::int64_t written, std::size_t given) {
  if (std::cmp_not_equal(written, given))
    throw Error(ErrorKind::usage,
                fmt::format("a table kept only {} of {} rows that it was given", written, given), {},
                "does a trigger drop or divert rows?");
}

void refuse_for_dependents(std::string_view table, std::span<const std::string> dependents) {
  throw Error(
      ErrorKind::usage,
      printable(fmt::format("the table {} cannot be changed under {}", table, fmt::join(dependents, ", "))),
      {}, "drop what is named, run this again, and then make it anew");
}

void TablePort::rename_column(std::string_view table, std::string_view from, std::string_view to) {
  execute(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", dialect().table(table), quote_name(from),
                      quote_name(to)));
}

std::int64_t Statements::integer(std::string_view sql, std::initializer_list<SqlValue> parameters) {
  std::int64_t result = 0;
  query(sql, parameters, [&](SqlRow row) { result = row[0].integer(); });
  return result;
}

std::string Statements::text(std::string_view sql, std::initializer_list<SqlValue> parameters) {
  std::string result;
  query(sql, parameters, [&](SqlRow row) { result = row[0].text(); });
  return result;
}

std::set<std::int64_t> Statements::integers(std::string_view sql,
                                            std::initializer_list<SqlValue> parameters) {
  std::set<std::int64_t> result;
  query(sql, parameters, [&](SqlRow row) { result.insert(row[0].integer()); });
  return result;
}

void Statements::select(std::string_view sql, std::span<const Type> types, const OnTypedRow& on_row) {
  std::vector<Value> values(types.size());
  run(sql, {}, [&](SqlRow row) {
    for (std::size_t column = 0; column < types.size(); ++column)
      values[column] = stored_value(row[column], types[column]);
    on_row(values);
  });
}

void LedgerPort::define(std::string_view sql) {
  for (const std::string& statement :
       dialect().ledger_statements(replace_all(std::string(sql), "{blob}", dialect().traits.blob_type)))
    execute(statement);
}

// NOLINTBEGIN(performance-unnecessary-value-param): a port that defers the row keeps it
void LedgerPort::insert_row(std::string_view table, LedgerRow row) {
  run(insertion_of(table, row), values_in(row), {});
}

std::int64_t LedgerPort::insert_numbered(std::string_view table, LedgerRow row) {
  std::int64_t id = 0;
  run(insertion_of(table, row) + " RETURNING id", values_in(row),
      [&](SqlRow found) { id = found[0].integer(); });
  return id;
}
// NOLINTEND(performance-unnecessary-value-param)

void LedgerPort::update_numbered(std::string_view table, std::int64_t id, LedgerRow changes) {
  const std::string sql =
      fmt::format("UPDATE {} SET {} = ? WHERE id = ?", table,
                  fmt::join(std::views::transform(changes, &LedgerCell::column), " = ?, "));
  changes.push_back({"id", id});
  run(sql, values_in(changes), {});
}

std::string QueryPort::column_definitions(std::span<const Column> columns) const {
  std::string list;
  for (const Column& column : columns)
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", quote_name(column.name),
                        dialect().column_type(column.type));
  return list;
}

void QueryPort::reset_model(std::string_view table, std::span<const Column> columns) {
  execute("DROP TABLE IF EXISTS " + dialect().table(table));
  execute(fmt::format("CREATE TABLE {} ({})", dialect().table(table), column_definitions(columns)));
}

}  // namespace elek
