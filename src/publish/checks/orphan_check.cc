#include <fmt/format.h>

#include "base/text.h"
#include "batch/table/orphans.h"
#include "publish/checks/check.h"
#include "publish/checks/offenders.h"

namespace elek {
namespace {

// A relationship is upheld as a child's rows come. This fails if the parent has since lost rows that they
// refer to.
class OrphanCheck final : public Check {
 public:
  OrphanCheck(Heading heading, const Parent& parent) : Check(std::move(heading)), parent_(parent) {}

  [[nodiscard]] std::vector<CheckResult> evaluate(const CheckContext& context) const override {
    std::vector<Column> columns;
    columns.reserve(parent_.from.size());
    for (const std::size_t from : parent_.from) columns.push_back(context.subject.columns[from]);
    Offenders orphans;
    std::int64_t rows = 0;
    std::string example;
    context.transaction.query(
        fmt::format("SELECT {0}, count(*) FROM {1} GROUP BY {0} ORDER BY {0}", quote_names(columns),
                    orphans_of(context.transaction.dialect(), context.subject, parent_)),
        {}, [&](SqlRow row) {
          rows += row.back().integer();
          if (orphans.add(row.first(columns.size())))
            example = columns[0].name + ' ' + shown(row[0].text(), columns[0].secrecy);
        });
    return {result(
        context, rows == 0, static_cast<double>(rows),
        fmt::format(
            "{} to what {} no longer has, such as {}; if that is usual, add orphans to the breaker's allow",
            counted(rows, "row refers", "rows refer"), parent_.name, example),
        orphans.findings())};
  }

 private:
  const Parent& parent_;
};

}  // namespace

std::shared_ptr<const Check> make_orphan_check(const TableSettings& child, const Parent& parent) {
  return std::make_shared<OrphanCheck>(
      Check::Heading{fmt::format("{}.relationship", child.subject.columns[parent.from[0]].name),
                     // Such a table goes on however many of its rows are bad.
                     child.on_error == OnError::quarantine ? Severity::warning : Severity::error},
      parent);
}

}  // namespace elek
