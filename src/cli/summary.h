#pragma once

#include <cstdint>

#include "cli/terminal.h"
#include "results/report.h"

namespace elek::cli {

enum class Occasion : std::uint8_t { run, dry_run, status, check };

// The result for people, on standard output.
void print_summary(const Report& report, Occasion occasion);
void print_listing(const Printer& out, const Listing& listing);

// Warnings and the error, on standard error.
void print_diagnostics(const Report& report);

}  // namespace elek::cli
