// `sql: query` fails if the query returns rows.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"
#include "publish/checks/kinds.h"
#include "publish/checks/offenders.h"

namespace elek {
namespace {

class SqlCheck final : public Check {
 public:
  SqlCheck(Heading heading, std::string sql) : Check(std::move(heading)), sql_(std::move(sql)) {}

  void validate(const CheckContext& context) const override { validate_query(context, sql_); }

  [[nodiscard]] std::vector<CheckResult> evaluate(const CheckContext& context) const override {
    // Nothing tells which column a cell of the result came from.
    const bool may_show = !has_secrets(context.subject.columns);
    Offenders rows;
    std::string example;
    const auto ran =
        context.transaction.run_guarded(expand(context, sql_), heading().time_limit, [&](SqlRow row) {
          if (!rows.add(row) || !may_show) return;
          for (const SqlValue& cell : row.first(std::min<std::size_t>(row.size(), 5)))
            example += (example.empty() ? ", the first with " : ", ") +
                       (cell.is_null() ? "null" : in_quotes(cell.text()));
        });
    if (!ran) return {result(context, false, std::nullopt, "its query did not finish: " + ran.error())};
    return {result(context, rows.count() == 0, rows.count(),
                   fmt::format("its query returns {}{}", counted(rows.count(), "row"), example),
                   rows.findings())};
  }

 private:
  std::string sql_;
};

}  // namespace

std::shared_ptr<const Check> read_sql_check(Check::Heading heading, const Setting& entry,
                                            const Subject& /*subject*/) {
  return std::make_shared<SqlCheck>(std::move(heading), entry.at("sql").text());
}

}  // namespace elek
