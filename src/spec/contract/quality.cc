// `quality` entries, as row rules, batch checks or table checks.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <map>
#include "base/text.h"
#include "base/unicode.h"
#include "spec/contract/odcs.h"

namespace elek::odcs {
namespace {

Severity read_severity(const Setting& entry) {
  const Setting* severity = entry.find("severity");
  constexpr std::array<std::string_view, 6> mild{"info", "warning", "warn", "low", "minor", "trivial"};
  return severity != nullptr && std::ranges::contains(mild, to_lower(severity->text())) ? Severity::warning
                                                                                        : Severity::error;
}

class QualityReader {
 public:
  QualityReader(const Context& context, const Setting& entry, const FieldDraft* draft)
      : context_(context), entry_(entry), draft_(draft), column_(draft != nullptr ? draft->path : "") {}

  void read() {
    check_keys();
    const Setting* type = entry_.find("type");
    constexpr std::array<std::string_view, 4> types{"library", "sql", "text", "custom"};
    const std::string_view kind = type != nullptr                   ? types[type->index_in(types)]
                                  : entry_.find("query") != nullptr ? "sql"
                                                                    : "library";
    if (kind == "custom") return skip("custom", "it is written for another engine");
    if (kind == "sql") return read_query();
    if (const Setting* metric = kind == "text" ? nullptr : entry_.find("metric")) {
      constexpr std::array<std::string_view, 5> metrics{"nullValues", "missingValues", "invalidValues",
                                                        "duplicateValues", "rowCount"};
      return read_metric(metrics[metric->index_in(metrics)], true);
    }
    if (const Setting* rule = kind == "text" ? nullptr : entry_.find("rule"))
      return read_old_rule(rule->text());
    skip("text", "it is a description for people");
  }

 private:
  void check_keys() const {
    std::vector<std::string_view> keys{"id",
                                       "name",
                                       "description",
                                       "type",
                                       "metric",
                                       "rule",
                                       "arguments",
                                       "query",
                                       "engine",
                                       "implementation",
                                       "unit",
                                       "severity",
                                       "method",
                                       "dimension",
                                       "tags",
                                       "schedule",
                                       "scheduler",
                                       "businessImpact",
                                       "validValues",
                                       "customProperties",
                                       "authoritativeDefinitions"};
    keys.insert(keys.end(), Threshold::keys().begin(), Threshold::keys().end());
    context_.check_keys(entry_, column_, keys);
  }

  void skip(std::string_view name, std::string why) const {
    context_.not_enforced(entry_, column_, std::string(name), std::move(why));
  }

  [[nodiscard]] const Setting* argument(std::string_view key) const {
    const Setting* arguments = entry_.find("arguments");
    const Setting* found = arguments != nullptr ? arguments->find(key) : nullptr;
    return found != nullptr ? found : entry_.find(key);
  }

  [[nodiscard]] Expectation expectation(std::string_view metric, bool needs_operator) const {
    Expectation expectation{.threshold = Threshold::read(entry_), .severity = read_severity(entry_)};
    if (expectation.threshold.empty()) {
      if (needs_operator)
        entry_.fail(fmt::format("this {} rule has no operator", metric), "add one, such as mustBe: 0");
      expectation.threshold = Threshold::at_most(0);
    }
    const Setting* name = entry_.find("name") != nullptr ? entry_.find("name") : entry_.find("id");
    expectation.name = name != nullptr   ? name->text()
                       : column_.empty() ? std::string(metric)
                                         : fmt::format("{}.{}", column_, metric);
    return expectation;
  }

  void note(std::string_view metric, std::string_view when, const Expectation& expected) const {
    context_.enforced(entry_, column_, std::string(metric),
                      fmt::format("{}: {}{}", when, expected.threshold.describe(),
                                  expected.severity == Severity::warning ? " (warning)" : ""));
  }

  void add_table_check(std::string_view metric, TableCheck check) const {
    note(metric, "the table", check.expectation);
    context_.table.checks.push_back(std::move(check));
  }

  void read_query() const {
    std::string sql = entry_.at("query").text();
    for (const std::string name : {"object", "model", "table"})
      sql = replace_all(replace_all(std::move(sql), "${" + name + '}', "{object}"), '{' + name + '}',
                        "{object}");
    if (draft_ != nullptr) {
      if (draft_->nested) return skip("sql", "it belongs to a nested value");
      const std::string column = '"' + replace_all(draft_->field.column.name, "\"", "\"\"") + '"';
      for (const std::string name : {"property", "field", "column"}) {
        sql = replace_all(std::move(sql), "${" + name + '}', '{' + name + '}');
        sql =
            replace_all(replace_all(std::move(sql), "\"{" + name + "}\"", column), '{' + name + '}', column);
      }
    }
    add_table_check(
        "sql", {TableCheck::Query{std::move(sql)}, expectation("sql", true), entry_.at("query").place()});
  }

