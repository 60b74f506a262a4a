#include "batch/breaker/breaker.h"

#include <fmt/format.h>

#include "base/text.h"

namespace elek {
namespace {

std::string share_of(std::int64_t part, std::int64_t whole) {
  return fmt::format("{} of {} ({:.3g}%)", grouped(part), counted(whole, "row"),
                     100 * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

// The margin keeps a share that is exactly the limit from exceeding it by a rounding error.
bool exceeds(std::int64_t part, std::int64_t whole, double limit, std::int64_t min_rows) {
  return part > 0 && part >= min_rows &&
         static_cast<double>(part) > limit * static_cast<double>(whole) * (1 + 1e-12);
}

bool has_too_many_rejects(std::int64_t rejected, std::int64_t rows, const BreakerSettings& breaker) {
  return exceeds(rejected, rows, breaker.max_rejected, breaker.min_rows) ||
         exceeds(rejected, rows, std::max(breaker.max_rejected, 0.5), mostly_rejected_min);
}

namespace {

std::optional<Hold> hold_for_rejects(const TableSettings& table, const std::string& batch,
                                     const Counts& counts, const ReasonTally& reasons) {
  const BreakerSettings& breaker = table.breaker;
  if (table.on_error == OnError::breaker && counts.received > 0) {
    if (counts.rejected() == counts.received)
      return Hold{Cause::rejected, fmt::format("every row was rejected ({})", grouped(counts.received)),
                  batch, reasons};
    // Totals and notes below a table are no sign of a bad batch.
    std::int64_t closing = 0;
    for (const ReasonCount& reason : reasons.sorted())
      closing += reason.example.column.empty() && reason.example.rule == "totals" ? reason.rows : 0;
    if (has_too_many_rejects(counts.rejected() - closing, counts.received - closing, breaker))
      return Hold{Cause::rejected,
                  fmt::format("it has {} rejected, and max_rejected is {:.6g}%",
                              share_of(counts.rejected(), counts.received), 100 * breaker.max_rejected),
                  batch, reasons};
  }
  return std::nullopt;
}

}  // namespace

void add_reason(std::optional<Hold>& hold, std::optional<Hold> more) {
  if (!hold) {
    hold = std::move(more);
  } else if (more) {
    hold->message += ". Also, " + more->message;
  }
}

std::optional<Hold> trip_breaker(const TableSettings& table, const std::string& batch, const Counts& counts,
                                 const ReasonTally& reasons, std::int64_t replaceable) {
  const BreakerSettings& breaker = table.breaker;
  std::optional<Hold> hold = hold_for_rejects(table, batch, counts, reasons);
  if (replaceable != 0 && exceeds(counts.deleted, replaceable, breaker.max_deleted, breaker.min_rows))
    add_reason(hold, Hold{Cause::deleted,
                          fmt::format("it would delete {}, and max_deleted is {:.6g}%",
                                      share_of(counts.deleted, replaceable), 100 * breaker.max_deleted),
                          batch, reasons});
  return hold;
}

}  // namespace elek
