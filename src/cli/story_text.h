#pragma once

#include "cli/terminal.h"
#include "results/story.h"

namespace elek::cli {

void print_story(const Printer& out, const Story& story);

}  // namespace elek::cli
