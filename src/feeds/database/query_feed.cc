#include "feeds/database/query_feed.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "batch/extract/table_comparison.h"
#include "feeds/database/cursor.h"

namespace elek::database {
namespace {

// The value of a bad row may be what is wrong with it, and would hide all the rows below it.
void move_over_good_rows(Cursor& cursor, const Destination& to, const Extract& rows) {
  if (cursor.furthest_row().empty()) return;
  bool has_moved = false;
  const auto move = [&](const JudgedRow& row) {
    if (!row.is_bad) cursor.move_to(row.cells);
    has_moved = has_moved || !row.is_bad;
  };
  Extract furthest(rows.columns);
  furthest.add(cursor.furthest_row());
  judge_each(to, furthest, {}, move);
  if (!has_moved) judge_each(to, rows, {}, move);
}

std::shared_ptr<const Extract> read_new_rows(Client& client, std::span<const SourceColumn> columns,
                                             Cursor& cursor) {
  const auto rows = std::make_shared<Extract>(spellings_of(columns));
  client.read(cursor.condition(), [&](std::string_view cells) {
    if (cursor.is_new(cells)) rows->add(cells);
  });
  return rows;
}

void require_seen(Client& client, std::span<const SourceColumn> columns, const Input& input) {
  const ColumnNames& names = input.flattener->names();
  std::vector<bool> is_seen(names.size());
  for (const SourceColumn& column : columns)
    if (const std::size_t found = names.find(column.spelt.name); found != ColumnNames::none)
      is_seen[found] = true;
  for (std::size_t column = 0; column < input.sent.fields.size(); ++column) {
    if (is_seen[column] || !input.is_sent_plainly(column)) continue;
    if (const std::optional<Error> refusal = client.refusal_of_unseen(names.name(column)))
      throw Error(*refusal);
    return;
  }
}

}  // namespace

std::string digest_of(const Extract& rows) {
  std::string digest = fmt::format("{:016x}", rows.size().sum);
  for (const Extract::Column& column : rows.columns) digest += '\t' + column.name;
  return digest;
}

std::string snapshot_digest(const std::string& rows_digest, std::int64_t generation) {
  const std::size_t names = rows_digest.find('\t');
  return fmt::format("{}{:016x}", rows_digest.substr(0, names),
                     hash_of(std::to_string(generation) + rows_digest.substr(names)));
}

QueryFeed::QueryFeed(Destination to, const DatabaseSettings& settings, const FeedOptions& options)
    : ExtractFeed(to, options, settings.reads == Reads::snapshot ? BatchKind::file : BatchKind::extract,
                  settings.batch_name),
      settings_(settings),
      idle_clients_(options.share<IdleClients>("clients of " + settings.address.url)) {
  if (settings.address.url.ends_with(".duckdb"))
    if (std::error_code ignored; std::filesystem::equivalent(settings.address.url, options.store, ignored))
      throw Error(ErrorKind::usage, "a DuckDB file cannot be both the source and the store", settings.place,
                  "compute the table as a model instead");
}

void QueryFeed::with_client(const std::function<void(Client&, std::span<const SourceColumn>)>& work) {
  std::unique_ptr<Client> client;
  if (const std::scoped_lock lock(idle_clients_->mutex); !idle_clients_->clients.empty()) {
    client = std::move(idle_clients_->clients.back());
    idle_clients_->clients.pop_back();
  }
  if (!client) client = connect(settings_.address, to.session.resources);
  const std::vector<SourceColumn> columns = client->begin(settings_.relation);
  settings_.require_shape(columns);
  require_readable(client->withheld(), to.table.input);
  require_seen(*client, columns, to.table.input);
  work(*client, columns);
  client->end();
  // An open file would shut its writer out, or be replaced unseen.
  if (options.follows && settings_.address.system == Address::System::file) return;
  const std::scoped_lock lock(idle_clients_->mutex);
  idle_clients_->clients.push_back(std::move(client));
}

Extracted QueryFeed::read_all(Client& client, std::span<const SourceColumn> columns) const {
  const auto rows = std::make_shared<Extract>(spellings_of(columns));
  const Micros started = now();
  client.read("", [&](std::string_view cells) { rows->add(cells); });
  return {.rows = rows,
          .times = {{0, started}},
          .is_whole = true,
          .rereads = true,
          .digest = snapshot_digest(digest_of(*rows), to.table.entry.generation)};
}

std::string QueryFeed::basis() const {
  return fmt::format("{} {}", settings_.identity(), to.table.entry.generation);
}

std::optional<Extracted> QueryFeed::read_behind_cursor(Client& client, std::span<const SourceColumn> columns,
                                                       nlohmann::json earlier) {
  if (!earlier.empty() && earlier.value("basis", "") != basis()) {
    to.session.report.warn(to.table.settings.subject.name +
                           " reads all rows again, as its source or its columns have changed");
    earlier.clear();
  }
  Cursor cursor(settings_, to.table.input, columns, client, earlier);
  const Micros started = now();
  auto rows = read_new_rows(client, columns, cursor);
  const bool is_past_the_end = cursor.is_past_the_end();
  if (!is_past_the_end && cursor.has_lost_its_place()) {
    to.session.report.warn(to.table.settings.subject.name +
                           " reads all rows again, as its source may have been restored; elek verify finds "
                           "any rows that the source has lost");
    return read_behind_cursor(client, columns, nlohmann::json::object());
  }
  for (const bool to_the_start : {false, true}) {
    if (!is_past_the_end || (to_the_start && cursor.has_seen_a_row())) break;
    cursor.step_back(to_the_start);
    rows = read_new_rows(client, columns, cursor);
  }
  if (const auto how = cursor.settle_at_the_end()) {
    std::optional<Extracted> all = read_behind_cursor(client, columns, nlohmann::json::object());
    all->rewind = fmt::format(
        "the source has gone back behind the cursor, as after a restore: {}; release the batch to load all "
        "its rows again, and go on from there",
        *how);
    return all;
  }
  move_over_good_rows(cursor, to, *rows);
  nlohmann::json next = cursor.state();
  next["basis"] = basis();
  next["sum"] = rows->size().sum;
  // Rows that are too many to be remembered come each time.
  if (!earlier.empty() && !is_past_the_end &&
      (rows->empty() || (earlier["sum"] == next["sum"] && earlier["known"] == next["known"])))
    return std::nullopt;
  return Extracted{.rows = rows,
                   .next = place_of(next),
                   .times = {{0, started}},
                   .is_whole = earlier.empty(),
                   .rereads = true};
}

Extracted QueryFeed::read_pending(Client& client, std::span<const SourceColumn> columns,
                                  bool looks_back) const {
  DatabaseSettings settings = settings_;
  if (!looks_back && !settings_.lookback) settings.lookback = {Setting::Shape::scalar, settings_.place, "0"};
  const nlohmann::json earlier = state();
  Cursor cursor(settings, to.table.input, columns, client,
                earlier.value("basis", "") == basis() ? earlier : nlohmann::json::object());
  return {.rows = read_new_rows(client, columns, cursor)};
}

void QueryFeed::read_source() {
  const Micros started = steady_now();
  ready_.reset();
  ready_from_ = start;
  with_client([&](Client& client, std::span<const SourceColumn> columns) {
    ready_ = settings_.reads == Reads::snapshot ? read_all(client, columns)
                                                : read_behind_cursor(client, columns, state());
  });
  is_due_ = false;
  ++reads_;
  // The source gets at most a fifth of the time to answer.
  next_read_ = steady_now() + std::max(options.pace.poll_every, 4 * (steady_now() - started));
  if (ready_ && settings_.reads == Reads::snapshot && is_loaded(*ready_)) ready_.reset();
  if (ready_) return;
  loaded_reads_ = reads_;
  if (!options.follows) ++to.result.batches.unchanged;
}

void QueryFeed::begin_pass() {
  is_due_ = !options.follows;
  // A child is read before its parents are, so that they have all that it refers to.
  if (is_due_ && !start.stopped && !to.table.settings.parents.empty()) read_source();
}

std::optional<Extracted> QueryFeed::extract() {
  if (is_due_ || (ready_ && !ready_from_.is_same(start))) read_source();
  return std::exchange(ready_, std::nullopt);
}

std::optional<Extracted> QueryFeed::extract_instead(Cause cause) {
  if (settings_.reads == Reads::cursor && cause != Cause::schema && cause != Cause::cursor)
    return std::nullopt;
  read_source();
  // If it is held too, and the stopped one then passes, it is read once more.
  is_due_ = ready_ && ready_->digest != start.stopped->digest;
  return std::exchange(ready_, std::nullopt);
}

void QueryFeed::end_pass() {
  if (!ready_) loaded_reads_ = reads_;
}

bool QueryFeed::has_news() {
  if (!ready_ && steady_now() >= next_read_) {
    refresh();
    if (start.stopped) return true;
    read_source();
  }
  return ready_.has_value();
}

std::function<bool()> QueryFeed::mark() {
  return [this, reads = reads_] { return loaded_reads_ > reads; };
}

std::optional<Difference> QueryFeed::compare(bool to_repair) {
  TableComparison comparison(to);
  start = comparison.start;
  Extracted all;
  std::optional<Extracted> pending;
  with_client([&](Client& client, std::span<const SourceColumn> columns) {
    all = read_all(client, columns);
    if (settings_.reads == Reads::cursor) pending = read_pending(client, columns, !to_repair);
  });
  Extracted repair;
  Difference found = comparison.finish(*all.rows, *pending.value_or(Extracted{}).rows, repair);
  if (to_repair)
    add_repair(found, to, kind, name, start,
               settings_.reads == Reads::snapshot ? std::move(all) : std::move(repair));
  return found;
}

void add_repair(Difference& found, Destination to, BatchKind kind, const std::string& name,
                const ExtractStart& start, Extracted repair) {
  if (found.unexplained() == 0) return;
  if (start.stopped)
    throw Error(ErrorKind::input, "the table cannot be repaired while this batch is stopped",
                {start.stopped->name}, "release or discard it first");
  if (!repair.is_whole && found.extra > std::ssize(repair.removals)) {
    to.session.report.warn(fmt::format("one repair deletes at most {} rows; repair again for the rest",
                                       grouped(std::ssize(repair.removals))));
    to.session.report.objects = true;
  }
  found.repair = std::make_unique<ExtractBatch>(to, kind, name, start, std::move(repair));
}

}  // namespace elek::database
