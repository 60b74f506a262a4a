#include "load/absentees.h"

#include <fmt/format.h>

#include "base/interrupt.h"
#include "schema/packing.h"
#include "store/table_sql.h"

namespace elek {

Absentees::Absentees(Transaction& transaction, const std::string& rows, const RowLayout& layout,
                     const Resources& resources, std::size_t block_bytes, Remove remove)
    : spool_(resources.sixteenths(2), 1), remove_(std::move(remove)) {
  std::vector<Type> types;
  for (const RowLayout::Slot& slot : layout.key()) types.push_back(slot.column.type);
  Buffer key;
  transaction.select(fmt::format("SELECT {} FROM {}", names_of(layout.key()), rows), types,
                     [&](std::span<const Value> values) {
                       key.clear();
                       for (std::size_t index = 0; index < values.size(); ++index)
                         append_packed(key, values[index], types[index].storage());
                       spool_.writer(0).add({.key_size = static_cast<std::uint32_t>(key.size())}, key.view());
                       ++stored_;
                     });
  reader_ = spool_.read(block_bytes);
}

void Absentees::flush() {
  stop_if_interrupted();
  if (!absent_.empty()) remove_(absent_);

  absent_.clear();
}

std::optional<std::string_view> Absentees::peek() {
  if (reader_ && next_ == block_.size()) {
    flush();
    next_ = 0;
    if (!reader_->read(block_)) reader_.reset();
  }
  return reader_ ? std::optional(Record::at(block_.data() + next_).key()) : std::nullopt;
}

void Absentees::present(std::string_view key) {
  for (auto stored = peek(); stored && *stored <= key; stored = peek()) {
    if (*stored != key) absent_.push_back(*stored);
    next_ += sizeof(Record::Header) + stored->size();
  }
}

void Absentees::finish() { present(after_all_keys); }

}  // namespace elek
