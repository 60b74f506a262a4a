#include "spec/contract/manifest.h"

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/spelling/number.h"

namespace elek {

Type sum_type(Type column) {
  return {Kind::decimal, decimal_digits_max, column.kind == Kind::real ? 9 : column.scale};
}

Int128 summand(Value value, Type column) {
  return column.kind == Kind::real
             ? static_cast<Int128>(std::round(std::clamp(value.real(), -1e28, 1e28) * 1e9))
             : value.exact();
}

Manifest::Sum read_sum(const Setting& entry, const TableContract& contract) {
  const std::size_t column = contract.column_named(entry.name(), entry.place());
  const Type type = contract.fields[column].column.type;
  if (!type.is_numeric()) entry.fail_at_name(entry.name() + " is no number, so it has no sum");
  const auto digits = scale_number(entry.text(), sum_type(type).scale);
  if (!digits) entry.expected("a number such as 375.47");
  if (!digits->exact && type.kind != Kind::real)
    entry.expected("a sum with no more decimal places than its column");
  return {column, digits->floor};
}

Manifest read_manifest(const Setting& document, const TableContract& contract) {
  constexpr std::array<std::string_view, 3> keys{"rows", "sums", "sha256"};
  // Senders add keys of their own, but a misspelt one would switch a comparison off.
  for (const Setting& entry : document.entries())
    if (!std::ranges::contains(keys, entry.name()) && nearest(entry.name(), keys))
      entry.fail_at_name("there is no key " + in_quotes(entry.name()), suggest(entry.name(), keys));
  Manifest manifest;
  if (const Setting* rows = document.find("rows")) manifest.rows = rows->count();
  if (const Setting* sums = document.find("sums"))
    for (const Setting& entry : sums->entries()) manifest.sums.push_back(read_sum(entry, contract));
  if (const Setting* hash = document.find("sha256")) manifest.sha256 = to_lower(trim(hash->text()));
  if (!manifest.rows && manifest.sums.empty() && manifest.sha256.empty())
    document.fail("it has none of rows, sums and sha256");
  return manifest;
}

std::string to_json(const Manifest& manifest, const TableContract& contract) {
  std::string sums;
  for (const auto& [index, digits] : manifest.sums) {
    const Column& column = contract.fields[index].column;
    append_json_string(sums += sums.empty() ? "" : ", ", column.name);
    sums += fmt::format(R"(: "{}")", to_text(Value::exact(digits), sum_type(column.type)));
  }
  return fmt::format(R"({{"rows": {}, "sums": {{{}}}, "sha256": "{}"}})", manifest.rows.value_or(0), sums,
                     manifest.sha256);
}

std::vector<std::string> disagreements(const Manifest& claimed, const Manifest& found,
                                       const TableContract& contract) {
  std::vector<std::string> faults;
  const std::int64_t rows = found.rows.value_or(0);
  if (claimed.rows && claimed.rows != rows)
    faults.push_back(fmt::format("{} and not {}", counted(rows, "row"), grouped(*claimed.rows)));
  for (const auto [wanted, sum] : std::views::zip(claimed.sums, found.sums)) {
    const Column& column = contract.fields[sum.column].column;
    const Int128 slack = column.type.kind == Kind::real
                             ? 1 + rows + (std::max(sum.digits, -sum.digits) / power_of_ten(12))
                             : 0;
    if (sum.digits >= wanted.digits - slack && sum.digits <= wanted.digits + slack) continue;
    const auto text = [&](Int128 digits) {
      return column.secrecy == Secrecy::sums ? std::string(masked_text)
                                             : to_text(Value::exact(digits), sum_type(column.type));
    };
    faults.push_back(
        fmt::format("{} as the sum of {} and not {}", text(sum.digits), column.name, text(wanted.digits)));
  }
  if (!claimed.sha256.empty() && !found.sha256.empty() && claimed.sha256 != found.sha256)
    faults.emplace_back("another sha256");
  return faults;
}

}  // namespace elek