  // v3.0 named its metrics otherwise, and left the set open.
  void read_old_rule(const std::string& rule) const {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 9> renamed{{
        {"duplicateCount", "duplicateValues"},
        {"duplicateValues", "duplicateValues"},
        {"validValues", "invalidValues"},
        {"invalidValues", "invalidValues"},
        {"nullCheck", "nullValues"},
        {"nullCount", "nullValues"},
        {"nullValues", "nullValues"},
        {"missingValues", "missingValues"},
        {"rowCount", "rowCount"},
    }};
    for (const auto& [old_name, metric] : renamed)
      if (rule == old_name) return read_metric(metric, metric == "rowCount");
    skip(rule, "the standard does not define this rule");
  }

  void read_metric(std::string_view metric, bool needs_operator) const {
    Expectation expected = expectation(metric, needs_operator);
    if (const Setting* arguments = entry_.find("arguments"))
      context_.check_keys(*arguments, column_, {"validValues", "missingValues", "pattern", "properties"});
    const std::map<std::string_view, std::string_view> taken_by{
        {"validValues", "invalidValues"},
        {"pattern", "invalidValues"},
        {"missingValues", "missingValues"},
        {"properties", draft_ == nullptr ? "duplicateValues" : ""}};
    for (const auto& [key, owner] : taken_by)
      if (argument(key) != nullptr && owner != metric)
        skip(key, fmt::format("{} takes no such argument here", metric));
    const bool rejects = expected.severity == Severity::error && expected.threshold.demands_zero();
    const bool per_value = metric != "rowCount" && metric != "duplicateValues";
    if (draft_ != nullptr && draft_->nested && !(rejects && per_value))
      return skip(metric, "elek does not count within nested values");
    if (metric == "rowCount") {
      if (expected.threshold.in_percent()) return skip(metric, "a row count has no percentage");
      return add_table_check(metric, {TableCheck::RowCount{}, std::move(expected), entry_.place()});
    }
    if (metric == "duplicateValues") return read_repeats(std::move(expected));
    if (draft_ == nullptr) return skip(metric, "it names no column; put it under a property");

    Rule rule{.name = std::string(metric)};
    if (metric == "invalidValues") {
      read_validity(rule);
    } else {
      const Setting* listed = metric == "missingValues" ? argument("missingValues") : nullptr;
      rule.tests.emplace_back(
          Present{listed != nullptr ? read_values(listed->items(), draft_->field, true) : ValueList{}});
      rule.complaint = "counts as missing";
    }
    if (rule.tests.empty()) return skip(metric, "it has neither validValues nor a pattern");
    if (rejects) {
      context_.enforced(entry_, column_, rule.name, "each row");
    } else {
      note(metric, "each batch", expected);
      rule.tolerance = std::move(expected);
    }
    draft_->field.rules.push_back(std::move(rule));
  }

  void read_validity(Rule& rule) const {
    if (draft_->field.column.type.kind == Kind::json) return;
    if (const Setting* members = argument("validValues")) {
      OneOf list{read_values(members->items(), draft_->field, true)};
      rule.complaint = not_one_of(list);
      rule.tests.emplace_back(std::move(list));
    }
    if (const Setting* pattern = argument("pattern")) {
      rule.complaint += fmt::format("{}does not match {}", rule.tests.empty() ? "" : ", or ",
                                    printable(pattern->spelling()));
      rule.tests.emplace_back(read_pattern(*pattern, draft_->field.column.type));
    }
  }

  void read_repeats(Expectation expected) const {
    TableContract& table = context_.table;
    const Setting* properties = argument("properties");
    // A property's rules are read while it is the table's last field.
    std::vector<std::size_t> columns = draft_ != nullptr       ? std::vector{table.fields.size() - 1}
                                       : properties != nullptr ? table.columns_named(*properties)
                                                               : table.key;
    if (columns.empty()) return skip("duplicateValues", "it names no properties, and the table has no key");
    note("duplicateValues", "each batch", expected);
    table.repeat_checks.push_back({std::move(columns), std::move(expected)});
  }

  const Context& context_;
  const Setting& entry_;
  const FieldDraft* draft_;
  std::string column_;
};

}  // namespace

void read_quality(const Context& context, const Setting& owner, const FieldDraft* draft) {
  if (const Setting* entries = owner.find("quality"))
    for (const Setting& entry : entries->items()) QualityReader(context, entry, draft).read();
}

}  // namespace elek::odcs
