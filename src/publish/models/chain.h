#pragma once

#include "publish/models/plan.h"
#include "types/expr/parser.h"

namespace elek {

// The rows between two verbs, and the query that leads to them. Beside the columns that the user
// sees, it keeps hidden ones that a later verb needs: the window, and the keys of a sort.
class Chain {
 public:
  struct Output {
    std::string name;
    Expr value;
  };
  struct SortKey {
    std::string column;
    bool descending;
  };

  Chain(const Subject& source, const Catalog& catalog, const Dialect& dialect, const Part& part);

  [[nodiscard]] Scope scope() const;
  [[nodiscard]] std::vector<Output> visible() const;
  // The same with nested values last, since each store has its own order for those.
  [[nodiscard]] std::vector<Output> tie_breakers() const;
  // The window that a value lies in, if it gives its row's window away.
  [[nodiscard]] std::optional<Window> window_in(const Expr& value) const;
  [[nodiscard]] bool is_grouped_by_window() const;
  // The sort so far, and then every other column, so that no tie is left to chance.
  [[nodiscard]] std::string order_by() const;
  // Of the next stage.
  [[nodiscard]] Plan::Counter counter(int what) const { return {plan.query.stages.size(), what}; }
  Plan::Step& step() { return plan.steps.back(); }

  // Each of these adds a stage. `project` keeps the rows, and with them their window and order.
  StagedQuery::Stage& pass();
  StagedQuery::Stage& project(std::vector<Output> outputs);
  // For a stage that makes one row of many.
  StagedQuery::Stage& reduce(const std::vector<Output>& outputs, std::string_view verb);
  // Sets a column, which keeps its place if there is one of this name.
  void derive(Output output);
  // Declares a column that the last stage has been given by hand.
  Expr attach(Column column, std::string sql);
  // The next stage counts the rows that this step leaves.
  void count_rows();
  // Lets the rows be counted before a stage that cannot do so.
  void settle_count();
  void cannot_split(std::string why);

  Plan finish(const std::string& name) &&;

  const Catalog& catalog;
  const Dialect& dialect;
  const Part& part;
  Plan plan;
  std::vector<std::string> groups;
  std::vector<SortKey> order;
  int diffs_left = 0;

 private:
  StagedQuery::Stage& emit(const std::vector<Output>& outputs);

  std::vector<Column> columns_;
  std::vector<std::optional<Window>> windows_;  // for each column that tells its row's window
  bool counts_next_ = false;
  int hidden_ = 0;
};

bool is_hidden(std::string_view column);
// `"x" DESC NULLS LAST`
std::string sort_term(const Dialect& dialect, const Expr& value, bool descending);

}  // namespace elek
