#include "commands/check/check_files.h"

#include "commands/check/repeated_keys.h"
#include "spec/parents.h"

namespace elek {

namespace {

void check_by_hashes(const CheckJob& job, Session& session, TableReport& result) {
  const RowLayout layout = job.input.layout();
  const BatchJudge judge(job.input, result.name, session);
  RepeatedKeys keys(layout, session.resources);
  for (const std::string& name : job.files) {
    const auto judgement = judge_for_check(job, judge, name, keys, result, session.report);
    if (!judgement) continue;
    keys.accept(name);
    report_batch_checks(judgement->checks, session.report);
    ++result.batches.committed;
    result.counts.received += judgement->received;
    result.counts.repaired += judgement->repaired;
    result.counts[Fate::quarantined] += judgement->quarantined;
    result.reasons.add(judgement->reasons);
    result.repairs += judgement->repairs;

    result.counts[Fate::loaded] += judgement->received - judgement->quarantined;
  }
  keys.settle(result);
}

void refuse_overwriting_input(const CheckJob& job) {
  std::error_code code;
  for (const std::string& output : {job.accepted, job.rejects})
    for (const std::string& name : job.files)
      if (!output.empty() && std::filesystem::equivalent(output, name, code))
        throw Error(ErrorKind::usage, "this is one of the files to check, so it is not overwritten", {output},
                    "give the output another name");
  if (!job.accepted.empty() && job.accepted == job.rejects)
    throw Error(ErrorKind::usage, "--accepted and --rejects name the same file", {},
                "give each a name of its own");
}
}  // namespace

std::optional<Judgement> judge_for_check(const CheckJob& job, const BatchJudge& judge,
                                         const std::string& name, ChunkSink& sink, TableReport& result,
                                         Report& report) {
  Judgement judgement;
  try {
    judgement = judge.judge_file(job.data ? File::temporary() : job.named->open(name), {name}, sink);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    judgement.hold = file_hold(error, name);
  }
  report.warn_of(judgement.warnings);
  if (!judgement.hold) judgement.hold = hold_for(judgement.outline.surprises, name);
  if (judgement.hold) {
    report_batch_checks(judgement.checks, report);
    ++result.batches.held;
    result.counts += Counts::all_halted(judgement.received);
    result.holds.push_back(std::move(*judgement.hold));
    return std::nullopt;
  }
  return judgement;
}

void check_files(CheckJob job, Session& session) {
  std::optional<NamedFiles> named;
  if (job.named == nullptr) job.files = (job.named = &named.emplace(job.files))->names();
  refuse_overwriting_input(job);
  job.input.shaping.require_batches(false, !job.data);
  if (job.data) {
    job.files = {"data"};
    job.input.read.stand_in = [&job](const ReadRequest& request) {
      return module<ArrowModule>().open_data(job.data, request.columns);
    };
  }
  TableContract& contract = job.input.contract;
  for (const Relationship& link : contract.relationships)
    give_up(contract, link, "check sees one table; run upholds it");

  TableReport result{.name = contract.name, .not_enforced = job.input.not_enforced()};
  const bool has_unique =
      !contract.unique.empty() && (contract.unique.size() > 1 || contract.unique != contract.key);
  if (has_unique || !contract.checks.empty() || !job.accepted.empty() || !job.rejects.empty() ||
      job.rows != nullptr || !job.input.flattener->unnest().empty()) {
    check_in_store(job, session, result);
  } else {
    check_by_hashes(job, session, result);
  }
  session.report.tables.push_back(std::move(result));
}

}  // namespace elek
