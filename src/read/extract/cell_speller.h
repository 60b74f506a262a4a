#pragma once

#include "read/extract/extract.h"
#include "read/json/flattener.h"

namespace elek {

// Turns a database's spelling of values into the one that the judge reads without a repair. A value that
// is spelt so already stays as it is.
class CellSpeller {
 public:
  struct Cell {
    Value value;
    CellForm form = CellForm::plain;
  };

  // `contract` has the columns as they are judged. The other two must outlive it.
  CellSpeller(std::span<const Extract::Column> columns, const Flattener& flattener,
              std::span<const Column> contract);

  [[nodiscard]] Cell spell(std::size_t index, std::string_view cell, Arena& arena) const;
  // The row as the quarantine keeps it.
  void render(const Extract::Row& row, std::string& out) const;

  Outline outline;
  std::vector<std::size_t> targets;  // of each of the source's columns, among the flattener's names

 private:
  struct Target {
    std::optional<Kind> kind;
    bool is_root = false;  // of paths
  };

  std::span<const Extract::Column> columns_;
  std::vector<Target> kinds_;
};

// {1,NULL,"a b"} as JSON. Nothing if JSON cannot say the same, as of an array that does not start at 1.
std::optional<std::string> array_as_json(std::string_view literal, Extract::Spelling elements);

}  // namespace elek
