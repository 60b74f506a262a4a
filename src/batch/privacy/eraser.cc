#include "batch/privacy/eraser.h"

#include <fmt/format.h>

#include <ranges>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/unicode.h"
#include "batch/extract/kept_extract.h"
#include "batch/gate/fingerprint.h"
#include "batch/gate/history_writer.h"
#include "batch/privacy/entry_finder.h"
#include "ledger/positions/keys.h"
#include "ledger/privacy/erasure.h"
#include "ledger/privacy/forgotten.h"
#include "ledger/publishing/changes.h"
#include "ledger/quarantine/envelopes.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

std::string tuple_of(const RowLayout& layout, std::span<const std::size_t> columns, std::string_view row) {
  std::string tuple;
  for (const std::size_t column : columns) tuple += layout.part(row, layout.slot_of(column));
  return tuple;
}

// The values view the arena.
std::vector<Value> unpack_tuple(const Subject& table, std::span<const std::size_t> columns,
                                std::string_view tuple, Arena& arena) {
  std::vector<Value> values(columns.size());
  const char* next = arena.keep(tuple).begin();
  for (const auto [column, value] : std::views::zip(columns, values))
    next = unpack(next, table.columns[column].type.storage(), value);
  return values;
}

std::string without(std::string text, const std::string& word) {
  constexpr std::string_view mark = "(forgotten)";
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1))
    if (word.starts_with('"') || stands_alone(text, at, word.size()))
      text.replace(std::exchange(at, at + mark.size() - 1), word.size(), mark);
  return text;
}

}  // namespace

std::int64_t count_rows_with(Transaction& transaction, const LoadedTable& table, const ErasedValues& values) {
  std::int64_t count = 0;
  scan_rows(transaction, transaction.dialect().table(table.settings.subject.target), table.layout,
            [&](const StoredRow& row, std::string_view) {
              count += values.tuples.contains(tuple_of(table.layout, values.columns, row.packed)) ? 1 : 0;
            });
  return count;
}

Eraser::Eraser(Transaction& transaction, const LoadedTable& table, ErasedValues values,
               const Resources& resources)
    : transaction_(transaction), table_(table), values_(std::move(values)), resources_(resources) {
  ledger::verify_current(transaction, table.entry);
}

bool Eraser::matches(std::string_view row) const {
  return values_.tuples.contains(tuple_of(table_.layout, values_.columns, row));
}

void Eraser::note_row(std::set<std::string>& keys, std::string_view key, std::string_view row) {
  constexpr std::size_t keys_max = 100'000;
  keys.emplace(key);
  erased_rows_.emplace(row);
  if (keys.size() > keys_max)
    throw Error(ErrorKind::usage,
                fmt::format("more than {} rows of {} have this value, so nothing was erased",
                            grouped(keys_max), target_),
                {}, "forget is for the rows of one person; narrow it with another --where");
}

void Eraser::erase(const std::string& why) {
  const std::string history = target_ + "_history";
  const bool has_history =
      ledger::definition_of(transaction_, history).starts_with("history") && transaction_.has_table(history);
  const auto count_versions = [&] {
    return has_history ? transaction_.integer("SELECT count(*) FROM " + transaction_.dialect().table(history))
                       : 0;
  };
  versions = count_versions();
  {
    Gate gate(transaction_, table_, resources_);
    erase_stored_rows(gate);
    record_digests(why);
    search_the_past(gate);
    erase_the_past(gate);
    gate.finish();
  }
  // The columns of a history that is no longer kept may be others by now, so all versions of each key go.
  if (has_history && !table_.settings.history)
    for (const auto* keys : {&keys_, &living_keys_})
      TableGate::delete_keys(transaction_, history, table_.layout, *keys);
  versions = std::max<std::int64_t>(versions - count_versions(), 0);

  std::vector<std::int64_t> hashes;
  std::ranges::transform(keys_, std::back_inserter(hashes), ledger::key_hash);
  for (const std::int64_t id : ledger::tables_named(transaction_, target_)) {
    ledger::erase_key_positions(transaction_, ledger::source_of(transaction_, id), hashes);
    for (const ledger::Batch& batch : ledger::batches_of_table(transaction_, id)) erase_quarantine(batch);
    ledger::erase_examples(transaction_, id);
  }
  erase_mentions();
}

