#include "publish/checks/offenders.h"

#include "base/hash.h"

namespace elek {

bool Offenders::add(SqlRow row) {
  std::string content;
  for (const SqlValue& cell : row) content += (cell.is_null() ? "\1" : cell.text()) + '\0';
  const std::uint64_t hash = hash_of(content);
  sum_ += hash;
  if (rows_.size() <= listed_max) ++rows_[hash];
  return ++count_ == 1;
}

std::vector<Finding> Offenders::findings() const {
  if (rows_.size() > listed_max) return {{sum_}};
  std::vector<Finding> findings;
  findings.reserve(rows_.size());
  for (const auto& [hash, times] : rows_) findings.push_back({hash, static_cast<double>(times)});
  return findings;
}

}  // namespace elek
