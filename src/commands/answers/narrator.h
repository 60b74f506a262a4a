// Puts what has happened to one key into the events of a Story, in data and in words.
#pragma once

#include "batch/table/loaded_table.h"
#include "commands/answers/stopped_rows.h"
#include "ledger/quarantine/quarantine.h"

namespace elek {

class Narrator {
 public:
  Narrator(ledger::KeyLog& log, const LoadedTable& table) : log_(log), table_(table) {}

  // First, and once.
  void tell(Past& past);
  void tell_of_entry(std::int64_t id, bool is_sure);
  void tell(const StoppedRows::Row& row);

  [[nodiscard]] std::vector<Story::Event> events() const;
  // "line 2 of a.csv"
  std::string place_of(const StoredRow& row);

 private:
  struct Told {
    RowPlace place;
    bool is_retry;
    Story::Event event;
  };

  Story::Event event_at(RowPlace place, std::string_view fate, std::string says);
  void tell(const Event& event, const KeyState& before, const KeyState& after);
  [[nodiscard]] Story::Event overruled(const KeyState& before, const KeyState& after) const;
  void tell_of_row(const Event& event, const KeyState& before, Story::Event& told);
  // Notes the columns, and returns them in words.
  std::string compare(std::string_view before, std::string_view after, Story::Event& told) const;
  // As in "undone by USER: the wrong export".
  std::string decision_on(std::int64_t batch, std::string_view action, std::string_view done);
  // Among those of the key log, by its batch and line.
  void insert(RowPlace place, Story::Event event);

  ledger::KeyLog& log_;
  const LoadedTable& table_;
  std::vector<Told> told_;
};

}  // namespace elek
