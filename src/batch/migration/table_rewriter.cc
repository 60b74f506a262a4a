#include "batch/migration/table_rewriter.h"

#include <fmt/format.h>

#include <ranges>

#include "ledger/past/pruning.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {

TableRewriter::TableRewriter(Transaction& transaction, const TableSettings& table, const MigrationPlan& plan,
                             Session& session)
    : transaction_(transaction), table_(table), plan_(plan), session_(session) {
  const TableShape shape = transaction.describe(table.subject.target);
  std::vector<std::string> foreign = columns_beyond(shape, migrator_.from);
  for (const TableShape::Column& column : shape.columns)
    if (column.is_uuid) foreign.push_back(column.name);
  if (!foreign.empty())
    throw Error(
        ErrorKind::usage,
        fmt::format("the table {} would have to be rewritten, but has the column {}, which is not elek's",
                    table.subject.target, foreign[0]),
        table.place, "set \"into\" to a new table, and elek loads all the files again");
}

void TableRewriter::fail(const StoredRow& row, const std::vector<Reason>& reasons,
                         const std::function<std::string(bool)>& json, bool is_past) {
  constexpr std::size_t listed_max = 20;
  const ledger::Batch& batch = batches_[row.batch];
  ++(is_past ? failed_versions_ : failed_);
  has_failure_without_batch_ |= batch.id == 0 && !is_past;
  if (!is_past) keeper_.add(row.batch, row.line, Fate::quarantined, reasons, json(false));
  if (failures_.rows.size() == listed_max) return;
  const Reason& reason = reasons[0];
  failures_.rows.push_back({is_past ? table_.subject.name + "_history" : table_.subject.name, batch.name,
                            row.line,
                            reason.column.empty() ? reason.message : reason.column + ": " + reason.message,
                            Listing::Cell(json(true), json(true))});
}

std::string TableRewriter::made_up_key(const StoredRow& old, std::string_view content) {
  const ledger::Batch& batch = batches_[old.batch];
  const std::int64_t file = migrator_.from.keyless() ? migrator_.from.value(old.packed, 0).integer()
                            : batch.file_id == 0     ? -batch.id
                            : table_.merge.replace == Replace::table ? 0
                                                                     : batch.file_id;
  auto hash = hashes_.find(file);
  if (hash == hashes_.end()) {
    // Columns gained since the file was first loaded are no part of its rows' identity.
    const auto generation = file > 0 ? ledger::first_generation(transaction_, file) : std::nullopt;
    std::vector<std::size_t> slots;
    for (const RowLayout::Slot& slot : to_.compared()) {
      std::int64_t added = std::numeric_limits<std::int64_t>::max();
      for (const auto& [name, column] : plan_.stored)
        if (plan_.name_for(name) == to_lower(slot.column.name))
          added = std::min(added, column.generation.value_or(added));
      if (added <= generation.value_or(added)) slots.push_back(to_.slot_of(slot.source));
    }
    if (hashes_.size() > 1000) hashes_.clear();
    hash = hashes_.emplace(file, ContentHash(to_, std::move(slots))).first;
  }
  Buffer row;
  row.append(std::string(to_.key().size(), '\0'));
  row.append(content);
  const std::int64_t sum = hash->second.of([&](std::size_t slot) { return to_.part(row.view(), slot); });
  row.clear();
  for (const std::int64_t part : {file, sum}) append_packed(row, Value::exact(part), Storage::exact);
  return std::string(row.view());
}

void TableRewriter::convert_block(std::span<const Rows::Group> groups, ledger::ClaimConverter* claims) {
  std::vector<StoredRow> old;
  std::vector<std::string_view> keys;
  std::set<std::int64_t> batches;
  for (const auto& [key, items] : groups) {
    for (const auto& [place, row] : items) {
      old.push_back({row, *batches.insert(place.batch).first, place.line});
      keys.push_back(key);
    }
  }
  if (to_.keyless() || !plan_.joined.empty()) batches_.preload(std::move(batches));
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> claimed;
  for (const auto [key, before, after] : std::views::zip(keys, old, migrator_.convert(old))) {
    if (after.reasons.empty() && samples.size() < 3)
      samples.emplace_back(
          migrator_.to_json(before, true),
          to_.to_json(Arena().keep(std::string(to_.keyless() ? to_.key().size() : 0, '\0').append(after.row)),
                      true));
    if (!after.reasons.empty()) {
      fail(before, after.reasons, [&](bool masks) { return migrator_.to_json(before, masks); });
    } else if (to_.keyless()) {
      converted_.add({before.batch, before.line}, made_up_key(before, after.row), after.row);
    } else {
      const std::string_view new_key = to_.prefix(after.row, to_.key().size());
      converted_.add({before.batch, before.line}, new_key, after.row.substr(new_key.size()));
      if (claims != nullptr) claimed[key] = {before.packed, after.row};
    }
  }
  if (claims != nullptr) claims->convert(claimed);
  session_.observer.progress("converting", table_.subject.name,
                             static_cast<std::uint64_t>(rows += std::ssize(old)), 0);
}

