#include "commands/incident/close.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/writing/source.h"
#include "commands/incident/incidents.h"
#include "ledger/privacy/written.h"
#include "ledger/runs.h"
#include "types/expr/typing.h"

namespace elek {

namespace {

std::optional<Manifest> totals_given(const Closing& closing, const TableContract& contract) {
  if (closing.rows.empty() && closing.sums.empty()) return std::nullopt;
  Manifest claimed;
  if (!closing.rows.empty()) claimed.rows = Setting(Setting::Shape::scalar, {"--rows"}, closing.rows).count();
  Setting sums(Setting::Shape::map, {"--sum"});
  for (const std::string& sum : closing.sums) {
    const std::size_t sign = sum.rfind('=');
    if (sign == std::string::npos)
      throw Error(ErrorKind::usage, "--sum takes a column and its sum, such as amount=375.47");
    sums.add(sum.substr(0, sign), {"--sum"}, {Setting::Shape::scalar, {"--sum"}, sum.substr(sign + 1)});
  }
  for (const Setting& entry : sums.entries()) claimed.sums.push_back(read_sum(entry, contract));
  return claimed;
}

// `batch_ids` is empty for the whole table.
Manifest stored_totals(Transaction& transaction, const Subject& table, const std::string& batch_ids,
                       Manifest wanted) {
  std::string outputs = "count(*)";
  std::vector<Type> types{{Kind::integer}};
  for (const Manifest::Sum& sum : wanted.sums) {
    const Expr total = typing::sum_of(Expr::column(table.columns, sum.column), true);
    outputs += ", " + transaction.dialect().sql(total);
    types.push_back(total.type);
  }
  transaction.select(fmt::format("SELECT {} FROM {}{}", outputs, transaction.dialect().table(table.target),
                                 batch_ids.empty() ? "" : " WHERE _elek_batch IN (" + batch_ids + ')'),
                     types, [&](std::span<const Value> row) {
                       wanted.rows = row[0].integer();
                       for (std::size_t index = 1; index < row.size(); ++index)
                         wanted.sums[index - 1].digits =
                             row[index].is_null() ? 0 : summand(row[index], types[index]);
                     });
  return wanted;
}

bool is_discarded(const IncidentDetails& details, const std::string& name) {
  auto versions =
      details.batches | std::views::filter([&](const ledger::Batch& batch) { return batch.name == name; });
  return !versions.empty() && std::ranges::all_of(versions, [](const ledger::Batch& batch) {
    return batch.state == "discarded" && batch.counts.received == batch.counts[Fate::halted];
  });
}

struct Reconciliation {
  std::vector<std::string> faults;
  std::vector<std::string> proofs;
};

Reconciliation reconcile(Transaction& transaction, const IncidentDetails& details, const Closing& closing) {
  Reconciliation result;
  if (details.table == nullptr) {
    if (!closing.rows.empty() || !closing.sums.empty())
      throw Error(ErrorKind::usage, "this incident has no table to hold --rows or --sum against", {},
                  "leave those flags out");
    return result;
  }
  const TableSettings& table = *details.table;
  const auto compare = [&](const Manifest& claimed, const std::string& ids, const std::string& whose,
                           const std::string& source) {
    const Manifest found = stored_totals(transaction, table.subject, ids, claimed);
    const std::vector<std::string> faults = disagreements(claimed, found, table.input.contract);
    if (faults.empty())
      result.proofs.push_back(
          fmt::format("The {} stored from {} match {}.", counted(*found.rows, "row"), whose, source));
    if (!faults.empty())
      result.faults.push_back(fmt::format("against {}, what is stored from {} has {}", source, whose,
                                          fmt::join(faults, ", and ")));
  };
  if (const auto claimed = totals_given(closing, table.input.contract)) {
    compare(*claimed, details.batch_ids(), details.batches.empty() ? "all files" : "its batches",
            "the totals given");
    if (table.source->about().has_manifests)
      result.proofs.emplace_back("Those totals were taken in place of the manifest's.");
    return result;
  }
  for (const std::string& name : ledger::linked_batches(transaction, details.incident)) {
    if (is_discarded(details, name)) {
      result.proofs.push_back(name + " was discarded, so there are no totals to compare.");
      continue;
    }
    const Manifest claimed = table.source->manifest_of(name, table.input.contract);
    if (!claimed.rows && claimed.sums.empty()) {
      result.faults.push_back(
          name + " has no manifest with totals: give the sender's, as --rows N --sum COLUMN=AMOUNT");
      continue;
    }
    std::string ids = "0";
    for (const ledger::Batch& batch : details.batches)
      ids += batch.name == name ? fmt::format(", {}", batch.id) : "";
    compare(claimed, ids, name, "its manifest");
  }
  if (!result.faults.empty() && table.source->about().has_manifests)
    result.faults.back() += "; if other totals are right now, give --rows and --sum";
  return result;
}

std::string markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>&|#!~").contains(c)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string postmortem(const IncidentDetails& details, const std::vector<std::string>& proofs) {
  const ledger::Incident& incident = details.incident;
  std::string page = fmt::format(
      "# {}\n\n- Alarm: {}\n- Table: {}\n- Open from {} to {} UTC\n\n## Cause\n\n- {}\n\n## Fix\n\n- {}\n",
      incident.name, markdown(incident.title), markdown(incident.subject), incident.opened_at.substr(0, 19),
      incident.closed_at.substr(0, 19), markdown(incident.root_cause), markdown(incident.fix));
  auto sections = details.briefing();
  // What to do about it is settled by now.
  sections.pop_back();
  if (!proofs.empty()) sections.emplace_back("Do the totals agree?", proofs);
  for (const auto& [question, answers] : sections) {
    page += fmt::format("\n## {}\n\n", question);
    for (const std::string& answer : answers) page += fmt::format("- {}\n", markdown(answer));
  }
  page += "\n## Timeline\n\n| UTC | Who | What |\n|---|---|---|\n";
  for (const ledger::IncidentEvent& event : details.timeline)
    page +=
        fmt::format("| {} | {} | {} |\n", event.at.substr(0, 19), markdown(event.who), markdown(event.text));
  return page;
}
}  // namespace

