#include "batch/migration/backfill.h"

#include <fmt/format.h>

#include <ranges>
#include "batch/gate/history_writer.h"
#include "batch/gate/witness.h"
#include "batch/judging/staged_batch.h"
#include "merge/ranker.h"

namespace elek {
namespace {

// One reading of a batch, for the rows of those that were loaded with one set of columns.
struct Rereading {
  ledger::Batch source;
  std::int64_t generation = 0;
  std::set<std::int64_t> served;  // batches
  std::int64_t rows = 0;          // that the table has of them
  bool completes = true;          // no later reading is for their rows
};

class BatchFiller {
 public:
  BatchFiller(Destination to, const Rereading& reading, Backfilled& result)
      : to_(to), reading_(reading), result_(result) {}

  // Returns how many of the batch's stored rows it has found again.
  std::int64_t fill(StagedBatch& staged) {
    require_witness(*transaction_, table_);
    Ranker ranker(table_.entry.owner_of_rows(batch_, table_.settings.merge.replace),
                  [](std::int64_t) { return 0; });
    RowSorter::Reader reader = staged.sorter().read(gate_.rows().block_bytes());
    for (Buffer block; reader.read(block); stop_if_interrupted()) {
      if (table_.layout.keyless()) ranker.rank(block);
      std::vector<Record> records;
      for_each_record(block.view(), [&](const Record& record) {
        if (!record.header.key_only && !record.header.removal) records.push_back(record);
      });
      fill_block(records);
    }
    return found_;
  }

  void commit(bool is_whole) {
    // Without a key, the generation says which columns identify a file's rows.
    if (is_whole && reading_.completes && !table_.layout.keyless())
      for (const std::int64_t id : reading_.served)
        ledger::update_batch(*transaction_, id, {{"generation", table_.entry.generation}});
    gate_.finish();
    transaction_->commit();
  }

 private:
  void fill_block(std::span<const Record> records) {
    std::vector<std::string_view> keys;
    for (const Record& record : records)
      if (keys.empty() || keys.back() != record.key()) keys.push_back(record.key());
    if (keeps_past_ && reading_.served.contains(batch_.id)) amend(keys, records);
    std::map<std::string_view, std::pair<StoredRow, StoredRow>> changes;
    Arena bytes;
    gate_.rows().lookup(keys, [&](std::size_t index, const StoredRow& stored) {
      const std::string_view key = keys[index];
      const auto lines = std::ranges::equal_range(records, key, {}, &Record::key);
      if (reading_.rows == 0 || !reading_.served.contains(stored.batch)) return;
      const Record* own = nullptr;
      for (const Record& line : lines) {
        const bool may_be_it = stored.batch != batch_.id || line.header.line == stored.line ||
                               batch_.lines_repeat || table_.settings.merge.replace == Replace::table;
        if (may_be_it && is_read_again(line, stored)) own = &line;
      }
      if (own == nullptr) return;
      ++found_;
      if (own->row() != stored.packed)
        changes[key] = {{bytes.keep(stored.packed), stored.batch, stored.line},
                        {own->row(), stored.batch, stored.line}};
    });
    for (const auto& [key, rows] : changes) {
      if (++result_.filled <= 3)
        result_.samples.emplace_back(table_.layout.to_json(rows.first.packed, true),
                                     table_.layout.to_json(rows.second.packed, true));
      begun().pass(key, rows.first, rows.second);
    }
    gate_.write_block();
  }

  [[nodiscard]] bool is_read_again(const Record& line, const StoredRow& row) const {
    return comparer_.has_equal_content(
        {line.row().substr(line.key().size()), row.packed.substr(line.key().size()), reading_.generation});
  }

  // A history, or a file that is mended later, may need the batch's rows even where the table has others.
  void amend(std::span<const std::string_view> keys, std::span<const Record> records) {
    std::vector<std::pair<std::string_view, Event>> amendments;
    if (!reader_) reader_.emplace(gate_.log, gate_.rows(), std::set{batch_.id});
    reader_->read(keys, [&](const Past& past) {
      for (const Record& line : std::ranges::equal_range(records, past.first.key, {}, &Record::key)) {
        const auto is_outdated = [&](const StoredRow& row, bool is_repeat) {
          return row.batch == batch_.id && (is_repeat || row.line == line.header.line) &&
                 row.packed != line.row() && is_read_again(line, row);
        };
        if ((past.first.row && is_outdated(*past.first.row, false)) ||
            std::ranges::any_of(past.first.offers,
                                [&](const StoredRow& row) { return is_outdated(row, false); }) ||
            std::ranges::any_of(past.events, [&](const Event& event) {
              return event.is_row() && is_outdated(event.row, event.kind == Event::Kind::repeat);
            }))
          amendments.emplace_back(
              line.key(), Event{Event::Kind::amendment, nullptr, {line.row(), batch_.id, line.header.line}});
      }
    });
    for (auto& [key, event] : amendments) {
      begun().log.append(key, {}, {}, {&event, 1}, false);
      gate_.touch(key);
    }
  }