// A deletion has only its key, and so is lost if other columns make the new one.
void TableRewriter::convert_sightings() {
  const RowLayout& from = migrator_.from;
  ledger::SightingLog log(transaction_, plan_.table_id, from, 0);
  KeyGroups<ledger::Sighting> old(session_.resources.sixteenths(1));
  const std::string nulls(from.slots().size() - from.key().size(), '\0');
  if (!to_.keyless())
    log.read_all([&](const ledger::Sighting& sighting, std::string_view key, std::string_view row) {
      old.add(sighting, key, sighting.is_deletion ? nulls : row.substr(key.size()));
    });
  log.remove_all();
  old.read(0, [&](auto groups) {
    std::vector<StoredRow> before;
    std::vector<ledger::Sighting> labels;
    for (const auto& group : groups) {
      for (const auto& [sighting, row] : group.items) {
        before.push_back({row, sighting.batch, sighting.line});
        labels.push_back(sighting);
      }
    }
    for (const auto [sighting, row, after] : std::views::zip(labels, before, migrator_.convert(before))) {
      if (after.reasons.empty()) {
        const std::string_view key = to_.prefix(after.row, to_.key().size());
        sightings_.add(sighting, key, after.row.substr(key.size()));
      } else if (!sighting.is_deletion && table_.history && !batches_[sighting.batch].is_undone()) {
        fail(row, after.reasons, [&](bool masks) { return migrator_.to_json(row, masks); }, true);
      }
    }
  });
}

void TableRewriter::take_out(bool converts_sightings) {
  const RowLayout& from = migrator_.from;
  Rows old(session_.resources.sixteenths(3));
  scan_rows(transaction_, transaction_.dialect().table(table_.subject.target), from,
            [&](const StoredRow& row, std::string_view key) {
              old.add({row.batch, row.line}, key, row.packed.substr(key.size()));
            });
  std::optional<ledger::ClaimConverter> claims;
  if (ledger::has_claims(transaction_, plan_.table_id))
    claims.emplace(transaction_, plan_.table_id, from, to_);
  old.read(0, [&](auto groups) { convert_block(groups, claims ? &*claims : nullptr); });
  if (claims) claims->finish();
  if (converts_sightings) convert_sightings();
}

void TableRewriter::put_back() {
  transaction_.rebuild_table(table_.subject.target, to_);
  const auto table = transaction_.rows_of(table_.subject.target, to_);
  const auto comes_first = [&](const Rows::Item& a, const Rows::Item& b) {
    const auto order = compare_arrival(batches_[a.label.batch], batches_[b.label.batch]);
    return order != 0 ? order < 0 : a.label.line < b.label.line;
  };
  converted_.read(table->block_bytes(), [&](auto groups) {
    std::vector<StoredRow> appended;
    Arena bytes;
    for (const auto& [key, items] : groups) {
      std::vector<Rows::Item> sorted;
      if (items.size() > 1) std::ranges::sort(sorted = {items.begin(), items.end()}, comes_first);
      std::int64_t rank = 0;
      for (const auto& [place, row] : sorted.empty() ? items : std::span<const Rows::Item>(sorted)) {
        StoredRow stored{row, place.batch, place.line};
        if (to_.keyless()) {
          char* start = bytes.allocate(row.size() + packed_overhead_max);
          stored.packed = {start, std::ranges::copy(row.substr(key.size()),
                                                    pack_exact(std::ranges::copy(key, start).out, rank))
                                      .out};
        }
        if (rank++ == 0 || to_.keyless()) {
          appended.push_back(stored);
          continue;
        }
        const std::string message = fmt::format("it has the same key as line {} of {}", appended.back().line,
                                                batches_[appended.back().batch].name);
        fail(stored, {{"", "primaryKey", message}}, [&](bool masks) { return to_.to_json(row, masks); });
      }
    }
    table->append(appended);
  });
  if (sightings_.empty()) return;
  ledger::SightingLog log(transaction_, plan_.table_id, to_,
                          ledger::enter_layout(transaction_, plan_.table_id, to_, table_.merge));
  sightings_.read(table->block_bytes(), [&](auto groups) {
    for (const auto& [key, items] : groups)
      for (const auto& [sighting, row] : items) log.add(sighting, key, sighting.is_deletion ? key : row);
    log.flush();
  });
}

std::int64_t TableRewriter::settle_failures(bool may_quarantine) {
  if (failed_ + failed_versions_ == 0) return 0;
  auto listed = std::ranges::find(session_.report.listings, failures_.name, &Listing::name);
  if (listed == session_.report.listings.end())
    listed = session_.report.listings.insert(listed, {failures_.name, failures_.columns});
  std::ranges::move(failures_.rows, std::back_inserter(listed->rows));
  const std::string rows =
      counted(failed_, "row") +
      (failed_versions_ != 0 ? " and " + counted(failed_versions_, "version") + " in the history" : "");
  if (!may_quarantine || has_failure_without_batch_)
    throw Error(ErrorKind::input,
                fmt::format("{} of {} cannot be kept under the new contract, so nothing was changed", rows,
                            table_.subject.name),
                {},
                has_failure_without_batch_
                    ? "some were in the table before elek adopted it, so mend or delete those by hand"
                    : "mend the contract, or give --quarantine to move the rows there");
  if (failed_versions_ != 0)
    session_.report.warn(fmt::format("{}: left out {} in the history that did not convert",
                                     table_.subject.name, counted(failed_versions_, "version")));
  ledger::SightingLog log(transaction_, plan_.table_id, to_, 0);
  for (const auto& [batch, count] : keeper_.write(transaction_)) {
    ledger::count_as_quarantined(transaction_, batch, count);
    log.remove_rejected(batch);
  }
  return failed_;
}

}  // namespace elek
