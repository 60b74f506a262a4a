#pragma once

#include "cli/command.h"

namespace elek::cli {

// A flag that stands for a key of the pipeline. A `value` that ends in ",..." takes a list.
Option setting_option(api::Settings& settings, const std::string& key, const char* value, const char* help);

// `options`, followed by the flags that say how to read a file.
std::vector<Option> with_source_options(std::vector<Option> options, api::Settings& settings);

}  // namespace elek::cli
