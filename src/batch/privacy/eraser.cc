#include "batch/privacy/eraser.h"

#include <ranges>

#include "base/interrupt.h"
#include "base/text.h"
#include "batch/extract/forgotten_rows.h"
#include "batch/extract/kept_extract.h"
#include "batch/privacy/quarantine_eraser.h"
#include "ledger/positions/keys.h"
#include "ledger/privacy/erasure.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/tables/sources.h"
#include "store/table_sql.h"
#include "types/packing.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

std::string tuple_of(const RowLayout& layout, std::span<const std::size_t> columns, std::string_view row) {
  std::string tuple;
  for (const std::size_t column : columns) tuple += layout.part(row, layout.slot_of(column));
  return tuple;
}

bool has_a_null(const RowLayout& layout, std::span<const std::size_t> columns, std::string_view row) {
  return std::ranges::any_of(
      columns, [&](std::size_t column) { return layout.value(row, layout.slot_of(column)).is_null(); });
}

// The cells view the arena.
std::vector<TestedCell> unpack_tuple(const Input& input, std::span<const std::size_t> columns,
                                     std::string_view tuple, Arena& arena) {
  std::vector<TestedCell> cells;
  const char* next = arena.keep(tuple).begin();
  for (const std::size_t column : columns) {
    TestedCell& cell = cells.emplace_back(Value{}, input.contract.fields[column].column.type,
                                          input.protection.hashes(input.protection.in_contract(column)));
    next = unpack(next, cell.type.storage(), cell.value);
  }
  return cells;
}

std::vector<std::size_t> as_sent(const Input& input, std::span<const std::size_t> columns) {
  std::vector<std::size_t> sent(columns.size());
  std::ranges::transform(columns, sent.begin(),
                         [&](std::size_t column) { return input.protection.in_contract(column); });
  return sent;
}

}  // namespace

std::int64_t count_rows_with(Transaction& transaction, const LoadedTable& table, const Sought& sought) {
  std::int64_t count = 0;
  scan_rows(transaction, transaction.dialect().table(table.settings.subject.target), table.layout,
            [&](const StoredRow& row, std::string_view) {
              count += sought.tuples.contains(tuple_of(table.layout, sought.columns, row.packed)) ? 1 : 0;
            });
  return count;
}

Eraser::Eraser(Transaction& transaction, const LoadedTable& table, Sought sought,
               std::vector<std::string> blanked, Session& session)
    : rows(transaction, table, {table.input, table.layout}, blanked, session.resources),
      transaction_(transaction),
      table_(table),
      sought_(std::move(sought)),
      session_(session),
      erasure_{.salt = ledger::read_forgotten(transaction, target_, input_).values.salt(),
               .blanked = std::move(blanked)} {}

Digests Eraser::digests_of_packed(Digests::Form form, std::span<const std::size_t> columns,
                                  const std::set<std::string>& tuples) const {
  Arena arena;
  std::vector<std::vector<TestedCell>> cells;
  cells.reserve(tuples.size());
  for (const std::string& tuple : tuples) cells.push_back(unpack_tuple(input_, columns, tuple, arena));
  return digests_of(input_, erasure_.salt, form, as_sent(input_, columns), cells);
}

Digests Eraser::digests_of_texts(Digests::Form form, const std::set<std::vector<std::string>>& texts) const {
  const std::vector<std::size_t> columns = as_sent(input_, sought_.columns);
  Arena arena;
  std::vector<std::vector<TestedCell>> cells;
  for (const std::vector<std::string>& tuple : texts) {
    std::vector<TestedCell>& row = cells.emplace_back();
    for (const auto [column, text] : std::views::zip(columns, tuple)) {
      const bool is_decimal =
          input_.sent.fields[column].column.type.kind == Kind::decimal && !input_.protection.hashes(column);
      row.push_back({Value::text(arena.keep(is_decimal ? canonical_number(text) : text)), {Kind::text}});
    }
  }
  return digests_of(input_, erasure_.salt, form, columns, cells);
}

