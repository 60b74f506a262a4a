#include "batch/history/history_writer.h"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "ledger/audit/changes.h"
#include "ledger/format.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

// A packed version is the key, valid_from, the rest of the row, and valid_to.
RowLayout layout_of_history(const TableSettings& table) {
  const std::size_t from = table.subject.columns.size();
  std::vector<std::size_t> key = table.input.contract.key;
  std::vector<std::size_t> last = table.input.ignored;
  key.push_back(from);
  last.push_back(from + 1);
  return {table.history->columns, key, last};
}

RowLayout layout_of_key(const TableSettings& table) {
  std::vector<Column> columns;
  columns.reserve(table.input.contract.key.size());
  for (const std::size_t column : table.input.contract.key) columns.push_back(table.subject.columns[column]);
  std::vector<std::size_t> all(columns.size());
  std::ranges::iota(all, 0);
  return {columns, all, {}};
}

std::string_view pack_version(std::string_view key, const Version& version, Arena& arena) {
  char* start = arena.allocate(version.row.packed.size() + (2 * packed_overhead_max));
  char* out = pack_exact(std::ranges::copy(key, start).out, version.from);
  out = std::ranges::copy(version.row.packed.substr(key.size()), out).out;
  return {start, pack(out, version.to ? Value::exact(*version.to) : Value{}, Storage::exact)};
}

}  // namespace

void verify_history(LedgerPort& transaction, const TableSettings& settings) {
  if (settings.history && transaction.has_table(settings.history->target) &&
      !(ledger::exists(transaction) &&
        ledger::definition_of(transaction, settings.history->target).starts_with("history")))
    throw Error(
        ErrorKind::usage,
        fmt::format("the store has a table {} that is no history of elek's", settings.history->target),
        settings.place, "rename or drop that table");
}

void prepare_history(Transaction& transaction, const LoadedTable& table, const Resources& resources) {
  const TableSettings& settings = table.settings;
  const std::string target = settings.subject.target + "_history";
  const std::string known = ledger::definition_of(transaction, target);
  if (!settings.history) {
    if (known.starts_with("history")) ledger::define(transaction, target, "history that is no longer kept");
    return;
  }
  verify_history(transaction, settings);
  const std::string definition =
      fmt::format("history {}.{} {}", table.entry.id, table.entry.generation, table.entry.layout_id);
  const bool exists = transaction.has_table(target);
  if (exists && known == definition) return;
  if (exists) transaction.rebuild_table(target, layout_of_history(settings));
  if (!exists) transaction.create_table(target, layout_of_history(settings));
  ledger::define(transaction, target, definition);
  HistoryWriter(transaction, table, resources).finish_anew();
}

struct HistoryWriter::Key {
  std::string_view key;
  std::vector<SeenRow> kept;
  std::vector<SeenRow> fresh;
  std::vector<SeenRow> amendments;
  std::optional<SeenRow> stored_row;
  bool is_present = false;
  bool is_touched = false;
  std::vector<Version> versions;
};

HistoryWriter::HistoryWriter(Transaction& transaction, const LoadedTable& table, const Resources& resources)
    : transaction_(transaction),
      table_(table),
      layout_(layout_of_history(table.settings)),
      key_layout_(layout_of_key(table.settings)),
      news_(resources.sixteenths(2)) {}

void HistoryWriter::add_news(News::Kind kind, const ledger::Sighting& sighting, std::string_view key,
                             std::string_view row) {
  news_.add({kind, sighting}, key, sighting.is_deletion ? "" : row.substr(key.size()));
}

void HistoryWriter::see(const ledger::Sighting& sighting, std::string_view key, std::string_view row) {
  add_news(News::Kind::seen, sighting, key, row);
}

void HistoryWriter::amend(std::int64_t batch, std::int64_t line, std::string_view key, std::string_view row) {
  add_news(News::Kind::amendment, {batch, line, table_.instant(batches_[batch].arrival)}, key, row);
}

void HistoryWriter::finish_merge(const ledger::Batch& batch, const MergeScope& scope) {
  is_complete_ = scope.is_complete();
  ledger::Batch merged = batch;
  if (!scope.is_retry) merged.state = scope.last_line == MergeScope::no_end ? "committed" : "halted";
  if (merged.state == "halted") merged.halted_at = scope.last_line;
  batches_.assume(merged);
  batch_ = &batches_[batch.id];
  const bool mends = batch.version > 1 && !scope.is_retry;
  touches_all_ = replace_ == Replace::table && mends && batch.file_date;
  if (replace_ == Replace::file && mends)
    log_.read_file(batch.file_id,
                   [&](const ledger::Sighting&, std::string_view key, std::string_view) { touch(key); });
  write(replace_ == Replace::table && !scope.is_retry);
}

void HistoryWriter::finish_reversal(std::span<const ledger::Batch> batches) {
  touches_all_ = replace_ == Replace::table;
  const auto touch_it = [&](const ledger::Sighting&, std::string_view key, std::string_view) { touch(key); };
  for (const ledger::Batch& batch : batches) {
    if (replace_ == Replace::file) log_.read_file(batch.file_id, touch_it);
    if (replace_ == Replace::none) log_.read_batch(batch.id, touch_it);
  }
  write(touches_all_);
}

