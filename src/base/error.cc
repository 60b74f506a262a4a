#include "base/error.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>
#include "base/text.h"

namespace elek {

std::string Place::prefix(const std::string& text) const {
  if (file.empty()) return line == 0 ? text : fmt::format("line {}: {}", line, text);
  if (line == 0) return fmt::format("{}: {}", file, text);
  if (column == 0) return fmt::format("{}:{}: {}", file, line, text);
  return fmt::format("{}:{}:{}: {}", file, line, column, text);
}

Error::Error(ErrorKind kind, const std::string& message, Place place, std::string hint, Fault fault)
    : std::runtime_error(without_passwords(message)),
      kind_(kind),
      fault_(fault),
      place_(std::move(place)),
      hint_(without_passwords(std::move(hint))) {
  place_.file = without_passwords(std::move(place_.file));
}

std::string Error::describe() const {
  return place_.prefix(hint_.empty() ? what() : fmt::format("{}; {}", what(), hint_));
}

void broken_invariant(const char* what, std::source_location where) {
  fmt::print(stderr, "elek has a bug: expected that {} ({}:{}). The open batch was not committed.\n", what,
             where.file_name(), where.line());
  std::abort();
}

}  // namespace elek
