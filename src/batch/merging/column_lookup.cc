#include "batch/merging/column_lookup.h"
#include "types/packing.h"

namespace elek {

ColumnLookup::ColumnLookup(TablePort& transaction, const RowLayout& incoming, std::vector<std::size_t> from,
                           const Target& target)
    : incoming_(incoming), slots_(std::move(from)) {
  for (std::size_t& slot : slots_) slot = incoming.slot_of(slot);
  std::vector<Column> columns(target.by.begin(), target.by.end());
  std::vector<std::size_t> key(columns.size());
  std::ranges::iota(key, 0);
  for (const RowLayout::Slot& slot : target.give) columns.push_back(slot.column);
  layout_ = std::make_unique<RowLayout>(columns, key, std::span<const std::size_t>());
  rows_ = transaction.read_rows(target.table, *layout_);
}

std::span<const ColumnLookup::Answer> ColumnLookup::find(std::span<const Record> records) {
  answers_.assign(records.size(), {});
  bytes_.clear();
  Buffer packed;
  std::vector<std::string_view> keys;
  for (std::size_t index = 0; index < records.size(); ++index) {
    packed.clear();
    bool whole = true;
    for (const std::size_t slot : slots_) {
      const Value value = incoming_.value(records[index].row(), slot);
      whole = whole && !value.is_null();
      append_packed(packed, value, incoming_.slots()[slot].storage);
    }
    if (whole) keys.push_back(answers_[index].sought = bytes_.keep(packed.view()));
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());

  std::vector<std::optional<std::string_view>> found(keys.size());
  rows_->lookup(keys, [&](std::size_t index, const StoredRow& row) {
    found[index] = bytes_.keep(row.packed).substr(keys[index].size());
  });
  for (Answer& answer : answers_)
    if (!answer.sought.empty())
      answer.found =
          found[static_cast<std::size_t>(std::ranges::lower_bound(keys, answer.sought) - keys.begin())];
  return answers_;
}

std::string ColumnLookup::names() const {
  std::string names;
  for (const std::size_t slot : slots_)
    names += (names.empty() ? "" : ", ") + incoming_.slots()[slot].column.name;
  return names;
}

std::string ColumnLookup::values(const Record& record) const {
  std::string values;
  for (const std::size_t slot : slots_)
    values += (values.empty() ? "" : ", ") +
              shown(incoming_.value(record.row(), slot), incoming_.slots()[slot].column);
  return values;
}

}  // namespace elek
