#include "batch/judging/batch_judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <ranges>
#include "base/parallel.h"
#include "base/text.h"
#include "base/unicode.h"
#include "judge/forgotten/screening.h"
#include "judge/protect.h"
#include "judge/sum_finder.h"
#include "read/bytes/expansion.h"
#include "types/line.h"

namespace elek {
namespace {

std::string list_of(std::span<const std::string> names, Secrecy secrecy = Secrecy::none) {
  std::string list;
  for (const std::string& name : names.first(std::min<std::size_t>(names.size(), 10)))
    list += (list.empty() ? "" : ", ") + shown_name(name, secrecy);
  return names.size() > 10 ? fmt::format("{} and {} more", list, names.size() - 10) : list;
}

Surprise surprise_at_subtotals(std::int64_t line) {
  return {
      Sign::subtotals,
      fmt::format("its other rows add up to twice the one in line {}, so they seem to include subtotals, "
                  "which would count twice; have it sent without them or, if all are data, release the batch",
                  line)};
}

// A key of JSON may be data, such as a person's name, and so may a first row that was taken for the header.
void mask_unknown(const Input& input, Outline& outline) {
  const auto known = std::ranges::count(outline.present, true);
  // One or two cells of a row may be the name of a column by chance, as "email" is in the column channel.
  const bool is_a_header = outline.has_header ? known == std::ssize(outline.present) ||
                                                    (known > 1 && 2 * known > std::ssize(outline.present))
                                              : known != 0;
  for (std::string& name : outline.unknown)
    if (input.masking && (!is_a_header || (!outline.has_header && name.contains(' ')) ||
                          shown_name(name, Secrecy::values) == masked_text))
      name = masked_text;
}

std::string describe_absent_columns(const Input& input, const Outline& outline,
                                    std::span<const std::string> required, bool none_found) {
  std::string message =
      none_found
          ? "none of the contract's columns was found, such as " + in_quotes(input.flattener->names().name(0))
          : fmt::format("the required {} {} missing", list_of(required), required.size() == 1 ? "is" : "are");
  const std::string example =
      required.empty() ? "" : fmt::format(", as in columns: {{{}: NAME}}", required[0]);
  if (!outline.unknown.empty() && !(none_found && input.masking))
    message +=
        fmt::format("; the {} has {}; {}", outline.noun, list_of(outline.unknown, input.masking.secrecy()),
                    std::ranges::all_of(outline.unknown, is_utf8)
                        ? "if a column goes by another name, list that under the source's columns" + example
                        : "set the source's encoding");
  if (none_found && input.masking && !outline.unknown.empty())
    message += "; if a column goes by another name, list that under the source's columns" + example;
  if (none_found && outline.delimiter != 0)
    message += "; if it has no header, set the source's header to none";
  if (none_found && outline.may_need_root)
    message += "; if the rows lie under one of these keys, set the source's root";
  return message;
}

// Text that is cut from its file is no more than its bytes. Other cells may each stand for one stored value.
std::uint64_t expanded_bytes(const Chunk& chunk) {
  std::uint64_t bytes = chunk.bytes.size();
  if (bytes != 0 && !chunk.records) return bytes;
  for (const Cells& cells : chunk.columns)
    for (const Value value : cells.values)
      bytes += cells.typed || value.is_null() ? sizeof(std::int64_t) : value.text().size();
  // Parquet has no such bytes, and packs a sound column of one value into next to nothing.
  return chunk.bytes.size() == 0 ? bytes / 8 : bytes;
}

Judgement counts_of(const Chunk& chunk, const Verdict& verdict, const std::string& batch) {
  Judgement counts{.reasons = tally(verdict, chunk, batch), .repairs = verdict.repairs(chunk)};
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    counts.quarantined += verdict.quarantined(row) ? 1 : 0;
    counts.forgotten += verdict.forgotten(row) ? 1 : 0;
    counts.unverified += verdict.deferred(row) ? 1 : 0;
    counts.repaired += verdict.repaired(row) && !verdict.rejected(row) ? 1 : 0;
  }
  return counts;
}

// What was taken for a header or a title may be the row of someone who is forgotten.
void take_out_forgotten(const ForgottenValues& forgotten, Outline& outline) {
  const auto without_it = [&](std::optional<std::string>& message) {
    if (message && has_forgotten_value(forgotten, *message))
      message = without_quoted(*message, [](std::string_view) { return false; });
  };
  without_it(outline.note);
  without_it(outline.fault);
  if (!has_forgotten_value(forgotten, fmt::format("{}", fmt::join(outline.unknown, ",")), Rarity::address) &&
      (std::ranges::count(outline.present, true) > 1 || !has_forgotten_value(forgotten, outline.header)))
    return;
  outline.header = outline.has_header ? "" : outline.header;
  std::ranges::fill(outline.unknown, masked_text);
}

}  // namespace

