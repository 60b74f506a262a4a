#include "cli/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <ranges>
#include <set>
#include "base/text.h"
#include "cli/story_text.h"

namespace elek::cli {
namespace {

Tone tone_of(Fate fate) {
  if (fate == Fate::loaded || fate == Fate::updated) return Tone::good;
  if (fate == Fate::duplicate || fate == Fate::stale) return Tone::plain;
  return fate == Fate::halted ? Tone::bad : Tone::caution;
}

std::string nonzero(std::initializer_list<std::pair<std::int64_t, std::string_view>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, word] : counts)
    if (count != 0) parts.push_back(fmt::format("{} {}", grouped(count), word));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_batches(const TableReport::Batches& batches, Occasion occasion) {
  const std::string noun = batches.committed == 1 ? "batch " : "batches ";
  const std::string done = noun + (occasion == Occasion::check     ? "checked"
                                   : occasion == Occasion::dry_run ? "to commit"
                                                                   : "committed");
  const std::string rest =
      nonzero({{batches.unchanged, "unchanged"}, {batches.held, "held"}, {batches.waiting, "waiting"}});
  const bool quiet = batches.held == 0 && batches.waiting == 0 && occasion != Occasion::status;
  const std::string first =
      batches.committed == 0 && quiet ? "nothing new" : grouped(batches.committed) + ' ' + done;
  return rest.empty() ? first : first + ", " + rest;
}

void print_fates(const Printer& out, const Counts& counts) {
  if (counts.received != 0) {
    Printer::Line sum{fmt::format("  {} received", grouped(counts.received))};
    for (std::size_t index = 0; index < fate_names.size(); ++index) {
      if (counts.fates[index] == 0) continue;
      sum.emplace_back(sum.size() == 1 ? " = " : " + ");
      sum.emplace_back(fmt::format("{} {}", grouped(counts.fates[index]), fate_names[index]),
                       tone_of(static_cast<Fate>(index)));
    }
    out.line(sum);
  }
  const std::string beside = nonzero({{counts.repaired, "repaired"},
                                      {counts.late, "late"},
                                      {counts.lost, "lost"},
                                      {counts.deleted, "deleted"},
                                      {counts.forgotten, "forgotten"}});
  if (!beside.empty()) out.line({"  " + beside});
}

void print_repairs(const Printer& out, const Repairs& repairs) {
  constexpr std::size_t shown_max = 6;
  std::vector<std::string> parts;
  for (const auto& [column, values] : repairs.sorted())
    parts.push_back(fmt::format("{} in {}", grouped(values), column));
  if (parts.size() > shown_max) {
    parts.resize(shown_max);
    parts.emplace_back("and more, which --json lists");
  }
  if (!parts.empty()) out.line({{fmt::format("  repairs: {}", fmt::join(parts, ", ")), Tone::faint}});
}

void print_reasons(const Printer& out, const ReasonTally& tally) {
  constexpr std::size_t shown_max = 6;
  const std::vector<ReasonCount> reasons = tally.sorted();
  if (reasons.empty()) return;
  std::vector<Printer::Line> rows{
      {{"rows", Tone::faint}, {"column", Tone::faint}, {"rule", Tone::faint}, {"example", Tone::faint}}};
  for (const ReasonCount& reason : std::span(reasons).first(std::min(reasons.size(), shown_max)))
    rows.push_back({grouped(reason.rows), reason.example.column.empty() ? "(row)" : reason.example.column,
                    reason.example.rule, Place{reason.batch, reason.line}.prefix(reason.example.message)});
  out.line();
  out.table("  ", "rlll", rows);
  if (reasons.size() > shown_max)
    out.line({{fmt::format("  and {} more, which --json lists", reasons.size() - shown_max), Tone::faint}});
}

void print_hold(const Printer& out, const Hold& hold, Occasion occasion) {
  const bool halted = hold.cause == Cause::halt;
  out.line();
  out.line(
      {{fmt::format("  {} is {}", label_of(hold.batch, hold.sender), halted ? "halted" : "held"), Tone::bad},
       fmt::format(" ({}): {}", name_of(hold.cause), hold.message)});
  if (!halted) print_reasons(out, hold.evidence);
  if (occasion != Occasion::check && !hold.is_of_the_table)
    out.line({fmt::format("  {}, and {}later {} wait.",
                          hold.cause == Cause::gap ? "Nothing is skipped unasked"
                          : halted                 ? "The rows before it are written"
                                                   : "None of its rows was written",
                          hold.sender.empty() ? "" : "that sender's ", traits_of(hold.kind).later)});
}

void print_topic(const Printer& out, const TopicReport& topic) {
  std::string line =
      fmt::format("  topic {}: lag {}", topic.name, topic.lag() ? grouped(*topic.lag()) : "unknown");
  if (topic.lag() > 0 && topic.partitions.size() > 1) {
    const TopicReport::Partition slowest =
        std::ranges::max(topic.partitions, {}, &TopicReport::Partition::lag);
    line += fmt::format(", most in partition {} ({})", slowest.number, grouped(slowest.lag()));
  }
  out.line({topic.group.empty() ? line : fmt::format("{}; group {}", line, topic.group)});
}

void print_database(const Printer& out, const DatabaseReport& database) {
  std::string line = fmt::format("  {} of {}", database.reads, database.name);
  if (!database.position.empty()) line += ", at " + database.position;
  if (!database.sees_deletes) line += "; it sees no deletes, which elek verify finds";
  out.line({line});
  if (database.kept_bytes)
    out.line({fmt::format("  the slot {} holds back {:.1f} MB of the source's log", database.slot,
                          static_cast<double>(*database.kept_bytes) / mebibyte)});
}

// An error of this command is among the diagnostics.
void print_past_failure(const Printer& out, const TableReport& source, const std::string& label) {
  if (!source.error || source.failing_since.empty()) return;
  out.line(
      {{fmt::format("  {} has failed since {} UTC", label, source.failing_since.substr(0, 19)), Tone::bad},
       ": " + source.error->describe()});
}

void print_senders(const Printer& out, const TableReport& table, Occasion occasion) {
  std::vector<Printer::Line> rows;
  for (const TableReport& sender : table.senders) {
    const TableReport::Batches& batches = sender.batches;
    if (occasion != Occasion::status && !sender.error && sender.counts.received == 0 &&
        batches.committed + batches.held + batches.waiting == 0)
      continue;
    std::vector<std::string> parts{
        sender.error && batches.committed == 0 ? "not loaded" : describe_batches(batches, occasion)};
    if (sender.counts.received != 0) parts.push_back(counted(sender.counts.received, "row"));
    if (sender.error && batches.committed != 0) parts.emplace_back("then stopped");
    if (sender.topic && occasion == Occasion::status && sender.topic->lag())
      parts.push_back("lag " + grouped(*sender.topic->lag()));
    if (!sender.loaded_at.empty())
      parts.push_back(fmt::format("last at {} UTC", sender.loaded_at.substr(0, 16)));
    rows.push_back({"from " + sender.name + ':',
                    {fmt::to_string(fmt::join(parts, ", ")),
                     sender.error || batches.held != 0 ? Tone::bad : Tone::plain}});
  }
  out.table("  ", "ll", rows);
  for (const TableReport& source : table.sources())
    print_past_failure(out, source, table.senders.empty() ? "It" : source.name);
}

void print_table(const Printer& out, const TableReport& table, Occasion occasion) {
  const bool has_failed = table.error && table.senders.empty() && table.batches.committed == 0;
  out.line(
      {{table.name, Tone::strong},
       ": ",
       {has_failed                                              ? "not loaded"
        : table.open_quarantine && occasion != Occasion::status ? "judged again"
                                                                : describe_batches(table.batches, occasion),
        has_failed ? Tone::bad : Tone::plain}});
  print_fates(out, table.counts);
  print_repairs(out, table.repairs);
  print_senders(out, table, occasion);
  if (const std::int64_t open = table.open_quarantine.value_or(0); open != 0)
    out.line({fmt::format("  {} open in quarantine; see elek quarantine list", counted(open, "row"))});
  if (table.topic && occasion == Occasion::status) print_topic(out, *table.topic);
  if (table.database && occasion == Occasion::status) print_database(out, *table.database);
  if (table.escalated != 0)
    out.line({{fmt::format("  {} escalated, as the validator keeps failing",
                           counted(table.escalated, "unverified row is", "unverified rows are")),
               Tone::bad}});
  print_reasons(out, table.reasons);
  for (const Hold& hold : table.holds) print_hold(out, hold, occasion);
}

void print_checks(const Printer& out, const std::vector<CheckResult>& checks) {
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(checks, outcome, &CheckResult::outcome);
  };
  const auto waived = std::ranges::count(checks, true, &CheckResult::waived);
  out.line({{"checks", Tone::strong},
            ": " + nonzero({{count(Outcome::pass), "passed"},
                            {count(Outcome::warn) - waived, "warned"},
                            {count(Outcome::fail), "failed"},
                            {waived, "waived"},
                            {count(Outcome::skipped), "skipped"}})});
  constexpr std::size_t shown_max = 20;
  std::vector<Printer::Line> rows;

