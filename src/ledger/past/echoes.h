// Rows that come again unchanged mostly come in their old order, as when a file is sent twice. The key log
// then keeps only a bit for each, which says that its row also stands so many lines further on in another
// batch.
#pragma once

#include <bitset>

#include "merge/event.h"
#include "store/store.h"

namespace elek::ledger {

// A write has met a stored row again. The `anchor` is the row's place after the write, and `other` the second
// one.
struct Echo {
  std::int64_t write;
  RowPlace other;
};

class Echoes {
 public:
  Echoes(LedgerPort& transaction, std::int64_t table_id, std::size_t memory)
      : transaction_(transaction), table_id_(table_id), memory_(memory) {}

  // False if the row does not fall in with others, and so is cheaper to keep by its key.
  bool add(RowPlace anchor, const Echo& echo);
  void flush();

  // Reads those of some anchors' batches at once.
  void preload(std::set<std::int64_t> batches);
  // The last one before this write.
  std::optional<Echo> find(RowPlace anchor, std::int64_t before_write);
  // The batches of the anchors of the writes that a condition picks.
  std::set<std::int64_t> anchors(const std::string& which);
  // The batches on either side of any.
  std::set<std::int64_t> batches();

 private:
  static constexpr std::int64_t page_lines = 512;
  using Bits = std::bitset<page_lines>;
  // The anchor's batch and page, the write, the other batch, and how far its lines are ahead.
  using Page = std::array<std::int64_t, 5>;

  LedgerPort& transaction_;
  std::int64_t table_id_;
  std::size_t memory_;
  std::map<Page, Bits> added_;
  std::vector<std::pair<std::uint64_t, int>> tallies_;  // of how rows lie against their anchors, by a hash
  std::map<Page, Bits> known_;
  std::set<std::int64_t> known_batches_;
};

}  // namespace elek::ledger