void Eraser::describe_the_person() {
  using enum Digests::Form;
  if (!sought_.texts.empty()) erasure_.digests.push_back(digests_of_texts(alike, sought_.texts));
  erasure_.digests.push_back(digests_of_packed(exact, sought_.columns, sought_.tuples));
  // A hash has no likeness, so the usual spellings are hashed in turn. Only what they find is recorded, by
  // its key.
  Erasure wider = erasure_;
  for (const auto [part, column] : std::views::enumerate(as_sent(input_, sought_.columns))) {
    if (!input_.protection.hashes(column)) continue;
    std::set<std::vector<std::string>> respelt;
    for (std::vector<std::string> tuple : sought_.texts)
      for (const std::string& spelling : spellings_of(std::string(tuple[static_cast<std::size_t>(part)]))) {
        tuple[static_cast<std::size_t>(part)] = spelling;
        respelt.insert(tuple);
      }
    wider.digests.push_back(digests_of_texts(exact, respelt));
    wider.digests.back().sizes.clear();
  }
  // Rows that were blanked before no longer have the values.
  for (Digests& earlier : ledger::keys_blanked_with(transaction_, target_, erasure_.digests[0]))
    wider.digests.push_back(std::move(earlier));
  values_.add(wider);
}

void Eraser::for_each_entry(const ForgottenValues& values, const OnFound& visit) const {
  Arena arena;
  for (const ledger::Batch& batch : ledger::batches_of_table(transaction_, table_.entry.id)) {
    stop_if_interrupted();
    for (const EntryFinder::Found& entry :
         EntryFinder(table_.reader_of(batch), batch, values, Screening::Depth::load).find(transaction_))
      visit(entry.id, entry.row.empty() ? std::string_view() : arena.keep(entry.row));
  }
}

// A key under which a record of someone else was rejected too may be either's.
std::set<std::string> Eraser::find_rejected_keys() {
  const RowLayout& layout = table_.layout;
  const auto key_of = [&](std::string_view row) {
    return std::string(layout.prefix(row, layout.key().size()));
  };
  std::set<std::string> keys;
  std::set<std::int64_t> theirs;
  for_each_entry(values_, [&](std::int64_t id, std::string_view row) {
    theirs.insert(id);
    if (row.empty()) return;
    rows.found_rows.emplace(row);
    if (!layout.keyless() && !has_a_null(layout, input_.contract.key, row)) keys.insert(key_of(row));
  });
  if (!keys.empty()) {
    ForgottenValues by_key(input_);
    by_key.add({erasure_.salt, {digests_of_packed(Digests::Form::keys, input_.contract.key, keys)}});
    for_each_entry(by_key, [&](std::int64_t id, std::string_view row) {
      if (!theirs.contains(id) && !row.empty() && !has_a_null(layout, sought_.columns, row))
        keys.erase(key_of(row));
    });
  }
  for (const ledger::Batch& batch : ledger::stopped_batches(transaction_, table_.entry.id))
    if (const auto kept = erasure_.blanked.empty()
                              ? std::nullopt
                              : read_kept_extract(transaction_, input_.protection, batch))
      keys.merge(ForgottenRows(table_.reader_of(batch), values_, *kept->rows, session_).blanked_keys);
  return keys;
}

std::map<std::string, std::int64_t> Eraser::count_records_with_their_addresses() const {
  std::map<std::string, std::int64_t> counts;
  if (ledger::batches_with_entries(transaction_, table_.entry.id).empty()) return counts;
  Arena arena;
  for (std::size_t column = 0; column < input_.contract.fields.size(); ++column) {
    const Column& described = input_.contract.fields[column].column;
    const auto has_an_address = [&](const std::string& row) {
      const Value value = table_.layout.value(arena.keep(row), table_.layout.slot_of(column));
      return !value.is_null() && rarity_of(value.text()) == Rarity::address;
    };
    if (described.type.kind != Kind::text || std::ranges::none_of(rows.found_rows, has_an_address) ||
        (!erasure_.blanked.empty() && !std::ranges::contains(erasure_.blanked, to_lower(described.name))))
      continue;
    const std::array columns{column};
    ForgottenValues addresses(input_);
    addresses.add({erasure_.salt, {digests_of_packed(Digests::Form::alike, columns, tuples_in(columns))}});
    for_each_entry(addresses, [&](std::int64_t, std::string_view) { ++counts[described.name]; });
  }
  return counts;
}

void Eraser::find() {
  describe_the_person();
  rows.find(values_, find_rejected_keys());
}