bool close_incident(Transaction& transaction, const Pipeline& pipeline, ledger::Incident& incident,
                    const Closing& closing, Report& report) {
  if (!incident.closed_at.empty())
    throw Error(ErrorKind::usage, incident.name + " is closed already", {},
                "elek incident list shows those that are open");
  link_batches(transaction, incident, closing.batches);
  const IncidentDetails details(transaction, pipeline, incident);
  const Reconciliation totals = reconcile(transaction, details, closing);
  std::vector<std::string> missing = details.unsettled();
  missing.insert(missing.end(), totals.faults.begin(), totals.faults.end());
  if (trim(closing.fix).empty())
    missing.emplace_back("--fix REF must name the producer's fix, such as a ticket or a commit");
  if (trim(closing.cause).empty()) missing.emplace_back("--cause TEXT must say why it happened");
  if (!missing.empty()) {
    Listing& listing = report.listings.emplace_back("missing", std::vector<std::string>{"missing"});
    for (const std::string& fault : missing) listing.rows.push_back({fault});
    report.messages.push_back(incident.name + " stays open.");
    report.objects = true;
    return false;
  }

  incident.root_cause = printable(closing.cause);
  incident.fix = printable(closing.fix);
  ledger::add_note(transaction, incident, ledger::current_user(), "closed");
  ledger::close_incident(transaction, incident);
  std::filesystem::path path = closing.postmortem;
  if (path.empty()) {
    std::filesystem::create_directories(pipeline.folder / "incidents");
    path = pipeline.folder / "incidents" / (incident.name + ".md");
  }
  write_file(path, postmortem(IncidentDetails(transaction, pipeline, incident), totals.proofs));
  ledger::note_written(transaction, {ledger::Written::Kind::postmortem, std::filesystem::absolute(path)});
  report.messages = totals.proofs;
  report.messages.push_back(fmt::format("{} is closed. Its postmortem is {}", incident.name, path.string()));
  return true;
}

}  // namespace elek
