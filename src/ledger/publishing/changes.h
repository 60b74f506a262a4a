#pragma once

#include "store/store.h"
#include "types/slices.h"

namespace elek::ledger {

// What has changed in each table and model, so that whoever reads one can do only the work that is
// left. Changes commit with the rows, and a reader's place with its results, so a crash loses neither.

// A definition that is another than before counts as a change to everything.
void define(LedgerPort& transaction, const std::string& target, const std::string& definition);
std::string definition_of(LedgerPort& transaction, const std::string& target);
void note_changes(LedgerPort& transaction, const std::string& target, const WindowSet& windows,
                  const SliceSet& slices = SliceSet::everything());

// How far a table's files have come, on the wall clock of its window.
void note_arrival(LedgerPort& transaction, const std::string& target, Micros until);
std::optional<Micros> arrival(LedgerPort& transaction, const std::string& target);

// The place of a model or check in the tables and models that it reads.
class Reader {
 public:
  Reader(LedgerPort& transaction, std::string name, const std::string& definition,
         std::vector<std::string> targets);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_new() const { return is_new_; }
  // All of it if the reader is new or its definition has changed.
  [[nodiscard]] WindowSet changes(std::size_t target) const;
  [[nodiscard]] bool redefined() const { return seen_.empty(); }
  void catch_up();

 private:
  LedgerPort& transaction_;
  std::string name_;
  std::string definition_;
  std::vector<std::string> targets_;
  std::vector<std::int64_t> seen_;
  bool is_new_ = true;
};

}  // namespace elek::ledger