void HistoryWriter::finish_anew() {
  touches_all_ = is_anew_ = true;
  batch_ = &batches_[ledger::last_committed(transaction_, table_.entry.id).id];
  scan_rows(transaction_, transaction_.dialect().table(table_.settings.subject.target), table_.layout,
            [&](const StoredRow& row, std::string_view key) {
              add_news(News::Kind::stored_row, {row.batch, row.line}, key, row.packed);
            });
  write(true);
}

void HistoryWriter::write(bool reads_all) {
  if (reads_all) log_.read_all(std::bind_front(&HistoryWriter::add_news, this, News::Kind::kept));
  if (news_.empty()) return;
  const bool asks_the_log = !reads_all && !log_.empty();
  const std::string& target = table_.settings.history->target;
  rows_ = transaction_.rows_of(target, layout_);
  if (!is_anew_ && (asks_the_log || (reads_all && !log_.empty())))
    rows_by_key_ = transaction_.rows_of(target, key_layout_);
  news_.read(rows_->block_bytes(), [&](auto groups) { write_block(groups, asks_the_log); });
  if (!changed_.empty()) ledger::note_changes(transaction_, target, WindowSet::everything(), changed_);
}

// A snapshot needs a sighting only where it differs from the one before. If it comes late, the next one then
// does.
void HistoryWriter::complete_snapshot(Key& key) {
  const SeenRow* prior = finder_.last_up_to(*batch_, key.kept);
  const bool had_a_row = prior != nullptr && !prior->is_deletion;
  const SeenRow deletion{{batch_->id, 0, table_.instant(batch_->arrival), true}, key.key};
  key.is_touched |= prior != nullptr && !finder_.counts(batches_[prior->batch]);
  const bool may_have_a_row = had_a_row || (prior != nullptr && prior->says_nothing());
  if (key.fresh.empty() && may_have_a_row && is_complete_ && !key.is_present) key.fresh.push_back(deletion);
  if (key.fresh.empty() && key.is_present && (prior == nullptr || prior->batch != batch_->id))
    key.fresh.push_back({{batch_->id, SeenRow::unmerged_line, deletion.arrived, true}, key.key});
  if (key.fresh.size() == 1 && had_a_row && !key.is_present && prior->batch != batch_->id &&
      !key.fresh[0].is_deletion && finder_.counts(batches_[prior->batch]) &&
      finder_.has_same_values(key.key, key.fresh[0].row, prior->row))
    key.fresh.clear();
  const auto later =
      key.fresh.empty() ? std::span<const ledger::Batch* const>() : finder_.snapshots_after(*batch_);
  if (later.empty() || std::ranges::contains(key.kept, later[0]->id, &SeenRow::batch)) return;
  key.fresh.push_back(
      {{later[0]->id, 0, table_.instant(later[0]->arrival), !had_a_row}, had_a_row ? prior->row : key.key});
}

// The table keeps a file's row if its new version has the key in a line that is rejected.
void HistoryWriter::carry_over(Key& key) {
  const SeenRow* last = nullptr;
  finder_.last_up_to(*batch_, key.kept);
  const auto versions = batches_.versions_of(batch_->file_id);
  const auto before = std::ranges::find_if(std::views::reverse(versions), [&](const ledger::Batch* version) {
    return version->is_committed() && version != batch_;
  });
  for (const SeenRow& seen : key.kept)
    if (seen.batch == batch_->id || (before != versions.rend() && seen.batch == (*before)->id)) last = &seen;
  if (last != nullptr && last->batch != batch_->id)
    key.fresh.push_back({{batch_->id, 0, last->arrived, false}, last->row});
}

void HistoryWriter::explain_stored_row(Key& key) {
  const std::vector<Version> versions = finder_.versions_of(key.key, key.kept);
  const bool has_a_row = !versions.empty() && !versions.back().to;
  // A late snapshot brings no row to the table, though the last one may leave the key as it was.
  const auto counted = std::ranges::find_last_if(
      key.kept, [&](const SeenRow& seen) { return finder_.counts(batches_[seen.batch]); });
  if (!key.stored_row && has_a_row && (counted.empty() || !counted.front().says_nothing()))
    key.fresh.push_back(
        {{batch_->id, std::numeric_limits<std::int64_t>::max(), table_.instant(batch_->arrival), true},
         key.key});
  if (!key.stored_row ||
      (has_a_row && finder_.has_same_values(key.key, key.stored_row->row, versions.back().row.packed)))
    return;
  key.fresh.push_back(*key.stored_row);
  key.fresh.back().arrived = table_.instant(batches_[key.stored_row->batch].arrival);
}