struct BatchJudge::Pass {
  BatchFacts batch;
  std::uint64_t size;
  BatchMetrics::Earlier* earlier = nullptr;
  bool is_flat = false;  // its reader gives the contract's columns
  std::string name{batch.name};
  Flattener::Findings nested;
  Judgement judgement;
  Outline outline;
  std::optional<std::string> cut_short;
  std::optional<SumFinder> sums;     // if they are looked for
  std::unique_ptr<Expansion> cells;  // of a file
};

BatchJudge::BatchJudge(const Input& input, std::string table, Session& session, ExternalValidator validator,
                       const ForgottenValues* forgotten, Doubts doubts)
    : input_(input),
      table_(std::move(table)),
      session_(session),
      validator_(std::move(validator)),
      forgotten_(forgotten),
      doubts_(doubts),
      row_judge_(input, doubts) {}

void BatchJudge::read(Reader& reader, const RowJudge& judge, ChunkSink& sink, Pass& pass) const {
  struct Slot {
    Chunk chunk;
    Verdict verdict;
    Judgement counts;
    Flattener::Findings nested;
    SumFinder::Part sums;
  };
  const std::size_t workers = validator_ ? 1 : session_.resources.workers();
  std::vector<Slot> slots(slots_for(workers));
  BatchMetrics metrics(input_.sent, judge, session_.resources);
  sink.begin();

  const auto work = [&](std::size_t index, std::size_t worker) {
    auto& [chunk, verdict, counts, nested, sums] = slots[index];
    reader.scan(chunk, worker);
    nested = {};
    if (!pass.is_flat) input_.flattener->flatten(chunk, nested);
    if (pass.cells) pass.cells->add(expanded_bytes(chunk));
    std::optional<Screening> screening;
    if (forgotten_ != nullptr && !forgotten_->empty()) screening.emplace(*forgotten_, chunk);
    judge.judge(chunk, verdict, pass.batch);
    if (pass.sums) sums = pass.sums->measure(chunk, verdict);
    metrics.work(chunk, verdict, index);
    if (screening) screening->apply(judge, chunk, verdict, pass.batch);
    if (validator_) validator_(chunk, verdict);
    protect(input_, chunk);
    counts = counts_of(chunk, verdict, pass.name);
    if (screening) counts.learnt_keys = std::move(screening->learnt);
    sink.work(chunk, verdict, index, worker);
    if (const std::shared_ptr<Chunk> records = std::exchange(chunk.empty_records, nullptr)) {
      Verdict unheard;
      judge.judge(*records, unheard, pass.batch);
      protect(input_, *records);
      sink.work_on_empty_records(*records, worker);
    }
  };
  const auto consume = [&](std::size_t index) {
    const auto& [chunk, verdict, counts, nested, sums] = slots[index];
    if (chunk.rows() != 0) {
      if (pass.judgement.received == 0) pass.judgement.first_line = chunk.origins.front().line;
      pass.judgement.last_line = chunk.origins.back().line;
    }
    if (pass.sums) pass.sums->add(sums);
    pass.judgement.received += static_cast<std::int64_t>(chunk.rows());
    pass.judgement.quarantined += counts.quarantined;
    pass.judgement.unverified += counts.unverified;
    pass.judgement.repaired += counts.repaired;
    pass.judgement.repairs += counts.repairs;
    pass.judgement.reasons.add(counts.reasons);
    pass.judgement.forgotten += counts.forgotten;
    pass.judgement.learnt_keys.insert(counts.learnt_keys.begin(), counts.learnt_keys.end());
    pass.nested.add(nested);
    pass.judgement.marks |= verdict.marks;
    if (chunk.cut_short)
      pass.cut_short = fmt::format("the file ends without a line end in line {}, where {}",
                                   record_line(chunk.origins.back().line), *chunk.cut_short);
    metrics.consume(verdict, index);
    sink.consume(index);
    session_.observer.progress("reading", pass.name, chunk.file_position, pass.size);
  };
  run_stages(workers, {[&](std::size_t index) { return reader.cut(slots[index].chunk); }, work, consume,
                       [&](std::size_t worker) { sink.tidy(worker); }});
  pass.outline = reader.outline();
  input_.flattener->amend(pass.outline, pass.nested);
  pass.judgement.checks =
      metrics.results(metrics.counts(), table_, pass.name, pass.judgement.received, pass.earlier);
}

