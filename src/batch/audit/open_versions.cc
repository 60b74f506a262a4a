#include "batch/audit/open_versions.h"

#include "merge/sort/key_groups.h"
#include "store/table_sql.h"

namespace elek {

void compare_open_versions(ledger::KeyLog& log, const std::string& history, const Mismatch& visit) {
  struct Side {
    RowPlace place;
    bool is_version;
  };
  KeyGroups<Side> groups(log.resources.sixteenths(6));
  const auto add = [&](const StoredRow& row, bool is_version) {
    const std::string_view key = log.table.layout.prefix(row.packed, log.table.layout.key().size());
    groups.add({{row.batch, row.line}, is_version}, key, row.packed.substr(key.size()));
  };
  const Dialect& dialect = log.transaction.dialect();
  scan_rows(log.transaction, dialect.table(log.table.target), log.table.layout,
            [&](const StoredRow& row, std::string_view) { add(row, false); });
  scan_rows(log.transaction, dialect.table(history) + " WHERE valid_to IS NULL", log.table.layout,
            [&](const StoredRow& row, std::string_view) { add(row, true); });
  groups.read(log.resources.sixteenths(1), [&](auto block) {
    for (const auto& [key, items] : block) {
      std::array<std::optional<StoredRow>, 2> sides;
      for (const auto& [side, row] : items)
        sides[side.is_version ? 0 : 1] = {row, side.place.batch, side.place.line};
      const auto& [open, row] = sides;
      if (items.size() != 2 || !open || !row || !log.fold.has_same_values(key, *open, *row))
        visit(key, open, row);
    }
  });
}

void log_found_change(ledger::KeyLog& log, const Write& overrule, const std::optional<Window>& window,
                      std::string_view key, const std::optional<StoredRow>& open,
                      const std::optional<StoredRow>& row) {
  const Event found{Event::Kind::overrule, &overrule, row.value_or(StoredRow{}),
                    window ? window->zone.wall(overrule.logged_at) : overrule.logged_at};
  log.append(key, open, row, {&found, 1}, false);
}

}  // namespace elek
