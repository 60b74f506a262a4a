#include "load/graves.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/hash.h"

namespace elek {
namespace {

std::int64_t grave_key(std::string_view key) { return static_cast<std::int64_t>(hash_of(key) / 2); }

}  // namespace

void Graves::add(std::string_view key, std::int64_t line) {
  added_.insert(added_.end(), {batch_.table_id, grave_key(key), batch_.id, line});
}

void Graves::flush() {
  constexpr std::array<std::string_view, 4> columns{"table_id", "key_hash", "batch_id", "line"};
  if (!added_.empty()) transaction_.insert("_elek_graves", columns, added_);
  added_.clear();
}

void Graves::look_up(std::span<const std::string_view> keys) {
  found_.clear();
  if (transaction_.integer("SELECT 1 FROM _elek_graves WHERE table_id = ? LIMIT 1", {batch_.table_id}) == 0)
    return;
  for (const auto some : std::views::chunk(keys, 5000))
    transaction_.query(
        fmt::format(
            "SELECT key_hash, batch_id, line FROM _elek_graves WHERE table_id = {} AND key_hash IN ({})",
            batch_.table_id, fmt::join(std::views::transform(some, grave_key), ",")),
        {}, [&](SqlRow row) { found_[row[0].integer()].push_back({row[1].integer(), row[2].integer()}); });
}

std::span<const Graves::Grave> Graves::of(std::string_view key) const {
  const auto found = found_.empty() ? found_.end() : found_.find(grave_key(key));
  return found != found_.end() ? found->second : std::span<const Grave>();
}

}  // namespace elek
