#include "api/junit.h"
#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <ranges>
#include "base/text.h"
#include "base/unicode.h"

namespace elek::api {

namespace {

std::string escaped(std::string_view text) {
  std::string xml = printable(text);
  for (const auto& [from, to] : {std::pair{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\"", "&quot;"},
                                 {"\xef\xbf\xbe", "?"},
                                 {"\xef\xbf\xbf", "?"}})
    xml = replace_all(std::move(xml), from, to);
  return xml;
}
}  // namespace

void JunitFile::finish(const std::string& suite, const std::vector<JunitCase>& cases) {
  const auto count = [&](Outcome outcome) { return std::ranges::count(cases, outcome, &JunitCase::outcome); };
  file_.write(fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{}\" tests=\"{}\" "
      "failures=\"{}\" errors=\"0\" skipped=\"{}\">\n",
      escaped(suite), cases.size(), count(Outcome::fail), count(Outcome::warn) + count(Outcome::skipped)));
  for (const JunitCase& test : cases) {
    file_.write(fmt::format(R"(    <testcase classname="{}" name="{}">)", escaped(test.classname),
                            escaped(test.name)));
    if (test.outcome != Outcome::pass)
      file_.write(fmt::format(R"(<{} message="{}"/>)", test.outcome == Outcome::fail ? "failure" : "skipped",
                              escaped(test.message)));
    file_.write("</testcase>\n");
  }
  file_.write("  </testsuite>\n</testsuites>\n");
  file_.finish();
}

std::vector<JunitCase> junit_cases(const TableContract& contract, const Report& report) {
  const TableReport& table = report.tables.front();
  const auto place = [&](const std::string& column) {
    return column.empty() ? table.name : table.name + '.' + column;
  };
  std::map<std::pair<std::string, std::string>, JunitCase> rules;
  const auto set = [&](const std::string& column, const std::string& rule, Outcome outcome,
                       const std::string& message) {
    rules[{column, rule}] = {place(column), rule, outcome, message};
  };
  for (const RuleNote& note : contract.notes)
    if (note.how.starts_with("each row"))
      set(note.column, note.rule, table.batches.committed == 0 ? Outcome::skipped : Outcome::pass,
          "no file could be read");
  for (const RuleNote& note : table.not_enforced)
    set(note.column, note.rule, Outcome::skipped, "not enforced, as " + note.how);
  for (const ReasonCount& reason : table.reasons.sorted())
    set(reason.example.column, reason.example.rule, Outcome::fail,
        fmt::format("{}, such as {}", counted(reason.rows, "row"),
                    Place{reason.batch, reason.line}.prefix(reason.example.message)));
  if (const std::int64_t repeats = table.counts[Fate::duplicate]; repeats != 0)
    set("", "duplicate", Outcome::fail, counted(repeats, "row") + " came more than once");

  std::vector<JunitCase> cases(std::views::values(rules).begin(), std::views::values(rules).end());
  for (const CheckResult& check : report.checks)
    cases.push_back({table.name, check.name, check.outcome, check.message});
  for (const Hold& hold : table.holds) cases.push_back({table.name, hold.batch, Outcome::fail, hold.message});
  return cases;
}

}  // namespace elek::api
