#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/time/backoff.h"
#include "publish/alerts/sender.h"
#include "results/session.h"

namespace elek {

// Tells the observer what is new in a report that a long run keeps changing, and each thing once.
class FollowLogger {
 public:
  FollowLogger(Session& session, const std::function<void(bool)>& on_update)
      : session_(session), on_update_(on_update) {}

  // Takes the warnings out of the report.
  void update();

  void outage(const std::string& subject, const Error& error);
  void recovery(const std::string& subject);
  [[nodiscard]] bool has_outage() const { return !outages_.empty(); }
  [[nodiscard]] bool has_outage_beside_tables() const {
    return std::ranges::any_of(outages_, [](const auto& outage) { return outage.second.table.empty(); });
  }
  // Raises one alert for each outage that has gone on for a while.
  void tell_lasting_outages(AlertSender& alerts);

 private:
  void tell_progress();
  void tell_errors();

  Session& session_;
  const std::function<void(bool)>& on_update_;
  std::set<std::string> warned_;
  std::map<std::string, std::string> troubles_;  // each with what to say when it is over
  struct Outage {
    std::string what;
    Micros since = steady_now();
    bool is_told = false;
    std::string table;  // if it is the error of one
  };
  std::map<std::string, Outage> outages_;
  std::map<std::string, std::int64_t> received_;
  Backoff progress_{second, 30 * second};
};

}  // namespace elek
