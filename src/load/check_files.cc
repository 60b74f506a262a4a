#include "load/check_files.h"

#include "load/key_census.h"
#include "pipeline/parents.h"

namespace elek {

namespace {

void check_by_hashes(const CheckJob& job, Session& session, TableReport& result) {
  const RowLayout layout = job.input.layout();
  const Sifter sifter(job.input, result.name, session);
  KeyCensus census(layout, session.resources);
  for (const std::string& name : job.files) {
    const auto sifted = sift_for_check(job, sifter, name, census, result, session.report);
    if (!sifted) continue;
    census.accept(name);
    result.counts[Fate::loaded] += sifted->received - sifted->quarantined;
  }
  census.settle(result);
}

void refuse_overwriting_input(const CheckJob& job) {
  std::error_code code;
  for (const std::string& output : {job.accepted, job.rejects})
    for (const std::string& name : job.files)
      if (!output.empty() && std::filesystem::equivalent(output, name, code))
        throw Error(ErrorKind::usage, "this is one of the files to check, so it is not overwritten",
                    {output});
  if (!job.accepted.empty() && job.accepted == job.rejects)
    throw Error(ErrorKind::usage, "--accepted and --rejects name the same file");
}
}  // namespace

std::optional<Sifted> sift_for_check(const CheckJob& job, const Sifter& sifter, const std::string& name,
                                     ChunkSink& sink, TableReport& result, Report& report) {
  Sifted sifted;
  try {
    sifted = sifter.sift(job.data ? File::temporary() : open_argument(name), name, sink);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    sifted.hold = file_hold(error, name);
  }
  report_batch_checks(sifted.checks, report);
  if (sifted.hold) {
    ++result.batches.held;
    result.counts += Counts::all_halted(sifted.received);
    result.holds.push_back(std::move(*sifted.hold));
    return std::nullopt;
  }
  ++result.batches.committed;
  result.counts.received += sifted.received;
  result.counts.repaired += sifted.repaired;
  result.counts[Fate::quarantined] += sifted.quarantined;
  result.reasons.add(sifted.reasons);
  return sifted;
}

void check_files(CheckJob job, Session& session) {
  job.files = expand_arguments(job.files);
  refuse_overwriting_input(job);
  if (job.data) {
    job.files = {"data"};
    job.input.read.stand_in = [&job](const ReadRequest& request) {
      return open_data(job.data, request.columns);
    };
  }
  TableContract& contract = job.input.contract;
  for (const Relationship& link : contract.relationships)
    give_up(contract, link, "check sees one table; run upholds it");

  TableReport result{.name = contract.name, .not_enforced = job.input.not_enforced()};
  const bool has_unique =
      !contract.unique.empty() && (contract.unique.size() > 1 || contract.unique != contract.key);
  if (has_unique || !contract.checks.empty() || !job.accepted.empty() || !job.rejects.empty() ||
      job.rows != nullptr) {
    check_in_store(job, session, result);
  } else {
    check_by_hashes(job, session, result);
  }
  session.report.tables.push_back(std::move(result));
}

}  // namespace elek
