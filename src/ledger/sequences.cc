#include "ledger/sequences.h"

#include <fmt/format.h>

#include <ranges>

namespace elek::ledger {
namespace {

struct Gap {
  NumberRun numbers;
  bool lost;
};

struct Sender {
  std::optional<std::pair<std::int64_t, std::int64_t>> span;
  std::map<std::int64_t, Gap> gaps;  // by their last number; only those that this batch may touch

  void add(const NumberRun& run) {
    auto& [lowest, highest] = span ? *span : span.emplace(run.first, run.last);
    if (run.first > highest + 1) gaps[run.first - 1] = {{highest + 1, run.first - 1, run.due}};
    if (run.last < lowest - 1) gaps[lowest - 1] = {{run.last + 1, lowest - 1, run.due}};
    lowest = std::min(lowest, run.first);
    highest = std::max(highest, run.last);
    for (auto next = gaps.lower_bound(run.first);
         next != gaps.end() && next->second.numbers.first <= run.last;) {
      const auto [numbers, lost] = next->second;
      next = gaps.erase(next);
      if (numbers.first < run.first)
        gaps[run.first - 1] = {{numbers.first, run.first - 1, numbers.due}, lost};
      if (numbers.last > run.last) gaps[numbers.last] = {{run.last + 1, numbers.last, numbers.due}, lost};
    }
  }
};

// The sum of the counts could overflow.
std::int64_t count_numbers(LedgerPort& transaction, const std::string& condition) {
  double count = 0;
  transaction.query(
      "SELECT sum(CAST(last_number - first_number + 1 AS DOUBLE PRECISION)) FROM _elek_missing WHERE " +
          condition,
      {}, [&](SqlRow row) { count = row[0].number().value_or(0); });
  return static_cast<std::int64_t>(std::min(count, 1e18));
}

std::string overdue(std::int64_t table_id, Micros moment) {
  return fmt::format("table_id = {} AND lost = 0 AND due <= {}", table_id, moment);
}

std::string among(std::int64_t table_id, const auto& senders) {
  std::string list;
  for (const std::string& sender : senders) list += (list.empty() ? "" : ", ") + quote_text(sender);
  return fmt::format("table_id = {} AND sender IN ({})", table_id, list);
}

void note_some_numbers(LedgerPort& transaction, std::int64_t table_id, const auto& runs) {
  std::map<std::string, Sender> senders;
  const std::string all = among(table_id, std::views::keys(runs));
  transaction.query("SELECT sender, lowest, highest FROM _elek_senders WHERE " + all, {},
                    [&](SqlRow row) { senders[row[0].text()].span = {row[1].integer(), row[2].integer()}; });
  transaction.execute("DELETE FROM _elek_senders WHERE " + all);

  // Most senders only count on, and their old gaps need not be read.
  std::vector<std::string> going_back;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const auto& [name, numbers] : runs) {
    if (const auto& span = senders[name].span; !span || numbers[0].first > span->second) continue;
    going_back.push_back(name);
    least = std::min(least, numbers[0].first);
  }
  if (!going_back.empty()) {
    const std::string touched = fmt::format("{} AND last_number >= {}", among(table_id, going_back), least);
    transaction.query(
        "SELECT sender, first_number, last_number, due, lost FROM _elek_missing WHERE " + touched, {},
        [&](SqlRow row) {
          senders[row[0].text()].gaps[row[2].integer()] = {
              {row[1].integer(), row[2].integer(), row[3].integer()}, row[4].integer() != 0};
        });
    transaction.execute("DELETE FROM _elek_missing WHERE " + touched);
  }

  std::vector<SqlValue> spans;
  std::vector<SqlValue> gaps;
  for (const auto& [name, numbers] : runs) {
    Sender& sender = senders[name];
    for (const NumberRun& run : numbers) sender.add(run);
    spans.insert(spans.end(), {table_id, name, sender.span->first, sender.span->second});
    for (const auto& [missing, lost] : std::views::values(sender.gaps))
      gaps.insert(gaps.end(), {table_id, name, missing.first, missing.last, missing.due, lost});
  }
  constexpr std::array<std::string_view, 4> span_columns{"table_id", "sender", "lowest", "highest"};
  constexpr std::array<std::string_view, 6> gap_columns{"table_id",    "sender", "first_number",
                                                        "last_number", "due",    "lost"};
  transaction.insert("_elek_senders", span_columns, spans);
  if (!gaps.empty()) transaction.insert("_elek_missing", gap_columns, gaps);
}

}  // namespace

void note_numbers(LedgerPort& transaction, std::int64_t table_id, const NumberRuns& runs) {
  for (const auto some : std::views::chunk(runs, 2000)) note_some_numbers(transaction, table_id, some);
}

bool has_overdue_numbers(LedgerPort& transaction, std::int64_t table_id, Micros moment) {
  return count_numbers(transaction, overdue(table_id, moment)) != 0;
}

std::int64_t declare_lost(LedgerPort& transaction, std::int64_t table_id, Micros moment) {
  const std::int64_t count = count_numbers(transaction, overdue(table_id, moment));
  transaction.execute("UPDATE _elek_missing SET lost = 1 WHERE " + overdue(table_id, moment));
  return count;
}

std::int64_t count_lost(LedgerPort& transaction, std::int64_t table_id) {
  return count_numbers(transaction, fmt::format("table_id = {} AND lost = 1", table_id));
}

}  // namespace elek::ledger
