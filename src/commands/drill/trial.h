#pragma once

#include "commands/drill/isolated_pipeline.h"
#include "commands/drill/snapshot.h"

namespace elek::drill {

// A pipeline and a schedule, and what the clean history does under them.
class Trials {
 public:
  // Plays the clean history.
  Trials(Setting document, const History& history, std::string scratch, std::string schedule,
         Session& session);

  struct Outcome {
    Impact impact;
    Detection detection;
    Counts fates;  // of the damaged batches, when the alarm came or else in the end
    std::vector<ModelDamage> models;
  };
  // Plays it again, in a store of its own. After an alarm the rest is let through, to see what it would
  // spoil.
  [[nodiscard]] Outcome suffer(const Damage& damage) const;

  // Whether the clean history raises an alarm, or has a row rejected, that it does not under the other.
  [[nodiscard]] bool is_noisier_than(const Trials& other) const;

  DrillReport::Schedule schedule;
  std::vector<Alarm> false_alarms;

 private:
  class TrialRun;

  // The clean history as it stands once a time is reached.
  [[nodiscard]] const Snapshot& clean_at(Micros sees) const;

  Setting document_;
  const History& history_;
  std::string scratch_;
  Session& session_;
  std::vector<History::Turn> turns_;
  std::vector<std::vector<TableReport>> after_turn_;
  mutable std::map<Micros, Snapshot> clean_;
};

}  // namespace elek::drill
