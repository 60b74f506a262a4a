#pragma once

#include <filesystem>
#include <memory>

#include "results/report.h"

namespace elek {

// Prometheus metrics of one `elek run`. Whatever goes wrong with them is only a warning.
class Metrics {
 public:
  // `target` is a file, or with `follows` an address to serve them on, such as 127.0.0.1:9464.
  Metrics(const std::string& target, bool follows, Report& report);
  ~Metrics();

  void update(Report& report, bool in_outage);
  void finish(Report& report, int exit_code);

 private:
  struct Server;
  void write(Report& report, std::optional<int> exit_code, bool in_outage);

  std::filesystem::path file_;
  bool follows_;
  Micros started_ = now();
  Micros written_ = 0;
  std::unique_ptr<Server> server_;
};

}  // namespace elek
