#include "batch/merging/record_replacer.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/text.h"
#include "types/line.h"

namespace elek {

std::unique_ptr<RecordReplacer> RecordReplacer::make(Gate& gate, const Write& write, const MergeScope& scope,
                                                     const StagedBatch& staged) {
  const Input& input = gate.table.input;
  const auto key = gate.table.layout.key();
  std::vector<std::size_t> slots(key.size());
  std::ranges::iota(slots, 0);
  const auto is_sent = [&](std::size_t slot) {
    return scope.record_columns.contains(to_lower(key[slot].column.name));
  };
  // A derived column may tell records apart too, and to take it so deletes nothing wrongly.
  const auto of_elements = std::ranges::stable_partition(slots, [&](std::size_t slot) {
    return is_sent(slot) ||
           input.shaping.derivation_of(input.protection.in_contract(key[slot].source)) != nullptr;
  });
  if (of_elements.empty() || std::ranges::none_of(slots, is_sent)) return nullptr;
  return std::make_unique<RecordReplacer>(gate, write, slots, slots.size() - of_elements.size(), staged);
}

RecordReplacer::RecordReplacer(Gate& gate, const Write& write, std::vector<std::size_t> slots,
                               std::size_t of_record, const StagedBatch& staged)
    : gate_(gate), write_(write), slots_(std::move(slots)), of_record_(of_record) {
  std::vector<Column> columns;
  columns.reserve(slots_.size());
  for (const std::size_t slot : slots_) columns.push_back(layout_.slots()[slot].column);
  if (!std::ranges::is_sorted(slots_))
    gate.transaction.create_index(gate.table.settings.subject.target,
                                  std::span(columns).first(of_record + 1));
  if (const auto version = write.policy.version; version && layout_.slot_of(*version) >= slots_.size())
    columns.push_back(gate.table.settings.subject.columns[*version]);
  std::vector<std::size_t> sought(of_record + 1);
  std::ranges::iota(sought, 0);
  by_record_ = std::make_unique<RowLayout>(columns, sought, std::span<const std::size_t>());
  staged.for_each_rejected([&](const StagedBatch::Rejected& row) {
    if (row.lacks_key) incomplete_.insert(record_line(row.line));
  });
}

void RecordReplacer::add(const Record& record) {
  const Record::Header& header = record.header;
  if (header.removal && !header.key_only) return;
  const auto kind = !header.key_only ? Label::Kind::row
                    : header.removal ? Label::Kind::empty
                                     : Label::Kind::rejected;
  record_key_.clear();
  for (const std::size_t slot : std::span(slots_).first(of_record_)) {
    if (layout_.value(record.key(), slot).is_null()) return;
    record_key_.append(layout_.part(record.key(), slot));
  }
  content_.clear();
  content_.append(record.key());
  if (const auto version = write_.policy.version;
      version && kind != Label::Kind::rejected && layout_.slot_of(*version) >= slots_.size())
    content_.append(layout_.part(record.row(), layout_.slot_of(*version)));
  incoming_.add({{write_.batch_id, header.line}, header.key_size, kind}, record_key_.view(), content_.view());
}

void RecordReplacer::settle_record(std::span<const Element> elements, std::vector<Record>& tombstones) {
  const Element* latest = nullptr;
  for (const Element& element : elements)
    if (element.label.kind != Label::Kind::rejected &&
        (latest == nullptr ||
         gate_.log.fold.rank(element.version, element.label.place, latest->version, latest->label.place) > 0))
      latest = &element;
  if (latest == nullptr) return;
  const RowPlace place = latest->label.place;
  const auto is_of_latest = [&](const Element& element) {
    return element.label.place.batch == place.batch &&
           record_line(element.label.place.line) == record_line(place.line);
  };
  if (std::ranges::all_of(elements, is_of_latest)) return;
  const bool is_stored = latest->label.kind == Label::Kind::stored;
  // A bad row deletes nothing, and rows that come back from quarantine are only a part of their record.
  if (!is_stored && (write_.kind != Write::Kind::load || incomplete_.contains(record_line(place.line))))
    return;
  std::set<std::string_view> kept;
  for (const Element& element : elements)
    if (is_of_latest(element) || (is_stored && element.label.kind == Label::Kind::stored))
      kept.insert(element.key);
  for (const auto& [label, key, version] : elements) {
    if (kept.contains(key)) continue;
    if (label.kind == Label::Kind::row) outdated_.insert(label.place.line);
    if (label.kind == Label::Kind::stored)
      tombstones.push_back(
          {{.row_size = label.key_size, .key_size = label.key_size, .line = place.line, .removal = true},
           key.begin()});
  }
}

void RecordReplacer::settle(const Delete& remove) {
  const auto rows = gate_.is_empty()
                        ? nullptr
                        : gate_.transaction.read_rows(gate_.table.settings.subject.target, *by_record_);
  incoming_.read(gate_.rows().block_bytes(), [&](auto groups) {
    Arena bytes;
    std::vector<std::string_view> records;
    std::vector<std::vector<Element>> elements;
    for (const auto& [record, items] : groups) {
      records.push_back(record);
      elements.emplace_back();
      for (const auto& [label, row] : items)
        elements.back().push_back(
            {label, row.substr(record.size(), label.key_size), row.substr(record.size() + label.key_size)});
    }
    if (rows)
      rows->lookup_starts(records, false, [&](std::size_t index, const StoredRow& row) {
        content_.clear();
        for (std::size_t slot = 0; slot < slots_.size(); ++slot)
          content_.append(by_record_->part(
              row.packed, static_cast<std::size_t>(std::ranges::find(slots_, slot) - slots_.begin())));
        elements[index].push_back(
            {{{row.batch, row.line}, static_cast<std::uint32_t>(content_.size()), Label::Kind::stored},
             bytes.keep(content_.view()),
             bytes.keep(row.packed.substr(content_.size()))});
      });
    std::set<std::int64_t> batches;
    for (const Element& element : std::views::join(elements)) batches.insert(element.label.place.batch);
    gate_.log.batches.preload(std::move(batches));
    std::vector<Record> tombstones;
    for (const std::vector<Element>& of_one : elements) settle_record(of_one, tombstones);
    std::ranges::sort(tombstones, {}, &Record::key);
    remove(tombstones);
  });
}

}  // namespace elek
