// What a drill is asked, and what it finds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time/calendar.h"
#include "results/fates.h"

namespace elek {

// What is empty is chosen by the drill.
struct DrillOptions {
  std::string table;
  std::string batch;
  std::int64_t batches = 0;  // only the newest so many
  std::vector<std::string> faults;
  std::string share;  // of the batch's rows that a fault hits
  std::string where;  // or a condition that picks them
  std::string column;
  std::string group;  // "region=north"
  std::string schedule = "batch";
  std::string scratch;
  std::int64_t seed = 1;
  bool sweep = false;
};

struct Alarm {
  std::string stage;  // rows, batch, table or model
  std::string name;   // a check, a hold's cause, or a rule
  std::string on;
  std::string place;  // a window or batch
  std::string message;

  // Whatever its message says.
  [[nodiscard]] bool is_among(const std::vector<Alarm>& alarms) const;
};

enum class Impact : std::uint8_t { absorbed, caught, silent };
constexpr std::array<std::string_view, 3> impact_names{"absorbed", "caught", "silent"};
constexpr std::string_view name_of(Impact impact) { return impact_names[std::to_underlying(impact)]; }

// A model as it would be if the damaged batch were let through.
struct ModelDamage {
  struct Move {
    std::string cell;
    double clean;
    double damaged;
  };
  std::string name;
  bool served = false;  // a consumer reads it, or no other model does
  std::int64_t clean_rows = 0;
  std::int64_t rows = 0;
  std::int64_t cells = 0;
  std::int64_t wrong = 0;
  std::int64_t missing = 0;
  std::int64_t extra = 0;
  std::vector<Move> moves;  // the largest

  [[nodiscard]] std::int64_t spoilt() const { return wrong + missing + extra; }
};

struct Detection {
  std::string schedule;
  std::optional<Alarm> alarm;
  std::int64_t windows_later = 0;
  Micros delay = 0;
};

struct FaultReport {
  std::string name;
  std::string description;
  std::int64_t rows = 0;
  Impact impact = Impact::absorbed;  // the worst of any schedule
  std::vector<Detection> detections;
  Counts fates;
  std::vector<ModelDamage> models;
  std::string proposal;  // YAML
};

struct TableDrill {
  struct Loss {
    std::int64_t rows;
    Impact impact;
    std::string caught_by;
  };
  std::string table;
  std::string batch;
  std::int64_t rows = 0;
  std::vector<FaultReport> faults;
  std::vector<Loss> sweep;

  std::string sweep_proposal;

  // The least and greatest loss of each stretch that was silent.
  [[nodiscard]] std::vector<std::pair<std::int64_t, std::int64_t>> unseen_bands() const;
};

struct DrillReport {
  struct Schedule {
    std::string name;
    std::int64_t runs = 0;
    std::int64_t rows_read = 0;  // from files and by models, over the clean history
  };
  std::int64_t seed = 0;
  std::vector<TableDrill> tables;
  std::vector<Schedule> schedules;
  std::vector<Alarm> false_alarms;

  [[nodiscard]] std::int64_t count(Impact impact) const;
};

}  // namespace elek
