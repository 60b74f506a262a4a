#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/yaml/setting.h"
#include "ledger/publishing/changes.h"
#include "ledger/publishing/checks.h"
#include "results/report.h"
#include "spec/pipeline.h"
#include "store/store.h"
#include "types/window.h"

namespace elek {

struct CheckContext {
  Transaction& transaction;
  const Subject& subject;

  // Windows that start before this have closed.
  std::optional<Micros> closed_before;

  [[nodiscard]] std::string table() const { return transaction.dialect().table(subject.target); }
  // For expressions to read.
  [[nodiscard]] std::string rows() const { return transaction.dialect().relation(subject) + " AS l"; }
};

// A question about a whole table, asked after a run's batches.
class Check {
 public:
  struct Heading {
    std::string name;
    Severity severity = Severity::error;
    Place place;
    Micros time_limit = 30 * second;
  };

  explicit Check(Heading heading) : heading_(std::move(heading)) {}
  virtual ~Check() = default;

  [[nodiscard]] const std::string& name() const { return heading_.name; }
  // Whether it reads single windows, and so needs an index on them.
  [[nodiscard]] virtual bool reads_windows() const { return false; }
  // Throws a usage Error if the store cannot run it. Called before any row moves.
  virtual void validate(const CheckContext& /*context*/) const {}
  [[nodiscard]] virtual std::vector<CheckResult> evaluate(const CheckContext& context) const = 0;

 protected:
  [[nodiscard]] const Heading& heading() const { return heading_; }
  [[nodiscard]] CheckResult result(const CheckContext& context, bool passed, std::optional<double> value,
                                   std::string message, std::vector<Finding> findings = {}) const;
  // A result that was kept for a window, as this check reports it.
  [[nodiscard]] CheckResult result_in(const CheckContext& context, Micros window, CheckResult kept) const;
  // Its place in the subject's changes. `definition` is all that its results depend on.
  [[nodiscard]] ledger::Reader reader(const CheckContext& context, const std::string& definition) const;
  // A user's query, in which {object} or {table} may stand for the subject.
  [[nodiscard]] static std::string expand(const CheckContext& context, std::string sql);
  void validate_query(const CheckContext& context, const std::string& sql) const;

 private:
  Heading heading_;
};

using Checks = std::vector<std::shared_ptr<const Check>>;

// What a check has found in each window, as far as it keeps that.
ledger::Verdicts verdicts_of(Transaction& transaction, const std::string& target, const std::string& check);

// The pipeline's, and then the contract's. A wrong one is a usage Error.
Checks checks_of(const TableSettings& table);
Checks checks_of(const ModelDefinition& model, const Subject& subject);
// A contract's rowCount, sql or freshness.
std::shared_ptr<const Check> make_check(const TableCheck& rule);
// That no row has lost its parent. The arguments must outlive it.
std::shared_ptr<const Check> make_orphan_check(const TableSettings& child, const Parent& parent);

}  // namespace elek