std::optional<Hold> BatchJudge::judge_outline(Outline outline, const std::string& name,
                                              std::vector<std::string>& warnings) const {
  if (outline.fault) return Hold{Cause::schema, input_.masking(*outline.fault), name};
  mask_unknown(input_, outline);
  std::vector<std::string> required;
  std::vector<std::string> optional;
  std::vector<std::string> derived;
  for (std::size_t column = 0; column < input_.labels.size(); ++column) {
    const bool is_derived = input_.shaping.derivation_of(column) != nullptr;
    if (outline.present[column] == is_derived)
      (is_derived                            ? derived
       : input_.sent.fields[column].required ? required
                                             : optional)
          .push_back(names().name(column));
  }
  const bool none_found =
      required.size() + optional.size() + input_.shaping.derived.size() == input_.labels.size();
  if (!required.empty() || none_found) {
    return Hold{Cause::schema, describe_absent_columns(input_, outline, required, none_found), name};
  }
  const std::string unknown =
      "columns that the contract does not know: " + list_of(outline.unknown, input_.masking.secrecy());
  if (!outline.unknown.empty() && input_.hold_extra_columns)
    return Hold{
        Cause::schema,
        fmt::format("the batch has {}; add them to the contract, or set extra_columns to warn", unknown),
        name};
  // These name the table, not the file, so that a sender's habit is told once.
  if (!outline.unknown.empty()) warnings.push_back(fmt::format("{}: left out {}", table_, unknown));
  if (!optional.empty() && outline.has_header)
    warnings.push_back(
        fmt::format("{}: a {} lacks {}, taken as null", table_, outline.noun, list_of(optional)));
  if (!derived.empty() && outline.has_header)
    warnings.push_back(fmt::format("{}: left out what a {} has under {}, which is derived", table_,
                                   outline.noun, list_of(derived)));
  if (outline.note) warnings.push_back(fmt::format("{}: {}", table_, input_.masking(*outline.note)));
  return std::nullopt;
}

BatchJudge BatchJudge::asking(ExternalValidator first) const {
  auto both = [first = std::move(first), own = validator_](const Chunk& chunk, Verdict& verdict) {
    first(chunk, verdict);
    if (own) own(chunk, verdict);
  };
  return {input_, table_, session_, std::move(both), forgotten_, doubts_};
}

Judgement BatchJudge::judge_again(Reader& reader, const BatchFacts& batch, Doubts doubts,
                                  ChunkSink& sink) const {
  Pass pass{.batch = batch, .size = 0, .is_flat = true};
  // The order may have been set since, to answer that very doubt.
  doubts.dots = doubts.dots && input_.spelling.date_order == DateOrder::undeclared;
  if (doubts != doubts_) {
    read(reader, RowJudge(input_, doubts), sink, pass);
  } else {
    read(reader, row_judge_, sink, pass);
  }
  return std::move(pass.judgement);
}

