#pragma once

#include <unordered_map>

#include "spec/pipeline.h"
#include "store/store.h"

namespace elek::drill {

// The tables, and the models as they follow from those whatever the checks say, to compare others with.
class Snapshot {
 public:
  Snapshot(Transaction& transaction, const Pipeline& pipeline);

  struct Difference {
    bool any = false;
    std::vector<ModelDamage> models;
  };
  [[nodiscard]] Difference compare(Transaction& transaction, const Pipeline& pipeline) const;

 private:
  // A cell is a number in a row, and the row's other columns say which. Where that is not unique, or
  // there is no number, a cell is a whole row.
  struct Model {
    std::vector<Column> columns;  // those that name the row come first
    std::size_t naming = 0;
    std::int64_t count = 0;
    std::unordered_map<std::uint64_t, std::vector<double>> rows;

    [[nodiscard]] bool by_whole_rows() const { return naming == columns.size(); }
  };
  static bool read_clean(Transaction& transaction, const std::string& name, Model& model);
  static void read_damaged(Transaction& transaction, Model clean, ModelDamage& damage);

  std::uint64_t tables_;
  std::uint64_t inputs_;  // the same with ignored columns
  std::vector<Model> models_;
};

}  // namespace elek::drill
