// Takes forgotten people out of an extract that the ledger keeps.
#pragma once

#include "batch/table/loaded_table.h"
#include "read/extract/extract.h"
#include "results/session.h"

namespace elek {

class ForgottenRows {
 public:
  // Under `unnest`, a record may have rows of the person beside those of others.
  enum class SharedRecords : std::uint8_t { stay, go };

  ForgottenRows(const LoadedTable& table, const ForgottenValues& values, const Extract& extract,
                Session& session, SharedRecords shared = SharedRecords::stay);

  // Replaces a block of the extract's rows. Returns how many have changed.
  std::int64_t erase_from(Buffer& block) const;

  std::set<std::string> blanked_keys;

 private:
  struct Sink;
  [[nodiscard]] std::string without(std::span<const std::size_t> columns, std::string_view cells) const;
  [[nodiscard]] std::string json_without(std::span<const std::size_t> columns, const std::string& path,
                                         std::string_view json) const;

  const Input& input_;
  const Extract& extract_;
  SharedRecords shared_;
  std::map<std::int64_t, Duty> duties_;  // by line
};

}  // namespace elek