Judgement BatchJudge::judge_file(const File& file, const BatchFacts& batch, ChunkSink& sink) const {
  const std::string name(batch.name);
  std::optional<Pass> pass(std::in_place, batch, file.size());
  const ReadRequest request{file, name, input_.read, names(), session_.resources};
  try {
    // Only the whole file shows whether its 1.234 may be a thousand, or a row is the sum of the others. Both
    // are rare, so it is read again then.
    std::optional<RowJudge> doubting;
    Doubts doubts = doubts_;
    for (BatchFacts facts = batch;; pass.emplace(facts, file.size())) {
      if (facts.sum_lines.empty() && !input_.spelling.load_totals && input_.flattener->unnest().empty())
        pass->sums.emplace(input_.sent);
      pass->cells = std::make_unique<Expansion>(file, Expansion::times_allowed_for_cells);
      read(*open_reader(request), doubting ? *doubting : row_judge_, sink, *pass);
      const MarksSeen& marks = pass->judgement.marks;
      // Spreadsheets write semicolons where the comma marks decimals.
      doubts = doubts | marks.doubts() |
               Doubts{.points = (pass->outline.delimiter == ';' || input_.spelling.is_mark_unknown) &&
                                !marks.point};
      pass->judgement.doubts = doubts;
      if (!doubting && marks.has_taken(doubts)) {
        doubting.emplace(input_, doubts);
        continue;
      }
      SumFinder::Findings sums = pass->sums ? pass->sums->findings() : SumFinder::Findings();
      if (sums.grand_total != 0) pass->outline.surprises.push_back(surprise_at_subtotals(sums.grand_total));
      if (sums.lines.empty()) break;
      facts.sum_lines = std::move(sums.lines);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    Hold hold = file_hold(error, name);
    input_.masking.apply(hold);
    return {.hold = std::move(hold), .readable = false};
  }
  return conclude(*pass);
}

Judgement BatchJudge::judge_messages(Reader& reader, const std::string& name, ChunkSink& sink,
                                     BatchMetrics::Earlier& earlier) const {
  Pass pass{{name}, 0, &earlier};
  read(reader, row_judge_, sink, pass);
  std::vector<bool> present = std::exchange(pass.outline.present, std::vector(input_.labels.size(), true));
  pass.outline.fault.reset();
  Judgement judgement = conclude(pass);
  judgement.outline.present = std::move(present);
  return judgement;
}

Judgement BatchJudge::judge_rows(Reader& reader, const std::string& name, std::uint64_t size, ChunkSink& sink,
                                 BatchMetrics::Earlier* earlier) const {
  Pass pass{{name}, size, earlier};
  read(reader, row_judge_, sink, pass);
  return conclude(pass);
}

Judgement BatchJudge::conclude(Pass& pass) const {
  const std::string& name = pass.name;
  Judgement judgement = std::move(pass.judgement);
  if (forgotten_ != nullptr) take_out_forgotten(*forgotten_, pass.outline);
  judgement.header = input_.protection.seal(pass.outline.header);
  if (pass.nested.empty_records != 0)
    judgement.warnings.push_back(
        empty_records_warning(input_, pass.earlier != nullptr ? table_ : name, pass.nested.empty_records));
  judgement.ambiguous = pass.outline.fault.has_value();
  judgement.hold = judge_outline(pass.outline, name, judgement.warnings);
  if (!judgement.hold && pass.cut_short)
    judgement.hold = {
        Cause::file,
        *pass.cut_short + "; it seems cut short, so have it sent again, or end the line if it is whole",
        name};
  if (judgement.hold) judgement.checks.clear();
  if (!judgement.hold) judgement.hold = hold_for_checks(judgement.checks, name, judgement.reasons);
  judgement.doubts = judgement.doubts | doubts_;
  judgement.outline = std::move(pass.outline);
  mask_unknown(input_, judgement.outline);
  judgement.of_records = std::move(pass.nested.of_records);
  return judgement;
}

std::string empty_records_warning(const Input& input, const std::string& batch, std::int64_t records) {
  return fmt::format("{}: {} no element in {}, and so no row", batch,
                     counted(records, "record has", "records have"), input.flattener->unnest());
}

std::optional<Hold> hold_for_checks(std::span<const CheckResult> checks, const std::string& name,
                                    const ReasonTally& reasons) {
  const auto failed = std::ranges::find(checks, Outcome::fail, &CheckResult::outcome);
  if (failed == checks.end()) return std::nullopt;
  return Hold{Cause::check, fmt::format("the check {} failed: {}", failed->name, failed->message), name,
              reasons};
}

std::optional<Hold> hold_for(std::span<const Surprise> surprises, const std::string& name) {
  constexpr std::size_t told_max = 5;
  if (surprises.empty()) return std::nullopt;
  const auto told =
      surprises | std::views::take(told_max) | std::views::transform([](const Surprise& surprise) {
        return fmt::format("{} [{}]", surprise.message, name_of(surprise.sign));
      });
  return Hold{
      cause_of(surprises[0].sign),
      fmt::format(
          "{}{}", fmt::join(told, ". Also, "),
          surprises.size() > told_max ? fmt::format(". And {} more", surprises.size() - told_max) : ""),
      name};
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
