// Runs the pipeline of the current folder, and prints what it has loaded.
#include <iostream>

#include "api/api.h"

int main() {
  const elek::Report report = elek::api::run({});
  for (const elek::TableReport& table : report.tables)
    std::cout << table.name << ": " << table.counts[elek::Fate::loaded] << " loaded\n";
  if (report.error) std::cerr << report.error->describe() << '\n';
  elek::api::shut_down();
  return static_cast<int>(elek::api::exit_of(report));
}
