#include "judge/sum_finder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "judge/closing_rows.h"

namespace elek {
namespace {

constexpr std::size_t head_rows = 17;

SumFinder::Amount amount_of(Value value, Kind kind) {
  if (value.is_null()) return {};
  return kind == Kind::real ? SumFinder::Amount{.real = value.real()}
                            : SumFinder::Amount{static_cast<std::uint64_t>(value.integer())};
}

SumFinder::Amount sum_of(std::span<const Value> values, Kind kind, std::span<const std::uint32_t> left_out) {
  SumFinder::Amount sum;
  if (kind == Kind::real) {
    for (const Value value : values) sum.real += value.is_null() ? 0 : value.real();
  } else {
    for (const Value value : values)
      sum.exact += value.is_null() ? 0 : static_cast<std::uint64_t>(value.integer());
  }
  for (const std::uint32_t row : left_out)
    sum = {sum.exact - amount_of(values[row], kind).exact, sum.real - amount_of(values[row], kind).real};
  return sum;
}

// A floating-point number counts in millionths.
std::int64_t units_of(SumFinder::Amount amount) {
  constexpr double most = 4e18;
  return static_cast<std::int64_t>(amount.exact + static_cast<std::uint64_t>(std::llround(
                                                      std::clamp(amount.real * 1e6, -most, most)))) %
         (std::int64_t{1} << 62);
}

}  // namespace

SumFinder::SumFinder(const TableContract& table) : table_(table) {
  constexpr std::size_t measures_max = 6;  // so that a wide table costs no more
  for (std::size_t column = 0; column < table.fields.size(); ++column)
    if (table.fields[column].column.type.is_numeric() && !std::ranges::contains(table.key, column))
      measures_.push_back(column);
  // Half from each end, as identifiers tend to stand first, and rates last.
  if (measures_.size() > measures_max)
    measures_.erase(measures_.begin() + (measures_max / 2), measures_.end() - (measures_max / 2));
  all_.sums.resize(measures_.size());
}

SumFinder::Row SumFinder::row_at(const Chunk& chunk, std::size_t row, bool is_at_an_end) const {
  Row made{chunk.origins[row].line};
  for (const auto [field, cells] : std::views::zip(table_.fields, chunk.columns)) {
    const Value value = cells.values[row];
    if (value.is_null() || field.column.type.storage() != Storage::text) {
      made.cells.push_back({value.is_null(), false, static_cast<std::uint64_t>(value.integer())});
    } else {
      made.cells.push_back(
          {trim(value.text()).empty(), std::ranges::any_of(value.text(), is_digit), hash_of(value.text())});
      made.hints_at_a_sum = made.hints_at_a_sum || (is_at_an_end && hints_at_a_sum(value.text()));
    }
  }
  for (const std::size_t column : measures_)
    made.amounts.push_back(
        amount_of(chunk.columns[column].values[row], table_.fields[column].column.type.kind));
  return made;
}

SumFinder::Part SumFinder::measure(const Chunk& chunk, const Verdict& verdict) const {
  constexpr std::int64_t head_lines = 200;
  if (measures_.empty() || chunk.rows() == 0) return {};
  std::vector<std::uint32_t> left_out;  // malformed, or known to be no data
  for (const Violation& violation : verdict.violations())
    if (verdict.malformed(violation.row) && (left_out.empty() || left_out.back() != violation.row))
      left_out.push_back(violation.row);
  Part part{static_cast<std::int64_t>(chunk.rows() - left_out.size())};
  for (const std::size_t column : measures_) {
    part.sums.push_back(
        sum_of(chunk.columns[column].values, table_.fields[column].column.type.kind, left_out));
  }
  for (std::size_t row = 0;
       row < chunk.rows() && chunk.origins[row].line < head_lines && part.head.size() < head_rows; ++row)
    if (!verdict.malformed(row)) part.head.push_back(row_at(chunk, row, part.head.empty()));
  for (std::size_t row = chunk.rows(); row-- > 0 && part.tail.size() < 2;)
    if (!verdict.malformed(row)) part.tail.insert(part.tail.begin(), row_at(chunk, row, true));
  if (verdict.malformed(chunk.rows() - 1)) part.closing = row_at(chunk, chunk.rows() - 1, true);
  return part;
}

void SumFinder::add(const Part& part) {
  all_.rows += part.rows;
  for (const auto [sum, more] : std::views::zip(all_.sums, part.sums))
    sum = {sum.exact + more.exact, sum.real + more.real};
  std::ranges::copy(std::views::take(part.head, static_cast<std::ptrdiff_t>(head_rows - all_.head.size())),
                    std::back_inserter(all_.head));
  all_.tail.insert(all_.tail.end(), part.tail.begin(), part.tail.end());
  if (all_.tail.size() > 2) all_.tail.erase(all_.tail.begin(), all_.tail.end() - 2);
  if (part.rows != 0 || part.closing) all_.closing = part.closing;
}

std::optional<double> SumFinder::evidence_in(std::size_t measure, const Claim& claim,
                                             const Others& others) const {
  const Amount own = claim.row.amounts[measure];
  const std::int64_t size = std::abs(units_of(own));
  Amount rest = all_.sums[measure];
  const auto take = [&](Amount amount) { rest = {rest.exact - amount.exact, rest.real - amount.real}; };
  for (const Row* row : claim.apart) take(row->amounts[measure]);
  for (int time = 0; time < claim.times; ++time) take(own);
  if (std::abs(units_of(rest)) > size / 100) return std::nullopt;
  std::int64_t grain = size;
  int parts = 0;
  std::set<std::int64_t> sizes;
  bool has_one_sign = true;
  for (const Row* other : others) {
    const std::int64_t part = units_of(other->amounts[measure]);
    if (part == 0) continue;
    ++parts;
    sizes.insert(part);
    grain = std::gcd(grain, part);
    has_one_sign = has_one_sign && (part < 0) == (units_of(own) < 0);
  }
  if (parts < 2) return std::nullopt;
  // Among many steps, a common divisor other than a round one is chance.
  if (size / grain > 64) grain = std::gcd(grain, std::int64_t{1'000'000'000'000});
  const double steps = static_cast<double>(size) / static_cast<double>(grain);
  const double miss = std::round(std::abs(static_cast<double>(units_of(rest)) / static_cast<double>(grain)));
  // The sum may be that of values with more places than are shown.
  const bool may_be_rounded =
      table_.fields[measures_[measure]].column.type.kind != Kind::integer && steps > 1000 * miss &&
      miss <= std::sqrt(std::max(static_cast<double>(all_.rows - 2), 1.0)) + (steps * 1e-12);
  if (miss != 0 && !may_be_rounded) return std::nullopt;
  // Parts that repeat, such as quantities of 1, add up more easily.
  const int unlike_parts = std::max(static_cast<int>(sizes.size()), parts / 2);
  const double by_count = parts == 2      ? -7
                          : !has_one_sign ? -3
                          : parts == 3    ? -1
                                          : 2 * (std::min(unlike_parts, 12) - 2);
  return std::log2(steps / ((4 * miss) + 1)) + by_count;
}

double SumFinder::evidence_needed(const Row& row, const Others& others, bool has_an_id) const {
  bool is_a_record = has_an_id;
  bool has_a_gap = false;
  std::set<std::uint64_t> labels;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const Cell& cell = row.cells[column];
    const auto count = [&](const auto& test) {
      return std::ranges::count_if(others, [&](const Row* other) { return test(other->cells[column]); });
    };
    const Type type = table_.fields[column].column.type;
    const auto equals = count([&](const Cell& other) { return !other.is_null && other.hash == cell.hash; });
    has_a_gap = has_a_gap || (cell.is_null && count(std::mem_fn(&Cell::is_null)) == 0);
    if (cell.is_null || equals == std::ssize(others) ||
        (type.is_numeric() && !std::ranges::contains(table_.key, column)))
      continue;
    is_a_record = is_a_record || type.kind != Kind::text || equals != 0 ||
                  enumerates(table_.fields[column]) ||
                  (cell.has_digits && count(std::mem_fn(&Cell::has_digits)) == std::ssize(others));
    labels.insert(cell.hash);
  }
  return (is_a_record || labels.size() > 1 ? 24 : 7) - (has_a_gap ? 7 : 0) - (row.hints_at_a_sum ? 10 : 0);
}