  for (const Outcome outcome : {Outcome::fail, Outcome::warn}) {
    for (const CheckResult& check : checks) {
      if (check.outcome != outcome || check.waived) continue;

      rows.push_back({{std::string(name_of(outcome)), outcome == Outcome::fail ? Tone::bad : Tone::caution},
                      fmt::format("{} on {}{}{}: {}", check.name,
                                  label_of(check.batch.empty() ? check.on : check.batch, check.sender),
                                  check.window.empty() ? "" : " in ", check.window, check.message)});
    }
  }
  const std::size_t all = rows.size();
  rows.resize(std::min(all, shown_max));
  out.table("  ", "ll", rows);
  if (all > shown_max)
    out.line({{fmt::format("  and {} more, which --json lists", all - shown_max), Tone::faint}});
}

void print_model(const Printer& out, const ModelReport& model, Occasion occasion) {
  if (!model.published) {
    out.line({{model.name, Tone::strong},
              ": ",
              {"not published", Tone::bad},
              (occasion == Occasion::status ? " by the last run, as " : ", as ") + model.obstacle});
  } else if (model.computed == "nothing") {
    out.line({{model.name, Tone::strong}, ": up to date"});
  } else {
    out.line({{model.name, Tone::strong},
              fmt::format(": {} {} {}", occasion == Occasion::dry_run ? "to publish" : "published",
                          model.computed == "whole" ? "whole, as" : "for", model.scope)});
  }
  if (model.computed == "nothing" || model.trace.empty()) return;
  std::string counts = grouped(model.trace[0].rows);
  for (const StepTrace& step : model.trace)
    if (step.rows != step.rows_in) counts += fmt::format(" → {} {}", step.verb, grouped(step.rows));
  out.line({"  rows: " + counts});
}

}  // namespace

