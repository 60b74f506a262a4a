#pragma once

#include <map>
#include <unordered_map>
#include "schema/report.h"
#include "store/store.h"

namespace elek::ledger {

void record_checks(Transaction& transaction, std::int64_t run_id, std::span<const CheckResult> results);
// The results on a whole table or model, which stand until its next audit.
void record_audit(Transaction& transaction, std::int64_t run_id, const std::string& subject,
                  std::span<const CheckResult> results);
std::vector<CheckResult> standing_results(Transaction& transaction, const std::string& subject);

void add_waiver(Transaction& transaction, const std::string& subject, const std::string& name,
                std::span<const Finding> findings, const std::string& why);

// The findings of one check that people have accepted.
class Waivers {
 public:
  Waivers(Transaction& transaction, const std::string& subject, const std::string& name);
  [[nodiscard]] bool cover(std::span<const Finding> findings) const;

 private:
  std::unordered_map<std::uint64_t, double> sizes_;
};

// Makes a warning of each result whose findings are all covered.
void apply_waivers(Transaction& transaction, std::span<CheckResult> results);

// What a check found in one window, kept until that window or its basis changes.
struct Verdict {
  std::uint64_t basis = 0;  // a hash of the windows that it was compared with
  bool has_rows = false;
  CheckResult result;  // without name, subject, window and outcome
};
using Verdicts = std::map<Micros, Verdict>;

Verdicts read_verdicts(Transaction& transaction, const std::string& reader);
// Null removes the window's verdict.
void write_verdict(Transaction& transaction, const std::string& reader, Micros window,
                   const Verdict* verdict);

}  // namespace elek::ledger