void HistoryWriter::apply_amendment(Key& key, const SeenRow& amendment) {
  const auto own = std::ranges::find_if(key.kept, [&](const SeenRow& seen) {
    return seen.batch == amendment.batch && seen.line == amendment.line;
  });
  SeenRow* seen = own != key.kept.end()        ? &*own
                  : replace_ == Replace::table ? finder_.last_up_to(batches_[amendment.batch], key.kept)
                                               : nullptr;
  const RowLayout& layout = table_.layout;
  const auto has_changed = [&](const RowLayout::Slot& slot) {
    const std::size_t place = layout.slot_of(slot.source);
    return table_.entry.columns[slot.source].was_loaded_in(amended_generation_) &&
           layout.part(amendment.row, place) != layout.part(seen->row, place);
  };
  if (seen == nullptr || seen->is_deletion || std::ranges::any_of(layout.compared(), has_changed)) return;
  if (seen->batch == amendment.batch) {
    seen->row = amendment.row;
  } else if (!finder_.has_same_values(key.key, amendment.row, seen->row)) {
    key.kept.push_back(amendment);  // the snapshot differs only in the new columns
  }
}

bool HistoryWriter::settle(Key& key) {
  if (!key.amendments.empty()) {
    for (const SeenRow& amendment : key.amendments) apply_amendment(key, amendment);
    key.fresh = std::exchange(key.kept, {});
  } else if (is_anew_) {
    explain_stored_row(key);
  } else if (batch_ != nullptr && replace_ == Replace::table) {
    complete_snapshot(key);
  } else if (batch_ != nullptr && replace_ == Replace::file && key.is_present && key.fresh.empty()) {
    carry_over(key);
  }
  const auto place = [](const SeenRow& seen) { return std::pair(seen.batch, seen.line); };
  if (batch_ == nullptr) {
    std::ranges::stable_sort(key.fresh, {}, place);
    key.fresh.erase(std::ranges::unique(key.fresh, {}, place).begin(), key.fresh.end());
  }
  std::erase_if(key.fresh, [&](const SeenRow& seen) {
    return batch_ == nullptr && std::ranges::any_of(key.kept, [&](const SeenRow& kept) {
             return kept.batch == seen.batch && kept.line == seen.line;
           });
  });
  const bool is_forced = touches_all_ || key.is_touched || !key.amendments.empty();
  if (key.fresh.empty() && !is_forced) return false;
  // What the versions were cannot be told where the batch's mere presence changes them.
  const bool may_compare = !is_forced && replace_ == Replace::none;
  const std::vector<Version> before =
      may_compare ? finder_.versions_of(key.key, key.kept) : std::vector<Version>();
  key.kept.insert(key.kept.end(), key.fresh.begin(), key.fresh.end());
  key.versions = finder_.versions_of(key.key, key.kept);
  return !may_compare || key.versions != before;
}

// Each version, old or new, has the batch of a sighting.
void HistoryWriter::note_rewritten(const Key& key) {
  if (touches_all_ || key.kept.empty()) changed_ = SliceSet::everything();
  for (const SeenRow& seen : key.kept) changed_.add({0, seen.batch});
}

void HistoryWriter::write_block(std::span<const KeyGroups<News>::Group> groups, bool asks_the_log) {
  std::vector<Key> keys;
  std::vector<std::string_view> sought;
  std::set<std::int64_t> batches;
  Arena bytes;
  for (const auto& group : groups) {
    Key& key = keys.emplace_back(sought.emplace_back(group.key));
    for (const auto& [news, row] : group.items) {
      using enum News::Kind;
      if (news.kind == kept || news.kind == seen)
        (news.kind == kept ? key.kept : key.fresh).push_back({news.sighting, row});
      if (news.kind == amendment) key.amendments.push_back({news.sighting, row});
      if (news.kind == stored_row) key.stored_row = {news.sighting, row};
      key.is_present |= news.kind == presence;
      key.is_touched |= news.kind == News::Kind::touch;
      batches.insert(news.sighting.batch);
    }
  }
  if (asks_the_log)
    log_.read_keys(sought, [&](const ledger::Sighting& sighting, std::string_view key, std::string_view row) {
      std::ranges::lower_bound(keys, key, {}, &Key::key)->kept.push_back({sighting, bytes.keep(row)});
      batches.insert(sighting.batch);
    });
  batches_.preload(std::move(batches));

  std::vector<std::string_view> rewritten;
  std::vector<std::string_view> amended;
  std::vector<StoredRow> versions;
  for (Key& key : keys) {
    if (settle(key)) {
      rewritten.push_back(key.key);
      note_rewritten(key);
      for (const Version& version : key.versions)
        versions.push_back({pack_version(key.key, version, bytes), version.row.batch, version.row.line});
    }
    if (!key.amendments.empty()) amended.push_back(key.key);
    for (const SeenRow& seen : key.fresh) log_.add(seen, key.key, seen.is_deletion ? key.key : seen.row);
  }
  log_.remove_keys(amended);
  log_.flush();
  if (rows_by_key_) rows_by_key_->remove_all(rewritten);
  rows_->append(versions);
}

}  // namespace elek
