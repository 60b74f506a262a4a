#include "load/sifter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/unicode.h"

namespace elek {
namespace {

std::string list_of(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names.first(std::min<std::size_t>(names.size(), 10)))
    list += (list.empty() ? "" : ", ") + in_quotes(name);
  return names.size() > 10 ? fmt::format("{} and {} more", list, names.size() - 10) : list;
}

}  // namespace

struct Sifter::Pass {
  const std::string& name;
  const Screen& screen;
  std::uint64_t size;
  BatchMetrics::Earlier* earlier = nullptr;
  Sifted sifted;
  Outline outline;
  MarksSeen marks;
  std::optional<std::string> cut_short;
};

Sifter::Sifter(const Input& input, std::string table, Session& session)
    : input_(input),
      table_(std::move(table)),
      session_(session),
      names_(input.labels),
      sieve_(input.contract, input.spelling, input.rules) {}

Sieve Sifter::doubting_sieve() const {
  return {input_.contract, input_.spelling.doubting_marks(), input_.rules};
}

void Sifter::read(Reader& reader, const Sieve& sieve, ChunkSink& sink, Pass& pass) const {
  struct Slot {
    Chunk chunk;
    Verdict verdict;
    Sifted counts;
  };
  const std::size_t workers = pass.screen ? 1 : session_.resources.workers();
  std::vector<Slot> slots(slots_for(workers));
  BatchMetrics metrics(input_.contract, sieve, session_.resources);
  sink.begin();

  const auto work = [&](std::size_t index, std::size_t worker) {
    auto& [chunk, verdict, counts] = slots[index];
    reader.scan(chunk, worker);
    sieve.judge(chunk, verdict);
    if (pass.screen) pass.screen(chunk, verdict);
    counts = {.reasons = tally(verdict, chunk, pass.name)};
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      counts.quarantined += verdict.rejected(row) && !verdict.deferred(row) && !verdict.removal(row) ? 1 : 0;
      counts.unverified += verdict.deferred(row) ? 1 : 0;
      counts.repaired += verdict.repaired(row) && !verdict.rejected(row) ? 1 : 0;
    }
    metrics.work(chunk, verdict, index);
    sink.work(chunk, verdict, index, worker);
  };
  const auto consume = [&](std::size_t index) {
    const auto& [chunk, verdict, counts] = slots[index];
    pass.sifted.received += static_cast<std::int64_t>(chunk.rows());
    pass.sifted.quarantined += counts.quarantined;
    pass.sifted.unverified += counts.unverified;
    pass.sifted.repaired += counts.repaired;
    pass.sifted.reasons.add(counts.reasons);
    pass.marks |= verdict.marks;
    if (chunk.cut_short)
      pass.cut_short = fmt::format("the file ends without a line end in line {}, where {}",
                                   chunk.origins.back().line, *chunk.cut_short);
    metrics.consume(verdict, index);
    sink.consume(index);
    session_.observer.progress("reading", pass.name, chunk.file_position, pass.size);
  };
  run_stages(workers, {[&](std::size_t index) { return reader.cut(slots[index].chunk); }, work, consume,
                       [&](std::size_t worker) { sink.tidy(worker); }});
  pass.outline = reader.outline();
  pass.sifted.checks =
      metrics.results(metrics.counts(), table_, pass.name, pass.sifted.received, pass.earlier);
}

