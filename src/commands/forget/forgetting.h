// One forget's way from its table to those that refer to it, within one transaction.
#pragma once

#include "commands/forget/conditions.h"
#include "commands/forget/findings.h"
#include "commands/forget/forget.h"

namespace elek {

class Forgetting {
 public:
  Forgetting(Transaction& transaction, Run& run, const LoadedTable& table, const ForgetJob& job);

  ForgetFindings erase(const Sought& sought);

 private:
  // A table is blanked if --blank names one of its columns, and else erased if its parent is.
  void visit(const LoadedTable& table, Sought sought, bool parent_is_erased, bool link_is_gone);
  void erase_table(const LoadedTable& table, Eraser& eraser, std::span<const std::string> blanked);
  void tell_of_referring_rows(const LoadedTable& child, const Sought& sought);
  void tell_of_rows_that_stay(const LoadedTable& table, const Eraser& eraser);

  Transaction& transaction_;
  Run& run_;
  const LoadedTable& first_;
  const ForgetJob& job_;
  BlankedColumns blanked_;
  ForgetFindings findings_;
};

}  // namespace elek
