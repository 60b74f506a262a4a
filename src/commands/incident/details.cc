#include "commands/incident/details.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/text.h"
#include "batch/loading/table_loader.h"
#include "commands/incident/incidents.h"
#include "ledger/publishing/builds.h"
#include "ledger/publishing/checks.h"
#include "ledger/quarantine/quarantine.h"
#include "ledger/tables/tables.h"
#include "spec/masked_report.h"

namespace elek {

namespace {

using Answers = std::vector<std::string>;

struct Diagnosis {
  std::string_view cause;
  const char* kind;
  const char* remedy;
};

constexpr auto diagnoses = std::to_array<Diagnosis>({
    {"file", "The data: the file itself is at fault.", "Mend the data: have the file sent again."},
    {"schema", "The contract: the file's columns are not those agreed.",
     "If the change was not meant, mend the data. If it was, evolve the contract or name the new column "
     "under the source's columns; elek contract diff says whom that breaks."},
    {"scale", "The data: a column has changed its unit, which no schema sees.",
     "Mend the data: have it sent again, or release it to quarantine and convert it there. Release it only "
     "if the values are true."},
    {"deleted", "The data: the file lacks many rows that are stored.",
     "Mend the data if the file is partial. Release it if the rows are really gone."},
    {"manifest", "The data: what arrived is not what was sent.",
     "Mend the data: have the file sent again. No change to the contract brings rows back."},
    {"gap", "An outage: messages were gone before they were read.",
     "Have them sent again. No change to the contract brings rows back."},
    {"check", "The data: a check on all of it has failed.",
     "Mend the data if rows are wrong or missing. Waive or release if it is true, and change the check if it "
     "will stay so."},
    {"escalation", "An outage: the validator does not answer. Nothing says that the data is wrong.",
     "Neither: restore the validator. Each run tries the rows again."},
    {"manual", "Not known: a person opened it.",
     "Mend the data if it breaks what was agreed, and evolve the contract if what was agreed has changed."},
});

// One rule that most rows break looks like a change at the sender's; scattered faults look like bad rows.
std::pair<std::string, std::string> diagnose(const IncidentDetails& details) {
  if (const auto* known = std::ranges::find(diagnoses, details.incident.cause, &Diagnosis::cause);
      known != diagnoses.end())
    return {known->kind, known->remedy};
  std::int64_t rows = 0;
  for (const ledger::Batch& batch : details.batches) rows += batch.counts.received;
  const std::vector<ReasonCount> reasons = details.reasons.sorted();
  if (!reasons.empty() && 2 * reasons[0].rows > rows)
    return {fmt::format("Perhaps the contract: {} of {} break the one rule {}.", grouped(reasons[0].rows),
                        counted(rows, "row"), reasons[0].example.rule),
            "Ask the producer whether it was meant. If so, evolve the contract and run again. If not, mend "
            "the data."};
  return {"The data: some rows break the contract.",
          "Mend the data: have it sent again, or release the batch and mend its quarantine."};
}

Answers written(const IncidentDetails& details) {
  Answers answers;
  for (const ledger::Batch& batch : details.batches) {
    const Counts& counts = batch.counts;
    std::string rest;
    for (std::size_t fate = std::to_underlying(Fate::duplicate); fate < fate_names.size(); ++fate)
      if (counts.fates[fate] != 0)
        rest += fmt::format(", {} {}", grouped(counts.fates[fate]), fate_names[fate]);
    answers.push_back(fmt::format("{}, version {}: {} of {} written{}{}", batch.name, batch.version,
                                  grouped(counts[Fate::loaded] + counts[Fate::updated]),
                                  counted(counts.received, "row"), rest,
                                  counts.lost != 0 ? fmt::format("; {} lost", grouped(counts.lost)) : ""));
  }
  if (!details.holds.empty()) answers.emplace_back("Later files of the table wait.");
  if (answers.empty()) answers.emplace_back("No batch was stopped for this, so the rows are in the table.");
  return answers;
}

Answers evidence(const IncidentDetails& details) {
  Answers answers;
  for (const Hold& hold : details.holds) answers.push_back(hold.batch + ": " + hold.message);
  for (const CheckResult& check : std::views::take(details.failures, 10))
    answers.push_back(fmt::format("{} {}: {}", check.name, check.window, check.message));
  for (const ReasonCount& reason : std::views::take(details.reasons.sorted(), 5))
    answers.push_back(fmt::format("{} by {} {}, such as line {}: {}", counted(reason.rows, "row"),
                                  reason.example.column, reason.example.rule, reason.line,
                                  reason.example.message));
  for (const Hold& hold : details.holds)
    for (const Hold::Sample& sample : hold.samples)
      if (!sample.raw.empty()) answers.push_back(fmt::format("line {}: {}", sample.line, sample.raw));
  return answers.empty() ? Answers{details.incident.title} : answers;
}

Answers affected_consumers(const IncidentDetails& details) {
  Answers names;
  for (const Consumer& consumer : details.pipeline.consumers)
    if (std::ranges::any_of(consumer.reads, [&](const std::string& read) {
          return read == details.incident.subject ||
                 std::ranges::contains(std::views::keys(details.models), read);
        }))
      names.push_back(consumer.contact.empty() ? consumer.name
                                               : fmt::format("{} ({})", consumer.name, consumer.contact));
  return names;
}

Answers affected(const IncidentDetails& details) {
  Answers answers;
  for (const auto& [model, published] : details.models)
    answers.push_back(
        fmt::format("model {}: {}", model, published ? "published" : "readers keep its last good version"));
  for (const std::string& consumer : affected_consumers(details)) answers.push_back("consumer " + consumer);
  return answers.empty() ? Answers{"No model or consumer of the pipeline."} : answers;
}

// The pipeline's word comes first. A member of the contract's team is a producer unless their role says
// otherwise.
Answers roles(const IncidentDetails& details) {
  std::map<std::string, Answers> people{{"consumers", affected_consumers(details)}};
  for (const TeamMember& member :
       details.table != nullptr ? details.table->team : std::vector<TeamMember>()) {
    const std::string role = to_lower(member.role);
    const char* part = role.contains("commander")  ? "commander"
                       : role.contains("platform") ? "platform"
                       : role.contains("consumer") ? "consumers"
                                                   : "producer";
    people[part].push_back(member.role.empty() ? member.name
                                               : fmt::format("{} ({})", member.name, member.role));
  }
  for (const auto& [role, names] : details.pipeline.roles) people[role] = {names};
  Answers answers;
  for (const char* role : {"commander", "producer", "consumers", "platform"})
    answers.push_back(fmt::format(
        "{}: {}", role, fmt::join(people[role].empty() ? Answers{"nobody is named"} : people[role], ", ")));
  return answers;
}
}  // namespace

IncidentDetails::IncidentDetails(Transaction& transaction, const Pipeline& pipeline, ledger::Incident opened)
    : pipeline(pipeline), incident(std::move(opened)), timeline(ledger::timeline(transaction, incident)) {
  const Masking& masking = masking_of(pipeline, incident.subject);
  incident.title = masked_title(pipeline, incident);
  for (ledger::IncidentEvent& event : timeline)
    if (event.who == "elek") event.text = masking(event.text);
  for (const TableSettings& known : pipeline.tables)
    table = known.subject.name == incident.subject ? &known : table;
  if (table != nullptr) table = &table->sender_or_first(incident.sender);
  const std::int64_t table_id =
      table != nullptr ? ledger::find_table(transaction, table->subject.target).value_or(0) : 0;
  batches = ledger::batches_of_incident(transaction, table_id, incident.id);
  std::erase_if(batches, [&](const ledger::Batch& batch) {
    return !incident.sender.empty() && batch.sender != incident.sender;
  });
  if (const auto hold = table != nullptr ? hold_of_copy(*table) : std::nullopt) holds.push_back(*hold);
  const std::vector<ledger::Batch> stopped = ledger::stopped_batches(transaction, table_id);
  for (const ledger::Batch& batch : batches) {
    Hold hold = ledger::read_hold(transaction, batch.id);
    masking.apply(hold);
    reasons.add(hold.evidence);
    open_rows += ledger::count_entries(transaction, batch.id, {});
    if (!std::ranges::contains(stopped, batch.id, &ledger::Batch::id)) continue;
    holds.push_back(hold);
    halted += batch.counts[Fate::halted];
  }
  if (incident.cause == "check") failures = ledger::standing_results(transaction, incident.subject);
  std::erase_if(failures, [&](const CheckResult& check) {
    return check.outcome != Outcome::fail || check.sender != incident.sender;
  });
  for (CheckResult& check : failures) masking.apply(check);
  std::set<std::string> reached{incident.subject};
  for (const ModelDefinition& model : pipeline.models) {
    if (model.name != incident.subject &&
        std::ranges::none_of(model.inputs, [&](const std::string& input) { return reached.contains(input); }))
      continue;
    reached.insert(model.name);
    models.emplace_back(model.name,
                        ledger::latest_build(transaction, model.name).value_or(ModelReport{}).published);
  }
}

std::string IncidentDetails::batch_ids() const {
  return fmt::format("{}", fmt::join(std::views::transform(batches, &ledger::Batch::id), ", "));
}

std::vector<std::string> IncidentDetails::unsettled() const {
  Answers faults;
  for (const Hold& hold : holds)
    faults.push_back(fmt::format("{} is still stopped, with {}: mend, release or discard it", hold.batch,
                                 counted(halted, "halted row")));
  if (open_rows != 0)
    faults.push_back(counted(open_rows, "row is", "rows are") +
                     " open in quarantine: replay or discard those that are rejected, and run again for "
                     "those that are unverified");
  if (!failures.empty())
    faults.push_back(
        fmt::format("the check {} still fails: mend the data and run, or waive it", failures[0].name));
  return faults;
}

std::vector<std::pair<std::string, Answers>> IncidentDetails::briefing() const {
  const auto [kind, remedy] = diagnose(*this);
  return {{"Data, contract or outage?", {kind}}, {"What shows it?", evidence(*this)},
          {"What was written?", written(*this)}, {"Who is affected?", affected(*this)},
          {"Who has which role?", roles(*this)}, {"Mend the data or evolve the contract?", {remedy}}};
}

void show_incident(const IncidentDetails& details, Report& report) {
  report.listings.push_back(incident_listing(details.pipeline, {&details.incident, 1}));
  auto briefing = details.briefing();
  if (const Answers faults = details.unsettled(); !faults.empty() && details.incident.closed_at.empty())
    briefing.emplace_back("What keeps it open?", faults);
  if (!details.incident.closed_at.empty())
    briefing.emplace_back("Why did it happen?",
                          Answers{details.incident.root_cause, "Fixed by " + details.incident.fix});
  Listing answers{"answers", {"question", "answer"}};
  for (const auto& [question, lines] : briefing)
    for (const std::string& line : lines)
      answers.rows.push_back(
          {Listing::Cell(&line == lines.data() ? question : "", Listing::Cell(question).json), line});
  Listing timeline{"timeline", {"at", "who", "event"}};
  for (const ledger::IncidentEvent& event : details.timeline)
    timeline.rows.push_back({event.at.substr(0, 19), event.who, event.text});
  report.listings.push_back(std::move(answers));
  report.listings.push_back(std::move(timeline));
}

}  // namespace elek