void print_listing(const Printer& out, const Listing& listing) {
  std::vector<Printer::Line> rows(1);
  // A column that has no text is only for programs.
  for (std::size_t column = 0; column < listing.columns.size(); ++column)
    rows[0].emplace_back(
        std::ranges::all_of(listing.rows, [&](const auto& row) { return row[column].text.empty(); })
            ? ""
            : listing.columns[column],
        Tone::faint);
  std::string alignment(listing.columns.size(), 'r');
  for (const auto& row : listing.rows) {
    if (listing.name == "incidents" && row[0].text.empty()) continue;
    rows.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      rows.back().emplace_back(row[column].text);
      if (row[column].json.find_first_of("\"[{tf") == 0) alignment[column] = 'l';
    }
  }
  out.table("  ", alignment, rows);
}

void print_summary(const Report& report, Occasion occasion) {
  const Printer out(stdout);
  bool first = true;
  const auto paragraph = [&] {
    if (!std::exchange(first, false)) out.line();
  };
  const auto is_idle = [&](const TableReport& table) {
    return occasion != Occasion::status && !table.open_quarantine && !table.error &&
           table.counts.received == 0 &&
           table.batches.committed + table.batches.held + table.batches.waiting == 0 && table.holds.empty();
  };
  if (report.story) print_story(out, *report.story);
  constexpr std::ptrdiff_t idle_shown_max = 10;
  const std::ptrdiff_t idle = std::ranges::count_if(report.tables, is_idle);
  if (idle > idle_shown_max && !report.error) {
    paragraph();
    out.line({{counted(idle, "table"), Tone::strong}, ": nothing new"});
  }
  for (const TableReport& table : report.tables) {
    if ((report.error && table.counts.received == 0) || (idle > idle_shown_max && is_idle(table))) continue;
    paragraph();
    print_table(out, table, occasion);
  }
  if (!report.checks.empty()) {
    paragraph();
    print_checks(out, report.checks);
  }
  if (!report.models.empty()) paragraph();
  for (const ModelReport& model : report.models) print_model(out, model, occasion);
  for (const Listing& listing : report.listings) {
    if (std::ranges::all_of(std::views::join(listing.rows), &std::string::empty, &Listing::Cell::text))
      continue;
    paragraph();
    print_listing(out, listing);
  }
  if (!report.messages.empty()) paragraph();
  for (const std::string& message : report.messages) out.line({message});
  auto printed = std::views::filter(report.advice, std::not_fn(&Advice::is_routine));
  if (!printed.empty()) paragraph();
  for (const Advice& advice : printed) {
    out.line({{advice.purpose + ':', Tone::faint}});
    out.line({"  " + advice.command});
  }
  if (occasion == Occasion::dry_run && !report.error) {
    paragraph();
    out.line({"This was a dry run: nothing was written."});
  }
}

