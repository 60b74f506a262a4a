// What a pipeline computes on the way in: `clean` and `derive`.
#pragma once

#include "spec/contract/contract.h"
#include "types/expr/expr.h"

namespace elek {

struct ComputedColumn {
  std::size_t column;
  Expr value;
  std::string text;
  Place place;
  bool reads_sender = false;
};

struct Shaping {
  std::vector<ComputedColumn> cleaned;  // each reads cells as the text that was sent
  // Each comes after those that it reads. Past the contract's columns, they read _date, _file and _source.
  std::vector<ComputedColumn> derived;
  std::optional<Place> reads_date;
  std::optional<Place> reads_file;
  std::optional<Place> reads_sender;  // until it is named

  [[nodiscard]] const ComputedColumn* derivation_of(std::size_t column) const;
  void name_sender(const std::string& name);
  // Throws a usage Error if an expression reads what the batches do not have.
  void require_batches(bool have_dates, bool are_files) const;
};

// Either setting may be null. A column that is computed from a classified one is classified too.
Shaping read_shaping(TableContract& contract, const Setting* clean, const Setting* derive);

}  // namespace elek
