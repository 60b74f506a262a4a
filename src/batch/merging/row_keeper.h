#pragma once

#include <map>
#include "merge/sort/key_groups.h"
#include "results/fates.h"
#include "spec/protection.h"
#include "store/store.h"

namespace elek {

// Puts rows into the quarantine whose original bytes are gone, as JSON. They may be of many batches.
class RowKeeper {
 public:
  RowKeeper(const Protection& protection, const Resources& resources)
      : protection_(protection), rows_(resources.sixteenths(1)) {}

  void add(std::int64_t batch, std::int64_t line, Fate fate, const std::vector<Reason>& reasons,
           std::string_view json);
  // Returns how many rows each batch got. Their counts are left to the caller.
  std::map<std::int64_t, std::int64_t> write(LedgerPort& transaction);

 private:
  struct Label {
    std::int64_t batch;
    std::int64_t line;
    Fate fate;
    std::size_t reasons_size;
  };
  const Protection& protection_;
  KeyGroups<Label> rows_;
};

}  // namespace elek
