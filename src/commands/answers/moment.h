// The WHEN of `elek show`: a batch, a time, or so long ago.
#pragma once

#include "batch/table/loaded_table.h"
#include "ledger/past/past_rows.h"

namespace elek {

struct Moment {
  std::string words;  // "after a.csv"
  std::int64_t state = ledger::present_state;
  std::optional<Micros> in_history;  // where the key log does not reach
};

// A bare date stands for its start or its end.
enum class OfDay : std::uint8_t { start, end };

// Throws a usage Error if the text is none of those, and one of kind `input` if elek cannot see so far back.
Moment find_moment(LedgerPort& transaction, const LoadedTable& table, const std::string& text,
                   const std::string& sender, OfDay of_day);

}  // namespace elek
