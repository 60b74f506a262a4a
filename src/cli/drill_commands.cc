// drill and report.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/present.h"
#include "cli/terminal.h"

namespace elek::cli {
namespace {

Printer::Span impact_word(Impact impact) {
  return impact == Impact::silent ? Printer::Span("SILENT", Tone::bad)
                                  : Printer::Span(std::string(name_of(impact)), Tone::good);
}

std::string detection_words(const FaultReport& fault) {
  std::string words;
  for (const Detection& seen : fault.detections) {
    if (!seen.alarm) continue;
    if (words.empty())
      words = fmt::format(
          "by {} on {} ({}), {}", seen.alarm->name, seen.alarm->on, seen.alarm->stage,
          seen.windows_later == 0 ? "same window" : counted(seen.windows_later, "window") + " later");
    if (fault.detections.size() > 1)
      words +=
          fmt::format("; {}: {}", seen.schedule, seen.delay == 0 ? "at once" : duration_words(seen.delay));
  }
  return words;
}

void print_consequences(const Printer& out, const FaultReport& fault) {
  std::vector<std::string> fates;
  fault.fates.for_each([&](std::string_view name, std::int64_t count) {
    if (count != 0) fates.push_back(fmt::format("{} {}", grouped(count), name));
  });
  out.line({{fmt::format("      {}: {}", fault.description, fmt::join(fates, ", ")), Tone::faint}});
  const ModelDamage* last_spoilt = nullptr;
  for (const ModelDamage& model : fault.models) last_spoilt = model.spoilt() != 0 ? &model : last_spoilt;
  for (const ModelDamage& model : fault.models) {
    if (model.spoilt() == 0 || (fault.impact != Impact::silent && &model != last_spoilt)) continue;
    std::string line =
        fmt::format("      {}{}: {} of {} spoilt", fault.impact == Impact::caught ? "if let through, " : "",
                    model.name, grouped(model.spoilt()), counted(model.cells, "cell"));
    if (model.rows != model.clean_rows)
      line += fmt::format(", {} for {}", counted(model.rows, "row"), grouped(model.clean_rows));
    out.line({{line, fault.impact == Impact::silent ? Tone::plain : Tone::faint}});
    if (fault.impact == Impact::silent && model.served)
      for (const auto& [cell, clean, damaged] : std::views::take(model.moves, 5))
        out.line({fmt::format("        {} moves by {:+.10g}, from {:.10g}", cell, damaged - clean, clean)});
  }
}

void print_sweep(const Printer& out, const TableDrill& table) {
  const auto percent = [&](std::int64_t rows) {
    return fmt::format("{:.3g}%", 100 * static_cast<double>(rows) / static_cast<double>(table.rows));
  };
  std::vector<Printer::Line> rows{{{"lost", Tone::faint}, "", "", ""}};
  for (const auto& [lost, impact, caught_by] : table.sweep)
    rows.push_back(
        {grouped(lost), percent(lost), impact_word(impact), caught_by.empty() ? "" : "by " + caught_by});
  out.line();
  out.table("  ", "rrll", rows);
  for (const auto& [from, to] : table.unseen_bands())
    out.line({fmt::format("  A loss of {} to {} ({}) passes unseen.", grouped(from), counted(to, "row"),
                          percent(to))});
  if (table.unseen_bands().empty()) out.line({"  No loss passes unseen."});
}

void print_proposals(const Printer& out, const TableDrill& table) {
  std::map<std::string, std::vector<std::string>> faults;
  for (const FaultReport& fault : table.faults)
    if (fault.impact == Impact::silent) faults[fault.proposal].push_back(fault.name);
  if (!table.unseen_bands().empty()) faults[table.sweep_proposal].emplace_back("the sweep's least loss");
  for (const auto& [proposal, names] : faults) {
    out.line();
    out.line({fmt::format("  {} {}{}",
                          proposal.empty() ? "No setting that was tried catches"
                                           : "Tried, with no alarm on the clean data: this catches",
                          fmt::join(names, ", "), proposal.empty() ? " without a false alarm." : "")});
    if (!proposal.empty())
      for (const std::string_view line : split(proposal, '\n')) out.line({"    " + std::string(line)});
  }
}

void print_drill(const Report& report) {
  if (!report.drill) return;
  const Printer out(stdout);
  const DrillReport& drill = *report.drill;
  for (const TableDrill& table : drill.tables) {
    out.line({{table.table, Tone::strong},
              fmt::format(": faults in {}, of {}", table.batch, counted(table.rows, "good row"))});
    for (const FaultReport& fault : table.faults) {
      out.line({fmt::format("  {:16}{:>13}  ", fault.name, counted(fault.rows, "row")),
                impact_word(fault.impact), ' ' + detection_words(fault)});
      print_consequences(out, fault);
    }
    if (!table.sweep.empty()) print_sweep(out, table);
    print_proposals(out, table);
    out.line();
  }
  for (const Alarm& alarm : std::views::take(drill.false_alarms, 10))
    out.line({{"false alarm: ", Tone::caution},
              fmt::format("{} on {}: {}", alarm.name, trim(alarm.on + ' ' + alarm.place), alarm.message)});
  for (const auto& [name, runs, rows_read] : drill.schedules)
    out.line({fmt::format("{} schedule: {} {}", name, counted(runs, "run reads", "runs read"),
                          counted(rows_read, "row"))});
  const std::int64_t silent = drill.count(Impact::silent);
  out.line(
      {fmt::format("{} caught, {} absorbed, ", drill.count(Impact::caught), drill.count(Impact::absorbed)),
       {fmt::format("{} silent", silent), silent != 0 ? Tone::bad : Tone::good},
       ", " + counted(std::ssize(drill.false_alarms), "false alarm"),
       {report.objects && silent == 0 ? "; some losses pass unseen" : "", Tone::bad}});
}

Command drill_command() {
  const auto request = std::make_shared<api::DrillRequest>();
  DrillOptions& options = request->options;
  return {
      "drill",
      "Inject faults into a copy of your data, and show which your checks catch",
      "It touches neither the store nor the files, and exits 1 if a fault is silent.\n"
      "Faults: late, repeated, renamed, unit_x100, unit_x1000, missing_group, numbers_as_text,\n"
      "at_most_once, at_least_once, exactly_once.\n\nExamples:\n  elek drill --sweep --html drill.html\n"
      "  elek drill --batch 2026-07 --fault at_most_once --where \"region = 'north'\"",
      {{"--table", "NAME", "Only this table", &options.table},
       {"--batch", "BATCH", "The file, or date, to damage (default: one with a history)", &options.batch},
       {"--batches", "N", "Load only the newest N files of each table", &options.batches},
       {"--fault", "NAME,...", "Only these faults", &options.faults},
       {"--share", "PERCENT", "The share of rows that a fault hits (default: 10%, or all)", &options.share},
       {"--where", "CONDITION", "Or the rows that it hits", &options.where},
       {"--column", "COLUMN", "The column that is renamed or changes its unit", &options.column},
       {"--group", "COLUMN=VALUE", "The group that goes missing", &options.group},
       {"--sweep", "", "Raise the loss from one row to the whole batch", &options.sweep},
       {"--schedule", "batch|stream|both", "A run after each period (default), or on each arrival",
        &options.schedule},
       {"--seed", "N", "Picks the rows and the group (default 1)", &options.seed},
       {"--scratch", "STORE", "An empty database to drill in, which stays empty", &options.scratch},
       {"--html", "OUT.html", "Write the result as a page too", &request->page}},
      [request](const Invocation& invocation) {
        request->pipeline = invocation.pipeline;
        return api::exit_of(present(invocation, std::bind_front(api::drill, *request), print_drill));
      }};
}

Command report_command() {
  const auto request = std::make_shared<api::PageRequest>();
  return {"report",
          "Write the morning page: is all well, and if not, what to do",
          "The page is one file that needs no network. It exits 0 once that is written.\n\nExample:\n  elek "
          "report morning.html",
          {{"OUT.html", "", "The file to write", &request->page, true}},
          pipeline_command(request, api::write_page)};
}

}  // namespace

std::vector<Command> drill_commands() { return {drill_command(), report_command()}; }

}  // namespace elek::cli
