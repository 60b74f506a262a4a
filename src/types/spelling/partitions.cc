#include "types/spelling/partitions.h"

#include <ranges>

#include "base/net/url.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

// An escape that gives no text was none, as in 50%de.
std::string decoded(std::string_view text) {
  std::string plain = percent_decoded(text);
  return is_utf8(plain) && !plain.contains('\0') ? plain : std::string(text);
}

auto partitions_of(std::string_view file) {
  return split(file.substr(0, file.rfind('/') + 1), '/') | std::views::filter([](std::string_view folder) {
           return folder.contains('=') && !folder.starts_with('=');
         }) |
         std::views::transform([](std::string_view folder) {
           const std::size_t equals = folder.find('=');
           return std::pair(decoded(folder.substr(0, equals)), folder.substr(equals + 1));
         });
}

}  // namespace

std::vector<std::string> partition_columns(std::string_view file) {
  std::vector<std::string> columns;
  for (const auto& [column, value] : partitions_of(file)) columns.push_back(column);
  return columns;
}

std::optional<std::string> partition_value(std::string_view file, std::string_view column) {
  for (const auto& [name, value] : partitions_of(file))
    if (name == column && value != "__HIVE_DEFAULT_PARTITION__") return decoded(value);
  return std::nullopt;
}

}  // namespace elek