void Eraser::record_digests(const std::string& why) {
  const ForgottenValues known = ledger::read_forgotten(transaction_, target_, table_.input);
  digests_ = {table_.input, known.empty() ? random_hex(16) : known.salt()};
  Arena arena;
  std::int64_t to_be_counted = rows;
  for (const std::string& tuple : values_.tuples) {
    ForgottenValues::Digest digest = digests_.digest_of(
        values_.columns, unpack_tuple(table_.settings.subject, values_.columns, tuple, arena));
    if (const auto plain = values_.plain.find(tuple); plain != values_.plain.end()) {
      digest.plain_size = plain->second.size();
      digest.is_distinctive = is_distinctive(plain->second);
    }
    digests_.add(digest);
    ledger::add_forgotten(transaction_, target_, digests_.salt(), digest, std::exchange(to_be_counted, 0),
                          why);
  }
}

void Eraser::erase_stored_rows(Gate& gate) {
  Arena bytes;
  std::map<std::string_view, StoredRow> found;
  ledger::Fingerprint stored;
  scan_rows(transaction_, transaction_.dialect().table(target_), table_.layout,
            [&](const StoredRow& row, std::string_view key) {
              stored = {stored.rows + 1, stored.sum + row_hash(row)};
              if (!matches(row.packed)) return;
              note_row(keys_, key, row.packed);
              found[bytes.keep(key)] = {bytes.keep(row.packed), row.batch, row.line};
            });
  // Models and exports may still have rows that someone has deleted by hand.
  if (stored != gate.rows_gate.state.fingerprint)
    ledger::note_changes(transaction_, target_, WindowSet::everything());
  for (const auto& [key, row] : found) gate.pass_unlogged(key, row, {});
  gate.write_block();
  rows = std::ssize(found);
}

void Eraser::search_the_past(Gate& gate) {
  std::set<std::string> found;
  const auto look_at = [&](std::string_view key, std::string_view row) {
    if (matches(row) && !keys_.contains(std::string(key))) note_row(found, key, row);
  };
  gate.log.scan_rows(look_at);
  // These two may have a row that was deleted by hand, of which the key log knows nothing.
  if (const auto& history = table_.settings.history)
    scan_rows(transaction_, transaction_.dialect().table(history->target), table_.layout,
              [&](const StoredRow& row, std::string_view key) { look_at(key, row.packed); });
  Arena bytes;
  if (const std::string& witness = gate.rows_gate.state.witness_key; !witness.empty())
    look_at(witness, RowConverter({}, table_.layout).convert(witness, "", bytes));
  std::vector<std::string_view> sought;
  sought.reserve(found.size());
  for (const std::string& key : found) sought.push_back(bytes.keep(key));
  gate.rows().lookup(sought,
                     [&](std::size_t index, const StoredRow&) { living_keys_.emplace(sought[index]); });
  std::ranges::set_difference(found, living_keys_, std::inserter(keys_, keys_.end()));
}

// The history of a key that stays then has a gap for as long as it had the values.
void Eraser::erase_the_past(Gate& gate) {
  if (!keys_.empty())
    gate.log.erase_keys([&](std::string_view key) { return keys_.contains(std::string(key)); });
  if (keys_.contains(gate.rows_gate.state.witness_key)) gate.rows_gate.state.witness_key.clear();
  if (!living_keys_.empty())
    gate.log.erase_rows([&](std::string_view, std::string_view row) { return matches(row); });
  for (const auto* keys : {&keys_, &living_keys_})
    for (const std::string& key : *keys) gate.touch(key);
}

