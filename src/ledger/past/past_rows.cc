#include "ledger/past/past_rows.h"

#include "ledger/format.h"
#include "ledger/past/journal.h"
#include "ledger/past/sightings.h"

namespace elek::ledger {

void read_past_rows(
    LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
    const std::function<void(std::string_view key, std::string_view row, std::int64_t step)>& visit) {
  if (!is_current(transaction)) return;
  const std::string nulls(layout.slots().size() - layout.key().size(), '\0');
  Buffer bare;
  const auto visit_key = [&](std::string_view key, std::int64_t step) {
    bare.clear();
    bare.append(key);
    bare.append(nulls);
    visit(key, bare.view(), step);
  };
  SightingLog(transaction, table_id, layout, 0)
      .read_all([&](const Sighting& seen, std::string_view key, std::string_view row) {
        return seen.is_deletion ? visit_key(key, 0) : visit(key, row, 0);
      });
  const auto layouts = read_layouts(transaction, table_id, layout);
  std::map<std::int64_t, std::int64_t> layout_ids;
  for (const JournalStep& step : read_steps(transaction, table_id)) layout_ids[step.id] = step.layout_id;
  Arena bytes;
  std::size_t count = 0;
  read_entries(
      transaction, table_id, [](std::int64_t) { return true; },
      [&](std::int64_t step, const JournalEntry& entry, std::string_view) {
        const auto visit_content = [&](const JournalEntry::Content& content) {
          if (content && !content->empty())
            visit(entry.key, layouts.at(layout_ids.at(step)).converter.convert(entry.key, *content, bytes),
                  step);
        };
        visit_key(entry.key, step);
        visit_content(entry.before_content);
        for (const JournalEntry::Line& line : entry.lines) visit_content(line.content);
        if (++count % 64 == 0) bytes.clear();
      });
}

}  // namespace elek::ledger