std::optional<Hold> Sifter::judge_outline(const Outline& outline, const std::string& name) const {
  if (outline.fault) return Hold{Cause::schema, *outline.fault, name};
  std::vector<std::string> required;
  std::vector<std::string> optional;
  for (std::size_t column = 0; column < names_.size(); ++column)
    if (!outline.present[column])
      (input_.contract.fields[column].required ? required : optional).push_back(names_.name(column));
  const bool none_found = required.size() + optional.size() == names_.size();
  if (!required.empty() || none_found) {
    std::string message =
        none_found ? "none of the contract's columns was found, such as " + in_quotes(names_.name(0))
                   : fmt::format("the required {} {} missing", list_of(required),
                                 required.size() == 1 ? "is" : "are");
    if (!outline.unknown.empty())
      message += fmt::format("; the file has {}; {}", list_of(outline.unknown),
                             std::ranges::all_of(outline.unknown, is_utf8)
                                 ? "if a column goes by another name, list that under the source's columns"
                                 : "set the source's encoding");
    if (none_found && outline.may_need_root)
      message += "; if the rows lie under one of these keys, set the source's root";
    return Hold{Cause::schema, std::move(message), name};
  }
  const std::string unknown = "columns that the contract does not know: " + list_of(outline.unknown);
  if (!outline.unknown.empty() && input_.hold_extra_columns)
    return Hold{
        Cause::schema,
        fmt::format("the batch has {}; add them to the contract, or set extra_columns to warn", unknown),
        name};
  // These name the table, not the file, so that a sender's habit is told once.
  if (!outline.unknown.empty()) session_.report.warn(fmt::format("{}: left out {}", table_, unknown));
  if (!optional.empty() && outline.has_header)
    session_.report.warn(fmt::format("{}: a file lacks {}, taken as null", table_, list_of(optional)));
  if (outline.note) session_.report.warn(fmt::format("{}: {}", table_, *outline.note));
  return std::nullopt;
}

Sifted Sifter::sift_again(Reader& reader, const std::string& name, bool marks_in_doubt, ChunkSink& sink,
                          const Screen& screen) const {
  Pass pass{name, screen, 0};
  if (marks_in_doubt) {
    read(reader, doubting_sieve(), sink, pass);
  } else {
    read(reader, sieve_, sink, pass);
  }
  return std::move(pass.sifted);
}

Sifted Sifter::sift(const File& file, const std::string& name, ChunkSink& sink, const Screen& screen) const {
  std::optional<Pass> pass(std::in_place, name, screen, file.size());
  const ReadRequest request{file, name, input_.read, names_, session_.resources};
  try {
    read(*open_reader(request), sieve_, sink, *pass);
    // Only the whole file shows whether its 1.234 may be a thousand. This is rare, so it is read twice then.
    const bool may_use_commas = pass->marks.comma || (pass->outline.semicolons && !pass->marks.point);
    if (pass->marks.unsure_point && may_use_commas)
      read(*open_reader(request), doubting_sieve(), sink, pass.emplace(name, screen, file.size()));
    pass->sifted.marks_in_doubt = may_use_commas;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {.hold = file_hold(error, name), .readable = false};
  }
  return conclude(*pass);
}

Sifted Sifter::sift_messages(Reader& reader, const std::string& name, ChunkSink& sink, const Screen& screen,
                             BatchMetrics::Earlier& earlier) const {
  Pass pass{name, screen, 0, &earlier};
  read(reader, sieve_, sink, pass);
  pass.outline.present.assign(names_.size(), true);
  return conclude(pass);
}

Sifted Sifter::conclude(Pass& pass) const {
  const std::string& name = pass.name;
  Sifted sifted = std::move(pass.sifted);
  sifted.header = pass.outline.header;
  sifted.ambiguous = pass.outline.fault.has_value();
  sifted.hold = judge_outline(pass.outline, name);
  if (!sifted.hold && pass.cut_short)
    sifted.hold = {
        Cause::file,
        *pass.cut_short + "; it seems cut short, so have it sent again, or end the line if it is whole",
        name};
  if (sifted.hold) sifted.checks.clear();
  if (!sifted.hold) sifted.hold = hold_for_checks(sifted.checks, name, sifted.reasons);
  return sifted;
}

std::optional<Hold> hold_for_checks(std::span<const CheckResult> checks, const std::string& name,
                                    const ReasonTally& reasons) {
  const auto failed = std::ranges::find(checks, Outcome::fail, &CheckResult::outcome);
  if (failed == checks.end()) return std::nullopt;
  return Hold{Cause::check, fmt::format("the check {} failed: {}", failed->name, failed->message), name,
              reasons};
}

Hold file_hold(const Error& fault, const std::string& name) { return {Cause::file, fault.describe(), name}; }

void report_batch_checks(const std::vector<CheckResult>& results, Report& report) {
  for (const CheckResult& result : results) {
    const auto same = [&](const CheckResult& known) {
      return known.name == result.name && known.on == result.on;
    };
    std::erase_if(report.checks,
                  [&](const CheckResult& known) { return same(known) && known.outcome == Outcome::pass; });
    if (result.outcome != Outcome::pass || std::ranges::none_of(report.checks, same))
      report.checks.push_back(result);
  }
}

}  // namespace elek