  // Undo ends only if a row, stored or past, is filled.
  Gate& begun() {
    result_.ends_undo = true;
    if (!std::exchange(has_begun_, true)) gate_.begin_overrule();
    return gate_;
  }

  Destination to_;
  const LoadedTable& table_ = to_.table;
  const Rereading& reading_;
  const ledger::Batch& batch_ = reading_.source;
  Backfilled& result_;
  bool keeps_past_ = table_.entry.history_from || table_.entry.offers_from;
  bool has_begun_ = false;
  std::unique_ptr<Transaction> transaction_ = to_.write_current();
  Gate gate_{*transaction_, table_, to_.session.resources};
  std::optional<ledger::PastReader> reader_;
  RowComparer comparer_{table_.layout, table_.entry.columns};
  std::int64_t found_ = 0;
};

StagedBatch::Plan plan_for(Destination to, const Rereading& reading) {
  StagedBatch::Plan plan = StagedBatch::plan_for(to.table, to.store, reading.source.file_id);
  plan.keeps_raw = false;
  plan.numbered = nullptr;
  std::erase_if(plan.hashed, [&](std::size_t slot) {
    return to.table.entry.columns[to.table.layout.slots()[slot].source].added > reading.generation;
  });
  return plan;
}

// A row that a later snapshot, or version of its file, has sent again unchanged is filled from that one.
std::vector<Rereading> plan_readings(Transaction& transaction, const LoadedTable& table) {
  std::map<std::int64_t, std::int64_t> rows;  // by batch
  transaction.query(fmt::format("SELECT _elek_batch, count(*) FROM {} GROUP BY 1",
                                transaction.dialect().table(table.settings.subject.target)),
                    {}, [&](SqlRow row) { rows[row[0].integer()] = row[1].integer(); });
  std::vector<ledger::Batch> batches = ledger::batches_of_table(transaction, table.entry.id);
  std::erase_if(batches, [&](const ledger::Batch& batch) {
    return !batch.was_merged() || batch.is_undone() || batch.source_id != table.entry.source_id;
  });
  std::ranges::stable_sort(batches, [](const auto& a, const auto& b) { return compare_arrival(a, b) < 0; });
  std::map<std::int64_t, std::size_t> last_versions;  // by file
  for (std::size_t index = 0; index < batches.size(); ++index) last_versions[batches[index].file_id] = index;

  std::map<std::pair<std::size_t, std::int64_t>, Rereading> readings;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    const ledger::Batch& batch = batches[index];
    if (std::ranges::all_of(table.entry.columns, [&](const ColumnHistory& column) {
          return column.was_loaded_in(batch.generation);
        }))
      continue;
    const auto serve_from = [&](std::size_t source, std::int64_t count) {
      Rereading& reading =
          readings.try_emplace({source, batch.generation}, batches[source], batch.generation).first->second;
      reading.served.insert(batch.id);
      reading.rows += count;
    };
    const std::size_t source = table.settings.merge.replace == Replace::table ? batches.size() - 1
                               : traits_of(batch.kind).has_versions           ? last_versions[batch.file_id]
                                                                              : index;
    if (rows.contains(batch.id)) serve_from(source, rows[batch.id]);
    const bool keeps_past = table.entry.history_from || (table.entry.offers_from && source == index);
    if (keeps_past) serve_from(index, 0);
    if (keeps_past && source != index && rows.contains(batch.id))
      readings.at({index, batch.generation}).completes = false;
  }
  const auto in_order = std::views::values(readings);
  return {in_order.begin(), in_order.end()};
}

}  // namespace

void backfill(Destination to, Backfilled& result) {
  const LoadedTable& table = to.table;
  const std::vector<Rereading> readings = plan_readings(*to.store.read(), table);
  const auto feed = table.settings.source->open(to, {.dry_run = true});
  const BatchJudge judge(table.input, table.settings.subject.name, to.session, {}, &table.forgotten);
  for (const Rereading& reading : readings) {
    const auto again =
        reading.source.kind == table.settings.source->about().kind ? feed->reread(reading.source) : nullptr;
    StagedBatch staged(plan_for(to, reading), to.session.resources);
    const auto judgement = again ? again->read(judge, staged) : std::nullopt;
    if (!judgement || !judgement->readable || judgement->ambiguous) {
      result.without_source += reading.rows;
      result.batches_gone += table.settings.history ? 1 : 0;
      continue;
    }
    BatchFiller filler(to, reading, result);
    const std::int64_t missed = reading.rows - filler.fill(staged);
    filler.commit(missed == 0);
    result.unmatched += missed;
  }
}

}  // namespace elek
