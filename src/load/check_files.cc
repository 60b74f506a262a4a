#include "load/check_files.h"

#include <unistd.h>

#include <filesystem>

#include "load/key_census.h"

namespace elek {
namespace {

Sifted sift_file(const Sifter& sifter, const std::string& name, ChunkSink& sink) {
  try {
    return sifter.sift(name == "-" ? File::copy_of_stream(STDIN_FILENO) : File::open(name), name, sink);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {.hold = file_hold(error, name)};
  }
}

}  // namespace

void check_files(const CheckJob& job, Session& session) {
  for (const std::string& name : job.files)
    if (std::error_code code; name != "-" && !std::filesystem::exists(name, code))
      throw Error(ErrorKind::usage, "there is no such file", {name});
  TableReport result{.name = job.input.contract.name, .not_enforced = job.input.not_enforced()};
  const RowLayout layout = job.input.layout();
  const Sifter sifter(job.input, result.name, session);
  KeyCensus census(layout, session.resources);
  for (const std::string& name : job.files) {
    Sifted sifted = sift_file(sifter, name, census);
    report_batch_checks(sifted.checks, session.report);
    if (sifted.hold) {
      ++result.batches.held;
      result.counts += Counts::all_halted(sifted.received);
      result.holds.push_back(std::move(*sifted.hold));
      continue;
    }
    census.accept(name);
    ++result.batches.committed;
    result.counts.received += sifted.received;
    result.counts.repaired += sifted.repaired;
    result.counts[Fate::quarantined] += sifted.quarantined;
    result.counts[Fate::loaded] += sifted.received - sifted.quarantined;
    result.reasons.add(sifted.reasons);
  }
  census.settle(result);
  session.report.tables.push_back(std::move(result));
}

}  // namespace elek
