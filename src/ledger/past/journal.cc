#include "ledger/past/journal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zstd.h>

#include <ranges>

#include "base/interrupt.h"
#include "ledger/format.h"

namespace elek::ledger {
namespace {

// By their bits in the column `flags`.
constexpr std::array step_flags{&JournalStep::is_whole, &JournalStep::swept,      &JournalStep::fills,
                                &JournalStep::is_retry, &JournalStep::overwrites, &JournalStep::is_reversal,
                                &JournalStep::is_first};

void inflate(std::string_view stored, Buffer& entries) {
  const auto size = ZSTD_getFrameContentSize(stored.begin(), stored.size());
  entries.clear();
  if (size > 1024 * mebibyte ||
      ZSTD_decompress(entries.room(size), size, stored.begin(), stored.size()) != size)
    throw Error(ErrorKind::usage, "the ledger's journal is damaged", {}, changed_by_others);
  entries.truncate(size);
}

Buffer deflate(std::string_view entries) {
  Buffer packed;
  const std::size_t bound = ZSTD_compressBound(entries.size());
  const std::size_t size = ZSTD_compress(packed.room(bound), bound, entries.begin(), entries.size(), -1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.truncate(size);
  return packed;
}

}  // namespace

void JournalWriter::add(const JournalEntry& entry) {
  entry.append_to(entries_);
  if (entries_.size() > mebibyte) flush();
}

void JournalWriter::add(const Change& change, JournalEntry::Kind kind) {
  JournalEntry entry{change.key, kind};
  if (change.op != Change::Op::insert) entry.before = {change.before.batch, change.before.line};
  if (entry.before && change.before.packed != change.after.packed)
    entry.before_content = change.before.packed.substr(change.key.size());
  add(entry);
}

void JournalWriter::flush() {
  if (entries_.size() == 0 && parts_ != 0) return;
  const Buffer packed = deflate(entries_.view());
  std::int64_t flags = 0;
  for (const auto flag : std::views::reverse(step_flags)) flags = (2 * flags) + (step.*flag ? 1 : 0);
  const std::array<SqlValue, 8> values{step.table_id, parts_++,     step.batch_id,  step.layout_id,
                                       flags,         step.earlier, step.logged_at, Blob{packed.view()}};
  constexpr std::array<std::string_view, 8> columns{"table_id", "part",    "batch_id",  "layout_id",
                                                    "flags",    "earlier", "logged_at", "entries"};
  // A store's way for many bytes costs more than it saves on a few.
  if (packed.size() > 16 * kibibyte) {
    transaction_.insert("_elek_journal", columns, values);
  } else {
    LedgerRow row;
    for (const auto [column, value] : std::views::zip(columns, values)) row.push_back({column, value});
    transaction_.insert_row("_elek_journal", std::move(row));
  }
  entries_.clear();
}

std::vector<JournalStep> read_steps(LedgerPort& transaction, std::int64_t table_id) {
  std::vector<JournalStep> steps;
  transaction.query(
      "SELECT id, batch_id, layout_id, earlier, logged_at, flags FROM _elek_journal WHERE table_id = ? AND "
      "part = 0 ORDER BY id",
      {table_id}, [&](SqlRow row) {
        JournalStep step{.id = row[0].integer(),
                         .table_id = table_id,
                         .batch_id = row[1].integer(),
                         .layout_id = row[2].integer(),
                         .earlier = row[3].integer(),
                         .logged_at = row[4].integer()};
        for (std::size_t bit = 0; bit < step_flags.size(); ++bit)
          step.*step_flags[bit] = ((row[5].integer() >> bit) & 1) != 0;
        steps.push_back(step);
      });
  return steps;
}

void read_entries(LedgerPort& transaction, std::int64_t table_id,
                  const std::function<bool(std::int64_t)>& wanted,
                  const std::function<void(std::int64_t, const JournalEntry&, std::string_view)>& visit) {
  std::map<std::int64_t, std::int64_t> steps;  // of the wanted parts
  std::int64_t step = 0;
  transaction.query("SELECT id, part FROM _elek_journal WHERE table_id = ? ORDER BY id", {table_id},
                    [&](SqlRow row) {
                      if (row[1].integer() == 0) step = row[0].integer();
                      if (wanted(step)) steps[row[0].integer()] = step;
                    });
  Buffer entries;
  JournalEntry entry;
  // A few at a time, as a store may hold a whole result in memory.
  for (const auto some : std::views::chunk(std::views::keys(steps), 16)) {
    stop_if_interrupted();
    transaction.query(fmt::format("SELECT id, entries FROM _elek_journal WHERE id IN ({}) ORDER BY id",
                                  fmt::join(some, ",")),
                      {}, [&](SqlRow row) {
                        inflate(row[1].bytes(), entries);
                        for (const char* next = entries.view().begin(); next != entries.view().end();) {
                          const char* start = std::exchange(next, entry.read(next));
                          visit(steps.at(row[0].integer()), entry, {start, next});
                        }
                      });
  }
}

void erase_from_journal(LedgerPort& transaction, std::int64_t table_id, const std::set<std::string>& keys) {
  std::vector<std::int64_t> parts;
  if (!keys.empty())
    transaction.query("SELECT id FROM _elek_journal WHERE table_id = ?", {table_id},
                      [&](SqlRow row) { parts.push_back(row[0].integer()); });
  Buffer entries;
  JournalEntry entry;
  for (const std::int64_t id : parts) {
    transaction.query("SELECT entries FROM _elek_journal WHERE id = ?", {id},
                      [&](SqlRow row) { inflate(row[0].bytes(), entries); });
    Buffer kept;
    for (const char* next = entries.view().begin(); next != entries.view().end();) {
      const char* start = std::exchange(next, entry.read(next));
      if (!keys.contains(std::string(entry.key))) kept.append({start, next});
    }
    if (kept.size() != entries.size())
      transaction.execute("UPDATE _elek_journal SET entries = ? WHERE id = ?",
                          {Blob{deflate(kept.view()).view()}, id});
  }
}

void drop_steps_up_to(LedgerPort& transaction, std::int64_t table_id, std::int64_t step_id) {
  std::int64_t first_kept = std::numeric_limits<std::int64_t>::max();
  for (const JournalStep& step : read_steps(transaction, table_id)) {
    if (step.id <= step_id || (step.is_reversal && step.earlier < first_kept)) {
      first_kept = std::numeric_limits<std::int64_t>::max();
    } else {
      first_kept = std::min(first_kept, step.id);
    }
  }
  transaction.execute("DELETE FROM _elek_journal WHERE table_id = ? AND id < ?", {table_id, first_kept});
}

void expire_steps(LedgerPort& transaction, std::int64_t table_id, Micros before) {
  if (transaction.integer("SELECT 1 FROM _elek_journal WHERE table_id = ? AND logged_at < ? LIMIT 1",
                          {table_id, before}) == 0)
    return;
  std::int64_t first_kept = std::numeric_limits<std::int64_t>::max();
  const std::vector<JournalStep> steps = read_steps(transaction, table_id);
  for (const JournalStep& step : std::views::reverse(steps))
    if (step.logged_at >= before || step.id >= first_kept)
      first_kept = std::min(first_kept, step.is_reversal ? step.earlier : step.id);
  transaction.execute("DELETE FROM _elek_journal WHERE table_id = ? AND id < ?", {table_id, first_kept});
}

std::optional<Batch> last_undoable(LedgerPort& transaction, std::int64_t table_id, Micros since,
                                   std::int64_t run_id) {
  if (!is_current(transaction)) return std::nullopt;
  const Batch last =
      read_batch(transaction, transaction.integer("SELECT id FROM _elek_batches WHERE table_id = ? AND state "
                                                  "= 'committed' AND run_id <= ? ORDER BY id DESC LIMIT 1",
                                                  {table_id, run_id}));
  const bool is_logged = transaction.integer(
                             "SELECT 1 FROM _elek_journal WHERE table_id = ? AND logged_at >= ? AND batch_id "
                             "= ? ORDER BY logged_at DESC LIMIT 1",
                             {table_id, since, last.id}) != 0;
  return is_logged ? std::optional(last) : std::nullopt;
}

}  // namespace elek::ledger
