#include "ledger/past/writes.h"

#include <ranges>

#include <fmt/ranges.h>

namespace elek::ledger {
namespace {

bool is_a_snapshot(const Write& write) {
  return write.coverage != Write::Coverage::part && write.policy.replace == Replace::table;
}

}  // namespace

void insert_write(LedgerPort& transaction, std::int64_t table_id, const Write& write) {
  const bool is_snapshot = is_a_snapshot(write) && !write.policy.is_shared;
  transaction.insert_row("_elek_writes", {{"table_id", table_id},
                                          {"id", write.id},
                                          {"batch_id", write.batch_id},
                                          {"layout_id", write.layout_id},
                                          {"kind", write.kind},
                                          {"coverage", write.coverage},
                                          {"into_empty_table", write.into_empty_table},
                                          {"is_table_wide", is_snapshot || write.into_empty_table ||
                                                                write.kind == Write::Kind::overrule ||
                                                                write.kind == Write::Kind::reordering},
                                          {"first_refolded", write.first_refolded},
                                          {"logged_at", write.logged_at}});
}

std::vector<Write> select_writes(LedgerPort& transaction, std::int64_t table_id, const std::string& which) {
  std::vector<Write> writes;
  transaction.query(
      fmt::format(
          "SELECT id, batch_id, kind, coverage, into_empty_table, first_refolded, layout_id, logged_at "
          "FROM _elek_writes WHERE table_id = {} AND {}",
          table_id, which),
      {}, [&](SqlRow row) {
        writes.push_back({row[0].integer(),
                          row[1].integer(),
                          {},
                          static_cast<Write::Kind>(row[2].integer()),
                          static_cast<Write::Coverage>(row[3].integer()),
                          row[4].integer() != 0,
                          row[5].integer(),
                          row[6].integer(),
                          row[7].integer()});
      });
  std::ranges::sort(writes, {}, &Write::id);
  return writes;
}

std::optional<Write> undoable_load(LedgerPort& transaction, const Batch& batch) {
  const auto loads = select_writes(
      transaction, batch.table_id,
      fmt::format("batch_id = {} AND kind = {}", batch.first_id(), std::to_underlying(Write::Kind::load)));
  if (loads.empty() || transaction.integer("SELECT 1 FROM _elek_writes WHERE table_id = ? AND is_table_wide "
                                           "= 1 AND id > ? AND kind = ? LIMIT 1",
                                           {batch.table_id, loads[0].id, Write::Kind::overrule}) != 0)
    return std::nullopt;
  return loads[0];
}

std::int64_t first_load_of(LedgerPort& transaction, std::int64_t table_id,
                           const std::set<std::int64_t>& batches) {
  const auto loads = select_writes(transaction, table_id,
                                   fmt::format("batch_id IN ({}) AND kind = {}", fmt::join(batches, ","),
                                               std::to_underlying(Write::Kind::load)));
  return loads.size() == batches.size() ? loads[0].id : 1;
}

void stamp_writes(LedgerPort& transaction, std::int64_t table_id, std::int64_t after_id) {
  transaction.execute("UPDATE _elek_writes SET logged_at = ? WHERE table_id = ? AND id > ?",
                      {now(), table_id, after_id});
}

std::set<std::int64_t> loaded_batches(LedgerPort& transaction, std::int64_t table_id) {
  return transaction.integers("SELECT batch_id FROM _elek_writes WHERE table_id = ? AND kind = ?",
                              {table_id, Write::Kind::load});
}

std::optional<Batch> last_undoable(LedgerPort& transaction, std::int64_t table_id, Micros since,
                                   std::int64_t run_id) {
  const Batch last =
      read_batch(transaction, transaction.integer("SELECT id FROM _elek_batches WHERE table_id = ? AND state "
                                                  "= 'committed' AND run_id <= ? ORDER BY id DESC LIMIT 1",
                                                  {table_id, run_id}));
  const std::optional<Write> load = undoable_load(transaction, last);
  return load && load->logged_at >= since ? std::optional(last) : std::nullopt;
}

WriteCache::WriteCache(LedgerPort& transaction, std::int64_t table_id,
                       const std::map<std::int64_t, PastLayout>& layouts, BatchCache& batches,
                       std::set<std::int64_t> focus)
    : transaction_(transaction),
      table_id_(table_id),
      layouts_(layouts),
      batches_(batches),
      focus_(std::move(focus)) {
  for (const Write* write : select("is_table_wide = 1")) {
    if (write->into_empty_table) fills.push_back(write);
    if (write->kind == Write::Kind::overrule) overrules.push_back(write);
    if (write->kind == Write::Kind::reordering) reorderings.push_back(write);
    if (is_a_snapshot(*write) && !write->policy.is_shared) snapshots.push_back(write);
  }
  if (!snapshots.empty()) find_notable_snapshots();
}

std::vector<const Write*> WriteCache::select(const std::string& which) {
  std::vector<const Write*> found;
  std::set<std::int64_t> batches;
  for (Write& write : select_writes(transaction_, table_id_, which)) {
    write.policy = layouts_.at(write.layout_id).policy;
    batches.insert(write.batch_id);
    found.push_back(&writes_.emplace(write.id, write).first->second);
  }
  batches_.preload(std::move(batches));
  return found;
}

void WriteCache::preload(std::set<std::int64_t> ids) {
  std::erase_if(ids, [&](std::int64_t id) { return id == 0 || writes_.contains(id); });
  for (const auto some : std::views::chunk(ids, 5000))
    select(fmt::format("id IN ({})", fmt::join(some, ",")));
}

const Write& WriteCache::operator[](std::int64_t id) {
  if (!writes_.contains(id)) preload({id});
  const auto found = writes_.find(id);
  if (found == writes_.end())
    throw Error(ErrorKind::usage, "the ledger's key log is damaged", {}, changed_by_others);
  return found->second;
}

std::span<const Write* const> WriteCache::versions_of(std::int64_t file_id) {
  const auto [versions, is_new] = versions_.try_emplace(file_id);
  if (is_new && file_id != 0) {
    versions->second =
        select(fmt::format("coverage <> 0 AND batch_id IN ({} AND version > 1)", versions_query(file_id)));
    std::erase_if(versions->second,
                  [](const Write* write) { return write->policy.replace != Replace::file; });
  }
  return versions->second;
}

std::span<const Write* const> WriteCache::snapshots_of(SourceId source) {
  const auto [own, is_new] = senders_snapshots_.try_emplace(source);
  if (is_new) {
    own->second = select(fmt::format("coverage <> 0 AND batch_id IN ({})", batches_query(source)));
    std::erase_if(own->second,
                  [](const Write* write) { return !is_a_snapshot(*write) || !write->policy.is_shared; });
  }
  return own->second;
}

void WriteCache::find_notable_snapshots() {
  const std::set<std::int64_t> retried = transaction_.integers(
      "SELECT batch_id FROM _elek_writes WHERE table_id = ? AND kind <> ?", {table_id_, Write::Kind::load});
  std::map<std::int64_t, int> dated_versions;  // by file
  for (const Write* write : snapshots)
    dated_versions[batches_[write->batch_id].file_id] += batches_[write->batch_id].file_date ? 1 : 0;
  std::vector<const Write*> on_time = snapshots;
  std::ranges::stable_sort(on_time, [&](const Write* a, const Write* b) {
    return compare_arrival(batches_.origin(a->batch_id), batches_.origin(b->batch_id)) < 0;
  });
  std::set<const Write*> irregular;
  for (std::size_t place = 0; place < on_time.size(); ++place) {
    const Write* write = on_time[place];
    const Batch& batch = batches_[write->batch_id];
    const auto loaded = std::ranges::lower_bound(snapshots, write->id, {}, &Write::id);
    const Write* earlier = place != 0 ? on_time[place - 1] : nullptr;
    if (earlier != (loaded != snapshots.begin() ? loaded[-1] : nullptr)) irregular.insert({earlier, write});
    if (write->coverage != Write::Coverage::swept || batch.is_void() || focus_.contains(batch.id) ||
        retried.contains(batch.id) || dated_versions[batch.file_id] > 1)
      irregular.insert(write);
  }
  for (std::size_t place = 0; place < snapshots.size(); ++place)
    if (irregular.contains(snapshots[place]) || (place != 0 && irregular.contains(snapshots[place - 1])))
      notable_snapshots.push_back(snapshots[place]);
}

bool WriteCache::is_void(std::int64_t batch_id, bool is_reversed) {
  return batches_[batch_id].is_void() != (is_reversed && focus_.contains(batch_id));
}

const Origin* WriteCache::newest_snapshot_before(const Write& write, bool is_reversed) {
  auto& newest = newest_snapshots_[is_reversed ? 1 : 0];
  if (newest.empty()) {
    // A batch whose write has expired was loaded before all that are listed.
    std::map<std::int64_t, std::int64_t> first_writes;  // by batch
    transaction_.query("SELECT batch_id, id FROM _elek_writes WHERE table_id = ? AND kind = ?",
                       {table_id_, Write::Kind::load},
                       [&](SqlRow row) { first_writes[row[0].integer()] = row[1].integer(); });
    std::multimap<std::int64_t, std::int64_t> order;
    for (const Batch& batch : batches_of_table(transaction_, table_id_)) {
      if (batch.kind != BatchKind::file || !batch.was_merged()) continue;
      batches_.assume(batch);
      order.emplace(first_writes[batch.id], batch.id);
    }
    for (const auto& [write_id, batch_id] : order) {
      auto& own = newest[batches_[batch_id].source_id];
      if (!is_void(batch_id, is_reversed) &&
          (own.empty() || compare_arrival(batches_.origin(batch_id), *own.rbegin()->second) > 0))
        own[write_id] = &batches_.origin(batch_id);
    }
  }
  const auto& own = newest[batches_[write.batch_id].source_id];
  const auto later = own.lower_bound(write.id);
  return later != own.begin() ? std::prev(later)->second : nullptr;
}

Event::Standing WriteCache::standing_of(const Write& write, bool is_reversed) {
  if (write.kind == Write::Kind::overrule) return Event::Standing::counts;
  if (is_void(write.batch_id, is_reversed)) return Event::Standing::undone;
  const Origin& own = batches_.origin(write.batch_id);
  bool is_outdated = false;
  if (write.policy.replace == Replace::file && write.kind != Write::Kind::load)
    is_outdated = std::ranges::any_of(versions_of(own.file_id), [&](const Write* other) {
      return other->id < write.id && other->batch_id > write.batch_id &&
             !is_void(other->batch_id, is_reversed);
    });
  if (write.policy.replace == Replace::table) {
    const Origin* before = newest_snapshot_before(write, is_reversed);
    is_outdated = before != nullptr && compare_arrival(*before, own) > 0;
  }
  return is_outdated ? Event::Standing::outdated : Event::Standing::counts;
}

void WriteCache::set_standings(std::span<Event> events, bool is_reversed) {
  for (Event& event : events) {
    const auto [known, is_new] = standings_[is_reversed ? 1 : 0].try_emplace(event.write->id);
    if (is_new) known->second = standing_of(*event.write, is_reversed);
    event.standing = known->second;
  }
}

}  // namespace elek::ledger
