#pragma once

#include <deque>
#include <map>

#include "base/buffer.h"
#include "store/store.h"

namespace elek {

// Keeps new rows of the ledger in memory, with any changes to them, and then inserts each table's at once.
class DeferredLedger {
 public:
  // Ids are reserved `ids_at_once` at a time.
  DeferredLedger(LedgerPort& stored, std::size_t ids_at_once, std::size_t memory)
      : stored_(stored), ids_at_once_(ids_at_once), memory_(memory) {}

  void insert(std::string_view table, LedgerRow row);
  std::int64_t insert_numbered(std::string_view table, LedgerRow row);
  void update_numbered(std::string_view table, std::int64_t id, LedgerRow changes);
  void flush();

 private:
  struct NewRows {
    std::vector<LedgerRow> rows;
    std::map<std::int64_t, std::size_t> places;  // of the numbered ones
    std::deque<std::int64_t> unused_ids;
  };

  void keep_texts(LedgerRow& row);
  void write(std::string_view table, std::span<const LedgerRow> alike);

  LedgerPort& stored_;
  std::size_t ids_at_once_;
  std::size_t memory_;
  std::size_t used_ = 0;
  Arena texts_;
  std::map<std::string_view, NewRows> tables_;
};

}  // namespace elek
