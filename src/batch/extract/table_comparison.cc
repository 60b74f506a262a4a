#include "batch/extract/table_comparison.h"

#include <ranges>

#include "base/hash.h"
#include "base/json.h"
#include "store/table_sql.h"
#include "types/line.h"
#include "types/packing.h"

namespace elek {

TableComparison::TableComparison(const Destination& to) : to_(to) {
  auto transaction = to.store.read();
  start = ExtractStart::read(*transaction, to.table.entry);
  const std::size_t slots = layout_.key().size() + layout_.compared().size();
  const std::set<std::int64_t> own =
      to.table.entry.is_shared ? transaction->integers(ledger::batches_query(to.table.entry.source_id))
                               : std::set<std::int64_t>();
  scan_rows(*transaction, transaction->dialect().table(to.table.settings.subject.target), layout_,
            [&](const StoredRow& row, std::string_view key) {
              if (to.table.entry.is_shared && !own.contains(row.batch)) {
                if (!layout_.keyless()) groups_.add({Label::Side::of_another_sender}, key);
                return;
              }
              const std::string_view content = layout_.prefix(row.packed, slots).substr(key.size());
              // Without a key, a row is known by its content.
              layout_.keyless() ? groups_.add({Label::Side::stored}, content)
                                : groups_.add({Label::Side::stored}, key, content);
            });
  QuarantinedRows kept(*transaction, to.table);
  transaction.reset();
  judge_each(to, kept.rows, {}, [&](const JudgedRow& row) {
    if (!row.key.empty()) groups_.add({Label::Side::entry}, row.key);
  });
  in_quarantine_ = std::move(kept.raw_hashes);
}

void TableComparison::note(std::int64_t& count, std::string_view kind, std::string key, std::string columns) {
  constexpr std::int64_t examples_max = 20;
  if (++count <= examples_max) found_.examples.push_back({kind, std::move(key), std::move(columns)});
}

std::string TableComparison::key_as_json(std::string_view key) const {
  std::string json;
  const char* next = key.begin();
  for (const RowLayout::Slot& slot : layout_.keyless() ? layout_.compared() : layout_.key()) {
    Value value;
    next = unpack(next, slot.storage, value);
    append_json_string(json += json.empty() ? '{' : ',', slot.column.name);
    slot.column.is_secret() ? append_json_string(json += ':', shown(value, slot.column))
                            : append_json(json += ':', value, slot.column.type);
  }
  return json + '}';
}

std::string TableComparison::differing_columns(std::string_view stored, std::string_view sent) const {
  std::string names;
  for (const RowLayout::Slot& slot : layout_.compared())
    if (const std::size_t place = layout_.slot_of(slot.source);
        layout_.part(stored, place) != layout_.part(sent, place))
      names += (names.empty() ? "" : ", ") + slot.column.name;
  return names;
}

void TableComparison::add_source_row(const JudgedRow& row) {
  ++found_.rows;
  const Label label{row.is_bad ? Label::Side::bad : Label::Side::good,
                    std::ranges::binary_search(in_quarantine_, row.raw_hash), record_line(row.line)};
  if (!row.key.empty()) return groups_.add(label, row.key, row.content);
  if (!row.is_bad) return groups_.add(label, row.content);
  if (label.is_in_quarantine) return void(++found_.in_quarantine);
  note(found_.missing, "missing", "null");
  to_load_[static_cast<std::size_t>(label.line)] = true;
}

void TableComparison::compare_counts(const Groups::Group& group) {
  std::int64_t surplus = 0;
  for (const Groups::Item& item : group.items) {
    if (item.label.side == Label::Side::stored) {
      ++surplus;
    } else if (surplus > 0) {
      --surplus;
    } else {
      item.label.is_in_quarantine ? void(++found_.in_quarantine)
                                  : note(found_.missing, "missing", key_as_json(group.key));
    }
  }
  for (; surplus > 0; --surplus) note(found_.extra, "extra", key_as_json(group.key));
}

void TableComparison::compare_key(const Groups::Group& group, Extracted& repair) {
  constexpr std::size_t removals_max = 1'000'000;
  using enum Label::Side;
  const auto first = [&](Label::Side side) -> const Groups::Item* {
    const auto item =
        std::ranges::find(group.items, side, [](const Groups::Item& each) { return each.label.side; });
    return item != group.items.end() ? &*item : nullptr;
  };
  const Groups::Item* row = first(stored);
  if (const auto count =
          std::ranges::count(group.items, good, [](const Groups::Item& each) { return each.label.side; });
      count > 1 && !to_.table.settings.merge.version) {
    note(found_.repeated, "repeated", key_as_json(group.key));
    found_.repeated += count - 2;
  }
  const Groups::Item* sent = nullptr;
  bool is_explained = false;
  for (const Groups::Item& item : group.items) {
    if (item.label.side != good && item.label.side != bad) continue;
    if (row != nullptr && item.label.side == good && item.row == row->row) return;
    sent = &item;
    is_explained =
        is_explained || item.label.is_in_quarantine || (item.label.side == bad && first(entry) != nullptr);
  }
  if (row == nullptr && (sent == nullptr || first(of_another_sender) != nullptr)) return;
  if (first(pending) != nullptr) return void(++found_.pending);
  if (is_explained) return void(++found_.in_quarantine);
  if (sent == nullptr) {
    if (repair.removals.size() < removals_max) repair.removals.push_back(hash_of(group.key));
    return note(found_.extra, "extra", key_as_json(group.key));
  }
  to_load_[static_cast<std::size_t>(sent->label.line)] = true;
  if (row == nullptr) return note(found_.missing, "missing", key_as_json(group.key));
  note(found_.different, "different", key_as_json(group.key),
       sent->label.side == good ? differing_columns(row->row, sent->row) : "");
}

Difference TableComparison::finish(const Extract& source, const Extract& pending, Extracted& repair) {
  to_load_.resize(static_cast<std::size_t>(source.size().last_line) + 1);
  judge_each(to_, pending, {}, [&](const JudgedRow& row) {
    if (!row.key.empty()) groups_.add({Label::Side::pending}, row.key);
  });
  judge_each(to_, source, {.content = true, .raw_hash = !in_quarantine_.empty()},
             [&](const JudgedRow& row) { add_source_row(row); });
  groups_.read(0, [&](std::span<const Groups::Group> groups) {
    for (const Groups::Group& group : groups)
      layout_.keyless() ? compare_counts(group) : compare_key(group, repair);
  });
  std::ranges::sort(repair.removals);
  const auto rows = std::make_shared<Extract>(source.columns);
  if (found_.missing + found_.different != 0)
    source.for_each([&](const Extract::Row& row) {
      if (to_load_[static_cast<std::size_t>(row.line)]) rows->add(row.cells);
    });
  repair.rows = rows;
  if (start.stopped && found_.pending != 0) found_.stopped = start.stopped->name;
  repair.rereads = true;
  return std::move(found_);
}

}  // namespace elek