void print_diagnostics(const Report& report) {
  const Printer err(stderr);
  for (const TableReport& table : report.tables)
    for (const RuleNote& note : table.not_enforced)
      err.line({{"not enforced: ", Tone::caution},
                note.place.prefix(fmt::format("{}{}{}, as {}", note.rule, note.column.empty() ? "" : " on ",
                                              note.column, note.how))});
  for (const std::string& warning : report.warnings) err.line({{"warning: ", Tone::caution}, warning});
  // One outage may stop many tables.
  std::vector<std::pair<const Error*, std::vector<std::string>>> errors;
  const auto add = [&](const Error& error) -> std::vector<std::string>& {
    const auto known =
        std::ranges::find(errors, error.describe(), [](const auto& each) { return each.first->describe(); });
    return known != errors.end() ? known->second
                                 : errors.emplace_back(&error, std::vector<std::string>()).second;
  };
  for (const TableReport& table : report.tables) {
    for (const TableReport& source : table.sources()) {
      if (!source.error || !source.failing_since.empty()) continue;
      std::vector<std::string>& stopped = add(*source.error);
      if (report.tables.size() > 1 || !table.senders.empty())
        stopped.push_back(label_of(table.name, table.name_of(source)));
    }
  }
  if (report.error) add(*report.error);
  for (const auto& [error, stopped] : errors) {
    err.line({{"error: ", Tone::bad}, error->place().prefix(error->what())});
    if (!stopped.empty()) err.line({fmt::format("  this stops {}", fmt::join(stopped, ", "))});
    if (!error->hint().empty()) err.line({"  " + error->hint()});
  }
}

}  // namespace elek::cli
