// Reads the journal back, a key at a time.
#pragma once

#include "batch/loaded_table.h"
#include "ledger/past/batch_cache.h"
#include "ledger/past/journal.h"
#include "ledger/past/layouts.h"
#include "merge/sort/key_groups.h"

namespace elek {

struct Step : ledger::JournalStep {
  const ledger::PastLayout* layout;
  const ledger::Batch* batch;
};

// All that has come for one key since some step.
struct Timeline {
  struct Row {
    Record record;
    Micros delay = 0;
    bool objected = false;
  };
  struct Event {
    const Step* step;
    std::vector<Row> rows;
    bool is_present = false;        // in a line that was not merged
    std::optional<StoredRow> heir;  // that another file had
  };

  std::string_view key;
  std::optional<StoredRow> first;  // before that step
  std::optional<StoredRow> now;
  std::vector<Event> events;
};

// What a table's journal has at present.
struct Journal {
  // `assumed` is a batch that is being written, if there is one.
  Journal(Transaction& transaction, const LoadedTable& table, const ledger::Batch* assumed = nullptr);
  // The place in `steps` of the one with this id, or else of the next.
  [[nodiscard]] std::size_t place_of(std::int64_t step_id) const;

  Transaction& transaction;
  const LoadedTable& table;
  std::map<std::int64_t, ledger::PastLayout> layouts;
  ledger::BatchCache batches;
  std::vector<Step> steps;
};

// Gathers the keys that are wanted, and rebuilds their timelines by going back from the table's rows.
class Timelines {
 public:
  explicit Timelines(const Resources& resources) : items_(resources.sixteenths(2)) {}

  void want(std::string_view key);
  // Every key that the steps which are read have an entry for.
  void want_all_logged() { wants_all_logged_ = true; }
  [[nodiscard]] bool empty() const { return items_.empty() && !wants_all_logged_; }

  // From the step at this place on, in blocks of rising keys. `visit` may write to the table.
  void read(Journal& journal, std::size_t first_step, TableRows& rows,
            const std::function<void(std::span<const Timeline>)>& visit);

 private:
  class Rewinder;
  static constexpr std::size_t no_step = ~std::size_t{0};  // labels a key that is wanted

  KeyGroups<std::size_t> items_;
  std::vector<bool> may_be_wanted_ = std::vector<bool>(std::size_t{1} << 23U);  // by a hash of the key
  bool wants_all_logged_ = false;
};

}  // namespace elek
