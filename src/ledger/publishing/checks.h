#pragma once

#include <map>
#include <unordered_map>

#include "ledger/batches.h"

namespace elek::ledger {

void record_checks(LedgerPort& transaction, std::int64_t run_id, std::span<const CheckResult> results);
// For a stopped batch that is judged again.
void forget_batch_checks(LedgerPort& transaction, const Batch& batch);
// The results on a whole table or model, which stand until its next audit. Where `is_idle`, as no row has
// come, results with the same outcomes take the place of the earlier ones.
void record_checks(LedgerPort& transaction, std::int64_t run_id, const std::string& subject,
                   std::span<const CheckResult> results, bool is_idle);
std::set<std::string> subjects_with_results(LedgerPort& transaction, std::span<const std::string> subjects);
std::vector<CheckResult> standing_results(LedgerPort& transaction, const std::string& subject);

// The run since which a check has not passed.
std::int64_t objecting_since(LedgerPort& transaction, const CheckResult& check);

void add_waiver(LedgerPort& transaction, const std::string& subject, const std::string& name,
                std::span<const Finding> findings, const std::string& why);

// The findings of one check that people have accepted.
class Waivers {
 public:
  Waivers(LedgerPort& transaction, const std::string& subject, const std::string& name);
  [[nodiscard]] bool cover(std::span<const Finding> findings) const;

 private:
  std::unordered_map<std::uint64_t, double> sizes_;
};

// Makes a warning of each result whose findings are all covered.
void apply_waivers(LedgerPort& transaction, std::span<CheckResult> results);

// What a check found in one window, kept until that window or its basis changes.
struct Verdict {
  std::uint64_t basis = 0;  // a hash of the windows that it was compared with
  bool has_rows = false;
  CheckResult result;  // without name, subject, window and outcome
};
using Verdicts = std::map<Micros, Verdict>;

Verdicts read_verdicts(LedgerPort& transaction, const std::string& reader);
// Null removes the window's verdict.
void write_verdict(LedgerPort& transaction, const std::string& reader, Micros window, const Verdict* verdict);

}  // namespace elek::ledger