void Eraser::erase(const std::string& why) {
  rows.erase();
  // The keys of a table that has none are made up of its rows' contents.
  if (!table_.layout.keyless() && !rows.keys.empty()) {
    erasure_.digests.push_back(digests_of_packed(Digests::Form::keys, input_.contract.key, rows.keys));
    values_.add({erasure_.salt, {erasure_.digests.back()}, erasure_.blanked});
  }
  ledger::add_forgotten(transaction_, target_, erasure_, rows.rows, why);
  note_names();
  note_mentions(table_.layout, rows.found_rows, erasure_.blanked);
  erase_records(target_, values_);
}

void Eraser::erase_records(const std::string& target, const ForgottenValues& values) {
  std::vector<std::int64_t> hashes;
  if (erasure_.blanked.empty())
    std::ranges::transform(rows.keys, std::back_inserter(hashes), ledger::key_hash);
  const auto& sequence = table_.settings.sequence;
  for (const std::int64_t id : ledger::tables_named(transaction_, target)) {
    for (const ledger::SourceEntry& source : ledger::sources_of(transaction_, id))
      ledger::erase_key_positions(transaction_, source.id, hashes);
    for (const ledger::Batch& batch : ledger::batches_of_table(transaction_, id))
      erase_quarantine(batch, values);
    ledger::erase_examples(transaction_, id);
    if (erasure_.blanked.empty() && sequence &&
        std::ranges::find_first_of(sequence->by, sought_.columns) != sequence->by.end())
      ledger::erase_senders(transaction_, id, [&](std::string_view sender) {
        return has_forgotten_value(values, sender, Rarity::common) || mentions.has_a_name(sender);
      });
  }
}

void Eraser::erase_quarantine(const ledger::Batch& batch, const ForgottenValues& values) {
  stop_if_interrupted();
  const LoadedTable& reader = table_.reader_of(batch);
  if (!batch.is_committed()) held += erase_kept_rows(transaction_, reader, values, batch, session_);
  entries += erase_entries(transaction_, reader, batch, values, Screening::Depth::forget);
  if (EntryFinder(reader, batch, values, Screening::Depth::forget).has_it_in_header())
    ledger::update_batch(transaction_, batch.id, {{"header", {}}});
}

void Eraser::note_names() {
  const auto note = [&](std::size_t column, const std::string& text) {
    const std::string name = to_lower(input_.contract.fields[column].column.name);
    if (erasure_.blanked.empty() || std::ranges::contains(erasure_.blanked, name))
      mentions.add_name(text, sought_.columns.size() == 1);
  };
  for (const std::vector<std::string>& tuple : sought_.texts)
    for (const auto [column, text] : std::views::zip(sought_.columns, tuple)) note(column, text);
  Arena arena;
  for (const std::string& tuple : sought_.tuples)
    for (const auto [column, cell] :
         std::views::zip(sought_.columns, unpack_tuple(input_, sought_.columns, tuple, arena)))
      note(column, to_text(cell.value, cell.type));
}

void Eraser::note_mentions(const RowLayout& layout, const std::set<std::string>& packed_rows,
                           std::span<const std::string> blanked) {
  Arena arena;
  std::vector<Value> values;
  for (const std::string& row : packed_rows) {
    layout.unpack_row(arena.keep(row), values);
    for (const auto [slot, value] : std::views::zip(layout.slots(), values))
      if (slot.storage == Storage::text && slot.source != RowLayout::made_up && !value.is_null() &&
          (blanked.empty() || std::ranges::contains(blanked, to_lower(slot.column.name))))
        mentions.add_value(value.text());
  }
}

std::set<std::string> Eraser::tuples_in(std::span<const std::size_t> columns) const {
  std::set<std::string> tuples =
      std::ranges::equal(columns, sought_.columns) ? sought_.tuples : std::set<std::string>();
  Arena arena;
  for (const std::string& each : rows.found_rows)
    if (const std::string_view row = arena.keep(each); !has_a_null(table_.layout, columns, row))
      tuples.insert(tuple_of(table_.layout, columns, row));
  if (!tuples.empty())
    scan_rows(transaction_, transaction_.dialect().table(target_), table_.layout,
              [&](const StoredRow& row, std::string_view key) {
                const auto found = tuples.find(tuple_of(table_.layout, columns, row.packed));
                if (found != tuples.end() && !rows.keys.contains(std::string(key))) tuples.erase(found);
              });
  return tuples;
}

}  // namespace elek