bool SumFinder::holds(const Claim& claim) const {
  const Row& row = claim.row;
  Others others;
  for (const Row& other : all_.head)
    if (!std::ranges::contains(claim.apart, other.line, &Row::line)) others.push_back(&other);
  if (claim.times > 1 && others.size() < 6) return false;
  std::vector<double> evidence;
  bool has_an_id = false;
  for (std::size_t measure = 0; measure < measures_.size(); ++measure) {
    if (units_of(row.amounts[measure]) == 0) continue;
    if (const auto bits = evidence_in(measure, claim, others)) {
      evidence.push_back(*bits);
    } else if (table_.fields[measures_[measure]].column.type.kind == Kind::integer) {
      const auto is_the_same = [&](const Row* other) {
        return other->amounts[measure].exact == row.amounts[measure].exact;
      };
      has_an_id = has_an_id || !std::ranges::all_of(others, is_the_same);
    }
  }
  if (evidence.empty()) return false;
  // Further columns count for less, as one often follows from another.
  std::ranges::sort(evidence, std::greater());
  double bits = evidence[0];
  for (const double more : std::views::drop(evidence, 1)) bits += std::max(more / 2, 2.0);
  // Half of a sum is less out of the ordinary than the sum.
  return bits >= evidence_needed(row, others, has_an_id) + (claim.times > 1 ? 8 : 0);
}

bool SumFinder::is_the_mean(const Row& row, const Row& sum) const {
  return std::ranges::any_of(std::views::zip(row.amounts, sum.amounts), [&](const auto& pair) {
    const double mean = static_cast<double>(units_of(std::get<1>(pair))) / static_cast<double>(all_.rows - 2);
    return mean != 0 &&
           std::abs(static_cast<double>(units_of(std::get<0>(pair))) - mean) <= 0.5 + std::abs(mean / 200);
  });
}

SumFinder::Findings SumFinder::findings() const {
  if (all_.tail.size() < 2) return {};
  const Row& before_last = all_.tail[0];
  const Row& last = all_.tail[1];
  for (const auto& [sum, mean] : {std::pair(&before_last, &last), std::pair(&last, &before_last)})
    if (all_.rows > 2 && is_the_mean(*mean, *sum) && holds({*sum, {sum, mean}}))
      return {{before_last.line, last.line}};
  if (holds({last})) return {{last.line}};
  if (!all_.head.empty() && holds({all_.head[0]})) return {{all_.head[0].line}};
  if (std::ranges::all_of(last.amounts, [](Amount amount) { return units_of(amount) == 0; }) &&
      holds({before_last}))
    return {{before_last.line}};
  if (all_.closing && holds({*all_.closing, {}, 2})) return {.grand_total = all_.closing->line};
  for (const Row* row : {&last, all_.head.empty() ? &last : all_.head.data()})
    if (holds({.row = *row, .times = 2})) return {.grand_total = row->line};
  return {};
}

}  // namespace elek
