#include "ledger/publishing/changes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/hash.h"
#include "base/text.h"
#include "ledger/publishing/exports.h"

namespace elek::ledger {

std::string definition_of(LedgerPort& transaction, const std::string& target) {
  return transaction.text("SELECT definition FROM _elek_subjects WHERE target = ?", {to_lower(target)});
}

void define(LedgerPort& transaction, const std::string& target, const std::string& definition) {
  const std::string before = definition_of(transaction, target);
  if (before == definition) return;
  transaction.execute(
      before.empty()
          ? "INSERT INTO _elek_subjects (definition, target, version, all_changed) VALUES (?, ?, 0, 0)"
          : "UPDATE _elek_subjects SET definition = ? WHERE target = ?",
      {definition, to_lower(target)});
  note_changes(transaction, target, WindowSet::everything());
}

void note_changes(LedgerPort& transaction, const std::string& target, const WindowSet& windows,
                  const SliceSet& slices) {
  if (windows.empty() && slices.empty()) return;
  const std::string key = to_lower(target);
  std::int64_t version = 0;
  std::int64_t export_version = 0;
  const Micros time = now();
  transaction.query(
      "UPDATE _elek_subjects SET version = version + 1, export_version = CASE WHEN export_version < ? THEN ? "
      "ELSE export_version + 1 END WHERE target = ? RETURNING version, export_version",
      {time, time, key}, [&](SqlRow row) {
        version = row[0].integer();
        export_version = row[1].integer();
      });
  if (export_version != 0) note_slices(transaction, key, export_version, slices);
  if (windows.all())
    transaction.execute("UPDATE _elek_subjects SET all_changed = version WHERE target = ?", {key});
  const std::vector<Micros> starts(windows.starts().begin(), windows.starts().end());
  for (const auto some : std::views::chunk(starts, 500)) {
    transaction.execute(
        fmt::format("DELETE FROM _elek_changed_windows WHERE target = {} AND window_start IN ({})",
                    quote_text(key), fmt::join(some, ", ")));
    transaction.execute(fmt::format(
        "WITH w (start) AS (VALUES ({})) INSERT INTO _elek_changed_windows SELECT {}, start, {} FROM w",
        fmt::join(some, "), ("), quote_text(key), version));
  }
}

void note_arrival(LedgerPort& transaction, const std::string& target, Micros until) {
  transaction.execute(
      "UPDATE _elek_subjects SET arrived = ? WHERE target = ? AND (arrived IS NULL OR arrived < ?)",
      {until, to_lower(target), until});
}

std::optional<Micros> arrival(LedgerPort& transaction, const std::string& target) {
  std::optional<Micros> until;
  transaction.query("SELECT arrived FROM _elek_subjects WHERE target = ?", {to_lower(target)},
                    [&](SqlRow row) { until = row[0].maybe_integer(); });
  return until;
}

Reader::Reader(LedgerPort& transaction, std::string name, const std::string& definition,
               std::vector<std::string> targets)
    : transaction_(transaction), name_(std::move(name)), targets_(std::move(targets)) {
  for (std::string& target : targets_) target = to_lower(target);
  // Hashed, since a definition may hold what a variable gave it.
  definition_ = fmt::format("{:x}", hash_of(fmt::format("{} {}", definition, targets_)));
  transaction.query("SELECT definition, versions FROM _elek_readers WHERE reader = ?", {name_},
                    [&](SqlRow row) {
                      is_new_ = false;
                      if (row[0].bytes() != definition_ || targets_.empty()) return;
                      for (const std::string_view version : split(row[1].bytes(), ' '))
                        seen_.push_back(SqlValue(version).integer());
                    });
}

WindowSet Reader::changes(std::size_t target) const {
  if (redefined() || transaction_.integer("SELECT all_changed FROM _elek_subjects WHERE target = ?",
                                          {targets_[target]}) > seen_[target])
    return WindowSet::everything();
  WindowSet windows;
  transaction_.query("SELECT window_start FROM _elek_changed_windows WHERE target = ? AND version > ?",
                     {targets_[target], seen_[target]}, [&](SqlRow row) { windows.add(row[0].integer()); });
  return windows;
}

void Reader::catch_up() {
  std::vector<std::int64_t> versions;
  versions.reserve(targets_.size());
  for (const std::string& target : targets_)
    versions.push_back(transaction_.integer("SELECT version FROM _elek_subjects WHERE target = ?", {target}));
  if (versions == seen_ && !is_new_) return;
  transaction_.execute("DELETE FROM _elek_readers WHERE reader = ?", {name_});
  transaction_.execute("INSERT INTO _elek_readers VALUES (?, ?, ?)",
                       {name_, definition_, fmt::format("{}", fmt::join(versions, " "))});
}

}  // namespace elek::ledger
