#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "base/text.h"
#include "cli/command.h"
#include "cli/present.h"

namespace elek::cli {

namespace {

std::string bar(std::int64_t rows, std::int64_t most) {
  constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  constexpr std::int64_t width = 12;
  const std::int64_t length = rows == 0 ? 0 : std::max<std::int64_t>(rows * width * 8 / most, 1);
  std::string drawn;
  for (std::int64_t full = 0; full < length / 8; ++full) drawn += "█";
  return drawn.append(eighths[static_cast<std::size_t>(length % 8)]);
}

std::string remarks(const StepTrace& step) {
  std::vector<std::string> parts;
  if (step.unmatched)
    parts.push_back(grouped(*step.unmatched) +
                    (step.multiplied ? " unmatched" : " without an earlier value"));
  if (step.multiplied) parts.push_back(grouped(*step.multiplied) + " multiplied");
  if (!step.why.empty()) parts.push_back(step.why);
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_chain(const Printer& out, const ModelReport& model) {
  constexpr std::size_t text_max = 48;
  out.line({{model.name, Tone::strong},
            model.scope.empty() ? ": runs compute it window by window"
                                : ": runs rebuild it whole, as " + model.scope});
  const std::int64_t most = std::ranges::max(model.trace, {}, &StepTrace::rows).rows;
  std::vector<Printer::Line> rows{
      {{"step", Tone::faint}, "", {"rows", Tone::faint}, {"change", Tone::faint}, "", ""}};
  for (const StepTrace& step : model.trace) {
    const std::int64_t change = step.rows - step.rows_in;
    const std::size_t cut =
        step.text.size() > text_max ? step.text.rfind(' ', text_max - 3) : std::string::npos;
    rows.push_back({step.verb,
                    cut == std::string::npos ? step.text : step.text.substr(0, cut) + " ...",
                    grouped(step.rows),
                    {change == 0 ? "" : (change > 0 ? "+" : "-") + grouped(std::abs(change)), Tone::caution},
                    bar(step.rows, most),
                    {remarks(step), Tone::faint}});
  }
  out.table("  ", "llrrll", rows);
  out.line();
}

void print_trace(const Report& report, bool shows_sql) {
  const Printer out(stdout);
  if (report.error) return;
  for (const ModelReport& model : report.models) {
    print_chain(out, model);
    if (!shows_sql) continue;
    for (const std::string_view line : split(model.sql, '\n')) out.line({"  " + std::string(line)});
    out.line();
  }
  const Listing& result = report.listings.back();
  if (!result.rows.empty()) print_listing(out, result);
  if (const std::int64_t more = report.models.back().trace.back().rows - std::ssize(result.rows); more > 0)
    out.line({{"  and " + counted(more, "more row"), Tone::faint}});
}

Command trace_command() {
  const auto request = std::make_shared<api::TraceRequest>();
  const auto shows_sql = std::make_shared<bool>();
  return {"trace",
          "Show a model's steps with the rows left after each, and its result",
          "It computes the model from the tables as they are now, and writes nothing.\n\nExample:\n  elek "
          "trace daily_revenue --limit 5",
          {{"MODEL", "", "A model of the pipeline", &request->model, true},
           {"--sql", "", "Show the SQL too", shows_sql.get()},
           {"--limit", "N", "Rows of the result to show (default 20)", &request->rows}},
          [request, shows_sql](const Invocation& invocation) {
            request->pipeline = invocation.pipeline;
            return api::exit_of(present(invocation, std::bind_front(api::trace, *request),
                                        [&](const Report& report) { print_trace(report, *shows_sql); }));
          }};
}

Command waive_command() {
  const auto request = std::make_shared<api::WaiveRequest>();
  return {"waive",
          "Accept what a check has found so far, so that publication can go on",
          "Example:\n  elek waive every_region_reports --why \"the north was snowed in\" && elek run",
          {{"CHECK", "", "The check's name, or max_drop", &request->check, true},
           {"--why", "TEXT", "The reason, which the ledger keeps", &request->why, true},
           {"--on", "NAME", "The table or model, if several have this check", &request->on}},
          pipeline_command(request, api::waive)};
}
}  // namespace

std::vector<Command> model_commands() { return {trace_command(), waive_command()}; }

}  // namespace elek::cli
