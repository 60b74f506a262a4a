#pragma once

#include <map>

#include "feeds/files/file_source.h"

namespace elek::drill {

// A real file, and when it came.
struct Delivery {
  SourceFile file;
  Micros arrival;
  Micros period_end;  // when a run for its period would start
};

// What the pipeline has been sent. It is listed once, so that all trials see the same.
class History {
 public:
  // `newest` is how many files of each table to keep, or 0 for all.
  History(const Pipeline& pipeline, std::int64_t newest, Session& session);

  [[nodiscard]] const std::vector<Delivery>& of(const std::string& table) const {
    return deliveries_.at(table);
  }
  // The batch with this name or ending, if the table has one.
  [[nodiscard]] const Delivery* find(const std::string& table, const std::string& batch) const;
  // From the middle on, the first that has a history to be compared with.
  [[nodiscard]] const Delivery& typical(const TableSettings& table) const;

  // The totals that an honest sender would have given.
  [[nodiscard]] const std::string& manifest_of(const TableSettings& table, const std::string& file) const;

  // One run: when it starts, and the last arrival that it sees.
  struct Turn {
    Micros time;
    Micros sees;
  };
  [[nodiscard]] std::vector<Turn> turns(bool on_each_arrival) const;

  // Deliveries and damage go by the label of a table and its sender.
  [[nodiscard]] const TableSettings& sender(const std::string& label) const;

  const Pipeline& pipeline;

 private:
  Session& session_;
  std::map<std::string, std::vector<Delivery>> deliveries_;
  mutable std::map<std::pair<std::string, std::string>, std::string> manifests_;
};

// The table's window, or else what one of its files covers.
Period period_of(const TableSettings& table, const SourceFile& file);

}  // namespace elek::drill
