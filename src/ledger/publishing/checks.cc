#include "ledger/publishing/checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/buffer.h"
#include "base/text.h"
#include "ledger/runs.h"
#include "types/packing.h"

namespace elek::ledger {

namespace {

// Stores move between machines, so the bytes have one order.
std::string encode(std::span<const Finding> findings) {
  Buffer bytes;
  for (const Finding& finding : findings) {
    append_packed(bytes, Value::exact(static_cast<std::int64_t>(finding.key)), Storage::exact);
    append_packed(bytes, Value::real(finding.size), Storage::real);
  }
  return std::string(bytes.view());
}

std::vector<Finding> decode(std::string_view stored) {
  Buffer bytes;
  bytes.append(stored);
  std::vector<Finding> findings;
  for (const char* next = bytes.view().begin(); next < bytes.view().end();) {
    Value key;
    Value size;
    next = unpack(unpack(next, Storage::exact, key), Storage::real, size);
    findings.push_back({static_cast<std::uint64_t>(key.integer()), size.real()});
  }
  return findings;
}

constexpr std::string_view detail_columns = "value, message, group_name, measured, baseline, findings";

CheckResult read_details(SqlRow row) {
  return {.value = row[0].number(),
          .message = row[1].text(),
          .group = row[2].text(),
          .measured = row[3].number(),
          .baseline = row[4].number(),
          .findings = decode(row[5].bytes())};
}
}  // namespace

void record_checks(LedgerPort& transaction, std::int64_t run_id, std::span<const CheckResult> results) {
  for (const CheckResult& result : results)
    transaction.insert_row("_elek_checks", {{"value", result.value},
                                            {"message", SqlValue::unless_empty(result.message)},
                                            {"group_name", SqlValue::unless_empty(result.group)},
                                            {"measured", result.measured},
                                            {"baseline", result.baseline},
                                            {"findings", Blob{encode(result.findings)}},
                                            {"run_id", run_id},
                                            {"subject", result.on},
                                            {"name", result.name},
                                            {"batch", SqlValue::unless_empty(result.batch)},
                                            {"outcome", name_of(result.outcome)},
                                            {"window_start", SqlValue::unless_empty(result.window)},
                                            {"waived", result.waived},
                                            {"sender", SqlValue::unless_empty(result.sender)},
                                            {"standing", result.batch.empty()}});
}

void forget_batch_checks(LedgerPort& transaction, const Batch& batch) {
  transaction.execute(
      "DELETE FROM _elek_checks WHERE subject = (SELECT name FROM _elek_tables WHERE id = ?) AND standing = "
      "0 AND batch = ? AND run_id = ?",
      {batch.table_id, batch.name, batch.run_id});
}

void record_checks(LedgerPort& transaction, std::int64_t run_id, const std::string& subject,
                   std::span<const CheckResult> results, bool is_idle) {
  const std::vector<CheckResult> standing = standing_results(transaction, subject);
  if (standing.empty() && results.empty()) return;
  // A run that follows audits again and again, and mostly finds the same.
  const bool is_again =
      transaction.integer("SELECT min(run_id) FROM _elek_checks WHERE subject = ? AND standing = 1",
                          {subject}) >= run_id;
  const auto same = [&](const CheckResult& a, const CheckResult& b) {
    return std::tie(a.name, a.outcome, a.window, a.waived, a.sender) ==
               std::tie(b.name, b.outcome, b.window, b.waived, b.sender) &&
           (is_idle || (is_again && a.message == b.message && a.value == b.value));
  };
  transaction.execute(std::ranges::equal(standing, results, same)
                          ? "DELETE FROM _elek_checks WHERE subject = ? AND standing = 1"
                          : "UPDATE _elek_checks SET standing = 0 WHERE subject = ? AND standing = 1",
                      {subject});
  record_checks(transaction, run_id, results);
}

std::set<std::string> subjects_with_results(LedgerPort& transaction, std::span<const std::string> subjects) {
  std::set<std::string> found;
  if (subjects.empty()) return found;
  transaction.query(
      fmt::format("SELECT DISTINCT subject FROM _elek_checks WHERE subject IN ({}) AND standing = 1",
                  fmt::join(std::views::transform(subjects, quote_text), ", ")),
      {}, [&](SqlRow row) { found.insert(row[0].text()); });
  return found;
}

std::vector<CheckResult> standing_results(LedgerPort& transaction, const std::string& subject) {
  std::vector<CheckResult> results;
  transaction.query(
      fmt::format("SELECT {}, name, outcome, window_start, sender FROM _elek_checks WHERE subject = ? "
                  "AND standing = 1 ORDER BY id",
                  detail_columns),
      {subject}, [&](SqlRow row) {
        CheckResult& result = results.emplace_back(read_details(row));
        result.name = row[6].text();
        result.on = subject;
        result.outcome =
            static_cast<Outcome>(std::ranges::find(outcome_names, row[7].bytes()) - outcome_names.begin());
        result.window = row[8].text();
        result.sender = row[9].text();
      });
  apply_waivers(transaction, results);
  return results;
}

std::int64_t objecting_since(LedgerPort& transaction, const CheckResult& check) {
  const std::int64_t run_id = transaction.integer(
      "SELECT min(run_id) FROM _elek_checks WHERE subject = ? AND name = ? AND outcome IN ('warn', 'fail') "
      "AND coalesce(window_start, '') = ? AND run_id > "
      "(SELECT coalesce(max(run_id), 0) FROM _elek_checks WHERE subject = ? AND name = ? AND outcome = "
      "'pass')",
      {check.on, check.name, check.window, check.on, check.name});
  return run_id != 0 ? run_id : std::numeric_limits<std::int64_t>::max();
}

void apply_waivers(LedgerPort& transaction, std::span<CheckResult> results) {
  std::map<std::pair<std::string, std::string>, Waivers> read;
  for (CheckResult& result : results) {
    if (result.findings.empty()) continue;
    result.waived = read.try_emplace({result.on, result.name}, transaction, result.on, result.name)
                        .first->second.cover(result.findings);
    if (result.waived) result.outcome = Outcome::warn;
  }
}

void add_waiver(LedgerPort& transaction, const std::string& subject, const std::string& name,
                std::span<const Finding> findings, const std::string& why) {
  transaction.execute(
      "INSERT INTO _elek_waivers (subject, name, findings, who, why, waived_at) VALUES (?, ?, ?, ?, ?, ?)",
      {subject, name, Blob{encode(findings)}, current_user(), why, timestamp_text(now())});
}

Waivers::Waivers(LedgerPort& transaction, const std::string& subject, const std::string& name) {
  transaction.query("SELECT findings FROM _elek_waivers WHERE subject = ? AND name = ?", {subject, name},
                    [&](SqlRow row) {
                      for (const Finding& finding : decode(row[0].bytes()))
                        sizes_[finding.key] = std::max(sizes_[finding.key], finding.size);
                    });
}

bool Waivers::cover(std::span<const Finding> findings) const {
  return !findings.empty() && std::ranges::all_of(findings, [&](const Finding& finding) {
    const auto waived = sizes_.find(finding.key);
    return waived != sizes_.end() && finding.size <= waived->second;
  });
}

Verdicts read_verdicts(LedgerPort& transaction, const std::string& reader) {
  Verdicts verdicts;
  transaction.query(
      fmt::format("SELECT {}, window_start, basis, has_rows FROM _elek_verdicts WHERE reader = ?",
                  detail_columns),
      {reader}, [&](SqlRow row) {
        verdicts[row[6].integer()] = {static_cast<std::uint64_t>(row[7].integer()), row[8].integer() != 0,
                                      read_details(row)};
      });
  return verdicts;
}

void write_verdict(LedgerPort& transaction, const std::string& reader, Micros window,
                   const Verdict* verdict) {
  transaction.execute("DELETE FROM _elek_verdicts WHERE reader = ? AND window_start = ?", {reader, window});
  if (verdict == nullptr) return;
  const CheckResult& result = verdict->result;
  transaction.execute(
      fmt::format("INSERT INTO _elek_verdicts ({}, reader, window_start, basis, has_rows) VALUES ({})",
                  detail_columns, placeholders(10)),
      {result.value, result.message, result.group, result.measured, result.baseline,
       Blob{encode(result.findings)}, reader, window, verdict->basis, verdict->has_rows});
}

}  // namespace elek::ledger
