#include "publish/exports/lake/state.h"

#include <fmt/format.h>

#include "base/text.h"

namespace elek::lake {

std::string partition_name(const Subject& subject) {
  const Window& window = subject.window.value();
  std::string name = fmt::format("{}_{}", subject.columns[window.column].name,
                                 period_names[std::to_underlying(partition_period(window))]);
  while (std::ranges::any_of(subject.columns,
                             [&](const Column& column) { return equal_ignoring_case(column.name, name); }))
    name += '_';
  return name;
}

}  // namespace elek::lake
