#pragma once

#include "feeds/tap/inbox.h"

namespace elek::tap {

// A tap that resumes sends the records at its bookmark again, and all that no STATE has followed. A table
// without a key would have them twice, so their hashes are kept.
class Repeats {
 public:
  static constexpr std::size_t records_max = 200'000;

  Repeats() = default;
  explicit Repeats(std::vector<std::uint64_t> expected) : expected_(std::move(expected)) {}

  // Marks the rows that were expected as passed over. `bookmark` is a column, or empty.
  void sift(Inbox::Piece& piece, const std::string& bookmark);
  // What the next start may send again. Nothing if that is past the limit.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> next() const;

 private:
  std::vector<std::uint64_t> expected_;
  std::vector<bool> has_come_;
  std::string highest_;
  std::vector<std::uint64_t> at_the_bookmark_;
  std::vector<std::uint64_t> after_the_state_;
};

}  // namespace elek::tap
