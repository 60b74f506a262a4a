#include "store/sqlite/rebuild.h"

#include <fmt/format.h>

#include "store/table_sql.h"

namespace elek::sqlite {

std::vector<std::string> parts_to_make_again(Transaction& transaction, std::string_view table,
                                             const RowLayout& layout) {
  const std::vector<std::string> dropped = columns_beyond(transaction.describe(table), layout);
  std::vector<std::string> dependents;
  std::vector<std::string> to_make_again;
  transaction.query(
      "SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE sql IS NOT NULL AND substr(name, 1, 6) <> "
      "'_elek_'",
      {}, [&](SqlRow row) {
        const std::string_view sql = row[3].bytes();
        const auto has = [&](std::string_view name) { return mentions(sql, name); };
        const bool is_its_own = equal_ignoring_case(row[2].bytes(), table);
        if (row[0].bytes() == "table") {
          if (is_its_own && std::ranges::any_of(std::array{"check", "references", "unique", "default"},
                                                [&](const char* word) {
                                                  return has(word) && !sql.contains(quote_name(word));
                                                }))
            dependents.emplace_back("its own constraints or defaults");
          if (!is_its_own && has("references") && has(table))
            dependents.push_back("the foreign key of " + row[1].text());
        } else if (has(table) && std::ranges::any_of(dropped, has)) {
          dependents.push_back(fmt::format("the {} {}", row[0].bytes(), row[1].bytes()));
        } else if (is_its_own) {
          to_make_again.emplace_back(sql);
        }
      });
  if (!dependents.empty()) refuse_for_dependents(table, dependents);
  return to_make_again;
}

void rebuild_table(Transaction& transaction, std::string_view table, const RowLayout& layout) {
  const std::vector<std::string> to_make_again = parts_to_make_again(transaction, table, layout);
  transaction.execute("DROP TABLE " + transaction.dialect().table(table));
  transaction.create_table(table, layout);
  for (const std::string& sql : to_make_again) transaction.execute(sql);
}

}  // namespace elek::sqlite