void Eraser::erase_quarantine(const ledger::Batch& batch) {
  stop_if_interrupted();
  EntryFinder finder(table_, batch, digests_, keys_);
  if (!batch.is_committed() && batch.table_id == table_.entry.id)
    entries +=
        erase_kept_rows(transaction_, table_.input, batch, std::bind_front(&EntryFinder::has_it_in, &finder));
  if (finder.has_it_in_header()) ledger::update_batch(transaction_, batch.id, {{"header", {}}});
  const std::vector<EntryFinder::Found> found = finder.find(transaction_);
  if (found.empty()) return;
  Counts counts = batch.counts;
  for (const EntryFinder::Found& entry : found) {
    ledger::erase_entry(transaction_, batch.id, entry.id, entry.reasons);
    if (!entry.row.empty()) erased_rows_.insert(entry.row);
    if (!entry.is_unverified || counts[Fate::unverified] == 0) continue;
    --counts[Fate::unverified];
    ++counts[Fate::stale];
  }
  entries += std::ssize(found);
  ledger::purge_envelopes(transaction_, batch);
  ledger::write_counts(transaction_, batch, counts);
  ledger::write_reasons(transaction_, batch.id, ledger::recount_reasons(transaction_, batch));
}

void Eraser::erase_mentions() {
  constexpr std::size_t words_max = 200;
  const Subject& subject = table_.settings.subject;
  Arena arena;
  std::set<std::string> texts;
  for (const std::string& plain : std::views::values(values_.plain)) texts.insert(plain);
  for (const std::string& tuple : values_.tuples)
    for (const auto [column, value] :
         std::views::zip(values_.columns, unpack_tuple(subject, values_.columns, tuple, arena)))
      texts.insert(to_text(value, subject.columns[column].type));
  if (const auto& sequence = table_.settings.sequence;
      sequence && std::ranges::find_first_of(sequence->by, values_.columns) != sequence->by.end())
    for (const std::int64_t id : ledger::tables_named(transaction_, target_))
      ledger::erase_senders(transaction_, id, [&](std::string_view sender) {
        return std::ranges::any_of(
            texts, [&](const std::string& text) { return without(std::string(sender), text) != sender; });
      });

  std::set<std::string> words;
  for (const std::string& text : texts) {
    if (values_.columns.size() == 1 || is_distinctive(text)) words.insert(in_quotes(text));
    if (is_distinctive(text)) words.insert(text);
  }
  // A message may quote any other value of the rows, too.
  std::vector<Value> values;
  for (const std::string& row : erased_rows_) {
    table_.layout.unpack_row(arena.keep(row), values);
    for (const auto [slot, value] : std::views::zip(table_.layout.slots(), values))
      if (words.size() < words_max && slot.storage == Storage::text && !value.is_null() &&
          !value.text().empty())
        words.insert(in_quotes(value.text()));
  }
  ledger::rewrite_texts(transaction_, [&](std::string text) {
    return std::ranges::fold_left(words, std::move(text), without);
  });
}

std::set<std::string> Eraser::tuples_in(std::span<const std::size_t> columns) const {
  std::set<std::string> tuples =
      std::ranges::equal(columns, values_.columns) ? values_.tuples : std::set<std::string>();
  Arena arena;
  for (const std::string& each : erased_rows_) {
    const std::string_view row = arena.keep(each);
    const auto is_null = [&](std::size_t column) {
      return table_.layout.value(row, table_.layout.slot_of(column)).is_null();
    };
    if (std::ranges::none_of(columns, is_null)) tuples.insert(tuple_of(table_.layout, columns, row));
  }
  // A row that stays may have them too, and then its children are not these people's.
  if (!tuples.empty())
    scan_rows(transaction_, transaction_.dialect().table(target_), table_.layout,
              [&](const StoredRow& row, std::string_view) {
                tuples.erase(tuple_of(table_.layout, columns, row.packed));
              });
  return tuples;
}

}  // namespace elek
