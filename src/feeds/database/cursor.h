#pragma once

#include <nlohmann/json.hpp>

#include "feeds/database/client.h"
#include "feeds/database/counter_gaps.h"
#include "types/spelling/quick.h"

namespace elek::database {

// One read behind a cursor: which rows to ask for, which of them are new, and where the next read starts.
class Cursor {
 public:
  // Without `earlier`, as an earlier `state` gave it, all rows are new. Throws a usage Error if the column is
  // no cursor.
  Cursor(const DatabaseSettings& settings, const Input& input, std::span<const SourceColumn> columns,
         Client& client, const nlohmann::json& earlier);

  // Empty for all rows.
  [[nodiscard]] const std::string& condition() const { return condition_; }
  // To be asked of each row that meets it. False if the last read had this very row.
  bool is_new(std::string_view cells);
  // The new row that would move it furthest; empty if none would.
  [[nodiscard]] const std::string& furthest_row() const { return furthest_row_; }
  // Up to this row, unless it stands further.
  void move_to(std::string_view cells);
  // After the read: whether the source has no row left at or past the cursor.
  [[nodiscard]] bool is_past_the_end() const { return highest_ > top_; }
  // The same: whether the server has started anew, and lacks the row at which the cursor stood. It may then
  // have been restored, and gone past the cursor again.
  [[nodiscard]] bool has_lost_its_place() const {
    return is_on_new_server_ && !has_found_its_place_ && start_;
  }
  // Starts another read, from the last few rows that it remembers, or else from the very first.
  void step_back(bool to_the_start);
  [[nodiscard]] bool has_seen_a_row() const { return top_.has_value(); }
  // After that read: how the source has gone back, unless its newest rows were merely deleted. The cursor
  // then stands at its end.
  std::optional<std::string> settle_at_the_end();
  [[nodiscard]] nlohmann::json state();

 private:
  // Nothing for a value that must not move the cursor.
  std::optional<long double> rank_of(std::string_view cell);
  [[nodiscard]] std::string lower_bound(const std::optional<Setting>& lookback, std::int64_t usual) const;
  [[nodiscard]] std::string text_of(long double rank) const;
  void keep_the_latest();

  Client& client_;
  std::size_t index_ = 0;
  std::string name_;
  bool is_sensitive_ = false;
  Micros started_ = now();
  bool is_moment_ = false;
  Micros present_ = 0;
  std::optional<long double> highest_;
  std::string last_;  // its spelling
  std::optional<long double> furthest_;
  std::string furthest_row_;
  std::optional<long double> start_;  // where it stood
  std::optional<long double> top_;    // of all rows that were read
  bool knows_top_ = false;            // one of those rows was read before
  std::optional<CounterGaps> gaps_;
  std::int64_t horizon_ = 0;
  Micros server_start_ = 0;
  bool is_on_new_server_ = false;
  bool has_found_its_place_ = false;
  std::string condition_;
  std::vector<std::uint64_t> known_;                         // hashes of rows, rising
  std::vector<std::pair<long double, std::uint64_t>> seen_;  // with their ranks
  std::vector<std::pair<double, std::uint64_t>> tail_;  // the same of the last few rows of all reads, rising
  std::vector<std::string_view> cells_;
  quick::DateReader dates_;
};

}  // namespace elek::database
