#include "feeds/tap/repeats.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "feeds/tap/message.h"

namespace elek::tap {

void Repeats::sift(Inbox::Piece& piece, const std::string& bookmark) {
  const auto sifted = std::make_shared<Extract>();
  const std::int64_t last_before_the_state = piece.rows->size().rows - piece.after_the_state;
  has_come_.resize(expected_.size());
  MessageParser parser;
  piece.rows->for_each([&](const Extract::Row& row) {
    const std::uint64_t hash = hash_of(row.cells);
    // Of equal records, those that have come are the first.
    const auto equal = std::ranges::equal_range(expected_, hash);
    const auto last = has_come_.begin() + (equal.end() - expected_.begin());
    const auto awaited = std::partition_point(last - std::ssize(equal), last, std::identity());
    sifted->add(row.cells, awaited != last ? Extract::Op::passed_over : row.op);
    if (awaited != last) *awaited = true;

    if (row.line > last_before_the_state) {
      if (after_the_state_.size() <= records_max) after_the_state_.push_back(hash);
      return;
    }
    const std::string_view value = bookmark.empty() ? "" : parser.field(row.cells, bookmark);
    if (value.empty() || compare_names(value, highest_) < 0) return;
    if (value != highest_) at_the_bookmark_.clear();
    highest_ = value;
    if (at_the_bookmark_.size() <= records_max) at_the_bookmark_.push_back(hash);
  });
  piece.rows = sifted;
}

std::optional<std::vector<std::uint64_t>> Repeats::next() const {
  std::vector<std::uint64_t> hashes = at_the_bookmark_;
  hashes.insert(hashes.end(), after_the_state_.begin(), after_the_state_.end());
  if (hashes.size() > records_max) return std::nullopt;
  // They may come yet, as after a start that failed early.
  for (std::size_t index = 0; index < expected_.size() && hashes.size() < records_max; ++index)
    if (index >= has_come_.size() || !has_come_[index]) hashes.push_back(expected_[index]);
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace elek::tap
