#include "batch/merging/missing_keys.h"

#include "base/interrupt.h"
#include "store/table_sql.h"

namespace elek {

MissingKeys::MissingKeys(TablePort& transaction, const std::string& rows, const RowLayout& layout,
                         const Resources& resources, std::size_t block_bytes, Remove remove)
    : sorter_(resources.sixteenths(2), 1), remove_(std::move(remove)) {
  scan_keys(transaction, rows, layout, [&](std::string_view key) {
    sorter_.writer(0).add({.key_size = static_cast<std::uint32_t>(key.size())}, key);
    ++stored_;
  });
  reader_ = sorter_.read(block_bytes);
}

void MissingKeys::flush() {
  stop_if_interrupted();
  if (!absent_.empty()) remove_(absent_);

  absent_.clear();
}

std::optional<std::string_view> MissingKeys::peek() {
  if (reader_ && next_ == block_.size()) {
    flush();
    next_ = 0;
    if (!reader_->read(block_)) reader_.reset();
  }
  return reader_ ? std::optional(Record::at(block_.data() + next_).key()) : std::nullopt;
}

void MissingKeys::present(std::string_view key) {
  for (auto stored = peek(); stored && *stored <= key; stored = peek()) {
    if (*stored != key) absent_.push_back(*stored);
    next_ += sizeof(Record::Header) + stored->size();
  }
}

void MissingKeys::finish() { present(after_all_keys); }

}  // namespace elek
