#include "results/notices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace elek {

Notice notice_of(const TableReport& table, std::string_view event) {
  Notice notice{Notice::Level::info, event, "", {{"table", table.name}}};
  std::vector<std::string> parts;
  table.counts.for_each([&](std::string_view name, std::int64_t count) {
    notice.fields.emplace_back(name, count);
    if (count != 0 || parts.empty()) parts.push_back(fmt::format("{} {}", grouped(count), name));
  });
  notice.message = fmt::format("{} in this run: {}", table.name, fmt::join(parts, ", "));
  return notice;
}

Notice notice_of(const std::string& table, const Hold& hold) {
  return {Notice::Level::error,
          "held",
          fmt::format("{} waits, as {} is stopped ({}): {}; see elek status", label_of(table, hold.sender),
                      hold.batch, name_of(hold.cause), hold.message),
          {{"table", table},
           {"batch", hold.batch},
           {"cause", std::string(name_of(hold.cause))},
           {"source", hold.sender}}};
}

std::string name_in_words(const CheckResult& check) {
  return fmt::format("the check {} on {}{}{}", check.name, label_of(check.on, check.sender),
                     check.window.empty() ? "" : " in ", check.window);
}

Notice notice_of(const CheckResult& check) {
  const bool fails = check.outcome == Outcome::fail;
  return {fails ? Notice::Level::error : Notice::Level::warning,
          "check",
          fmt::format("{} {}: {}", name_in_words(check), fails ? "fails" : "warns", check.message),
          {{"check", check.name}, {"on", check.on}, {"window", check.window}}};
}

}  // namespace elek
