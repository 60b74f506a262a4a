// What all checks share.
#include "publish/checks/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "publish/checks/kinds.h"

namespace elek {
namespace {

std::string reader_name(const std::string& target, const std::string& check) {
  return fmt::format("check {} {}", quote_name(target), check);
}

std::shared_ptr<const Check> read_check(const Setting& entry, const Subject& subject) {
  const auto kind = std::ranges::find_if(
      check_kinds(), [&](const CheckKind& known) { return entry.find(known.key) != nullptr; });
  std::vector<std::string_view> keys{"name", "severity"};
  if (kind == check_kinds().end()) {
    std::vector<std::string_view> choices;
    for (const CheckKind& known : check_kinds()) {
      choices.push_back(known.key);
      keys.insert(keys.end(), known.options.begin(), known.options.end());
    }
    keys.insert(keys.end(), choices.begin(), choices.end());
    entry.allow_only(keys);
    entry.fail("this check does not say what to check", suggest("", choices));
  }
  keys.push_back(kind->key);
  keys.insert(keys.end(), kind->options.begin(), kind->options.end());
  entry.allow_only(keys);

  Check::Heading heading{.name = entry.at("name").text(), .place = entry.at(kind->key).place()};
  if (const Setting* severity = entry.find("severity"))
    heading.severity = severity->choice<Severity>(
        {{"error", Severity::error}, {"warning", Severity::warning}, {"warn", Severity::warning}});
  if (const Setting* timeout = entry.find("timeout")) heading.time_limit = timeout->duration();
  return kind->read(std::move(heading), entry, subject);
}

Checks read_checks(const Setting& list, const Subject& subject) {
  Checks checks;
  for (const Setting& entry : list.items()) {
    auto check = read_check(entry, subject);
    if (std::ranges::contains(checks, check->name(), &Check::name))
      entry.at("name").fail("there are two checks named " + in_quotes(check->name()));
    checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace

CheckResult Check::result(const CheckContext& context, bool passed, std::optional<double> value,
                          std::string message, std::vector<Finding> findings) const {
  CheckResult made{name(), context.subject.name, outcome_of(passed, heading_.severity), value};
  if (passed) return made;
  made.findings = findings.empty() ? std::vector{Finding{hash_of(message)}} : std::move(findings);
  made.message = std::move(message);
  return made;
}

CheckResult Check::result_in(const CheckContext& context, Micros window, CheckResult kept) const {
  kept.name = name();
  kept.on = context.subject.name;
  kept.outcome = outcome_of(kept.findings.empty(), heading_.severity);
  if (context.subject.window) kept.window = context.subject.window->label(window);
  return kept;
}

ledger::Reader Check::reader(const CheckContext& context, const std::string& definition) const {
  const Subject& subject = context.subject;
  return {context.transaction, reader_name(subject.target, name()), definition, {subject.target}};
}

std::string Check::expand(const CheckContext& context, std::string sql) {
  for (const std::string_view placeholder : {"\"{object}\"", "{object}", "{table}"})
    sql = replace_all(std::move(sql), placeholder, context.table());
  return sql;
}

void Check::validate_query(const CheckContext& context, const std::string& sql) const {
  if (const auto compiled = context.transaction.run_guarded(expand(context, sql), heading_.time_limit, {});
      !compiled)
    throw Error(ErrorKind::usage,
                fmt::format("the query of the check {} cannot run: {}", name(), compiled.error()),
                heading_.place, "mend its sql, which is in the store's own dialect");
}

ledger::Verdicts verdicts_of(Transaction& transaction, const std::string& target, const std::string& check) {
  return ledger::read_verdicts(transaction, reader_name(target, check));
}

Checks checks_of(const TableSettings& table) {
  Checks checks = table.checks ? read_checks(*table.checks, table.subject) : Checks();
  for (const TableCheck& rule : table.input.contract.checks) checks.push_back(make_check(rule));
  return checks;
}

Checks checks_of(const ModelDefinition& model, const Subject& subject) {
  const Setting* list = model.setting.find("checks");
  return list != nullptr ? read_checks(*list, subject) : Checks();
}

}  // namespace elek
