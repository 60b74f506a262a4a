#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/publishing/checks.h"
#include "publish/publish.h"

namespace elek {

void waive(Transaction& transaction, const Pipeline& pipeline, const std::string& check,
           const std::string& subject, const std::string& why, Report& report) {
  Report standing;
  read_publication(transaction, pipeline, standing);
  std::vector<std::string_view> open;
  std::map<std::string, std::vector<Finding>> findings;
  for (const CheckResult& result : standing.checks) {
    if (result.findings.empty() || result.waived ||
        (!subject.empty() && !equal_ignoring_case(result.on, subject)))
      continue;
    if (!std::ranges::contains(open, result.name)) open.emplace_back(result.name);
    if (result.name != check) continue;
    findings[result.on].insert(findings[result.on].end(), result.findings.begin(), result.findings.end());
    report.messages.push_back(fmt::format("Waived {} on {}{}{}: {}", check, result.on,
                                          result.window.empty() ? "" : " in ", result.window,
                                          result.message));
  }
  if (findings.empty())
    throw Error(ErrorKind::usage,
                fmt::format("the last run found nothing under {} that can be waived", in_quotes(check)), {},
                open.empty() ? "" : suggest(check, open));
  if (findings.size() > 1) {
    report.messages.clear();
    throw Error(ErrorKind::usage,
                fmt::format("{} has findings on {}", check, fmt::join(std::views::keys(findings), " and ")),
                {}, "name one with --on");
  }
  ledger::add_waiver(transaction, findings.begin()->first, check, findings.begin()->second, why);
  report.advice.push_back({"Publish", "run"});
}

}  // namespace elek
