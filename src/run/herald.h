#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/backoff.h"
#include "load/session.h"

namespace elek {

// Tells the observer what is new in a report that a long run keeps changing, and each thing once.
class Herald {
 public:
  Herald(Session& session, const std::function<void(bool)>& on_update)
      : session_(session), on_update_(on_update) {}

  // Takes the warnings out of the report.
  void update();

  void outage(const std::string& subject, const Error& error);
  void recovery(const std::string& subject);

 private:
  void tell_progress();

  Session& session_;
  const std::function<void(bool)>& on_update_;
  std::set<std::string> warned_;
  std::map<std::string, std::string> troubles_;  // each with what to say when it is over
  std::map<std::string, std::string> outages_;
  std::map<std::string, std::int64_t> received_;
  Backoff progress_{second, 30 * second};
};

}  // namespace elek
