#include "ledger/past/past_rows.h"

#include <fmt/format.h>

#include <ranges>

#include "ledger/subjects.h"
#include "merge/sort/key_groups.h"
#include "store/table_sql.h"

namespace elek::ledger {
namespace {

class StatesReader {
 public:
  StatesReader(KeyLog& log, const StatesRequest& request) : log_(log), request_(request) {
    for (const auto [state, fill] : std::views::zip(request.states, fills_))
      fill = log.transaction.integer(
          "SELECT min(id) FROM _elek_writes WHERE table_id = ? AND into_empty_table = 1 AND id >= ?",
          {log.table.entry.id, state});
  }

  void read(TableReader& rows, const std::function<void(std::string_view, std::string_view)>& visit) {
    gather();
    std::vector<std::string_view> keys;
    std::vector<std::string_view> stored;
    std::uint64_t done = 0;
    items_.read(std::min(rows.block_bytes(), log_.resources.sixteenths(1) / 4), [&](auto groups) {
      bytes_.clear();
      keys.resize(groups.size());
      std::ranges::transform(groups, keys.begin(), &Items::Group::key);
      stored.assign(keys.size(), {});
      rows.lookup(keys,
                  [&](std::size_t index, const StoredRow& row) { stored[index] = bytes_.keep(row.packed); });
      for (const auto [group, row] : std::views::zip(groups, stored)) {
        read_entries(group);
        visit(row_in_state(0, row), row_in_state(1, row));
        done += group.items.size();
      }
      request_.on_progress(count_ + done, 2 * count_);
    });
  }

 private:
  using Items = KeyGroups<bool>;  // true for an entry, and false for a stored key

  // A fill has no entries, so all stored keys may be its own.
  void gather() {
    const std::int64_t first = std::ranges::min(request_.states);
    const bool wants_all = request_.wants_all || fills_[0] != fills_[1];
    const auto expected =
        static_cast<std::uint64_t>(read_subject(log_.transaction, log_.table.target).fingerprint.rows);
    const auto add = [&](bool is_entry, std::string_view key, std::string_view body) {
      items_.add(is_entry, key, body);
      if (++count_ % 65'536 != 0) return;
      stop_if_interrupted();
      request_.on_progress(count_, 2 * std::max(expected, count_));
    };
    if (wants_all)
      scan_keys(log_.transaction, log_.transaction.dialect().table(log_.table.target), log_.table.layout,
                [&](std::string_view key) { add(false, key, {}); });
    LogEntry entry;
    log_.chunks.scan(fmt::format("last_write >= {}", first),
                     [&](std::string_view key, std::string_view body) {
                       entry.read(body);
                       if (entry.write >= first && entry.before != LogEntry::Before::untouched)
                         add(true, key, body);
                     });
  }

  // The last one first.
  void read_entries(const Items::Group& group) {
    entries_.clear();
    for (const auto& [is_entry, row] : group.items)
      if (is_entry) entries_.emplace_back(group.key).read(row.substr(group.key.size()));
    std::ranges::sort(entries_, std::greater(),
                      [](const LogEntry& entry) { return std::pair(entry.write, entry.sequence); });
  }

  std::string_view row_in_state(std::size_t side, std::string_view stored) {
    const std::int64_t fill = fills_[side];
    std::string_view row = fill != 0 ? "" : stored;
    for (const LogEntry& entry : entries_)
      if (entry.write >= request_.states[side] && (fill == 0 || entry.write < fill))
        row = entry.before == LogEntry::Before::row ? log_.row_in(entry, entry.before_content, row, bytes_)
                                                    : "";
    return row;
  }

  KeyLog& log_;
  const StatesRequest& request_;
  std::array<std::int64_t, 2> fills_{};  // the first write into the empty table after each state, or 0
  Items items_{log_.resources.sixteenths(5)};
  std::uint64_t count_ = 0;
  std::vector<LogEntry> entries_;
  Arena bytes_;
};

}  // namespace

void read_states(KeyLog& log, TableReader& rows, const StatesRequest& request,
                 const std::function<void(std::string_view, std::string_view)>& visit) {
  StatesReader(log, request).read(rows, visit);
}

}  // namespace elek::ledger
