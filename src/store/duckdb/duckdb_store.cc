#include "store/modules.h"

#include <map>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include "store/duckdb/adbc/batches.h"
#include "store/duckdb/adbc/table.h"
#include "store/duckdb/catalog.h"
#include "store/duckdb/database.h"
#include "store/duckdb/dialect.h"
#include "store/typed_transaction.h"

namespace elek::duckdb {
namespace {

// What each user's query that ended a transaction failed with.
using FailedQueries = std::map<std::string, std::string, std::less<>>;

class DuckdbTransaction final : public TypedTransaction {
 public:
  DuckdbTransaction(Database& database, Catalog& catalog, FailedQueries& failed, std::size_t block_bytes)
      : database_(database), catalog_(catalog), failed_(failed), block_bytes_(block_bytes) {
    connection_.set_deadline(0);
    connection_.query("BEGIN");
  }
  DuckdbTransaction(const DuckdbTransaction&) = delete;
  DuckdbTransaction& operator=(const DuckdbTransaction&) = delete;
  ~DuckdbTransaction() override {
    if (has_changed_catalog_ && !committed_) catalog_.forget();
    try {
      connection_.abandon();
      connection_.set_deadline(-1);
      if (committed_) return;
      connection_.query("ROLLBACK");
      staging_.restore_settings();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended already, or does when the file is
                              // closed
    }
  }

  [[nodiscard]] const Dialect& dialect() const override { return duckdb::dialect(); }

  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    invariant(!committed_, "a transaction is not used after its commit");
    if (changes_catalog(sql)) {
      has_changed_catalog_ = true;
      catalog_.forget();
    }
    connection_.query(
        parameters.empty()
            ? std::string(sql)
            : fill_placeholders(sql, [&](std::size_t index) { return literal_of(parameters[index]); }),
        on_row);
  }

  bool select_arrow(const std::string& sql, const OnBatch& on_batch) override {
    connection_.query_batches(sql, on_batch);
    return true;
  }

  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override {
    constexpr std::size_t worth_numbering = 5000;
    const auto batch = adbc::batch_of(values, columns);
    if (values.size() / columns.size() >= worth_numbering)
      if (const auto whole = with_all_columns(table, batch))
        return staging_.append(std::string(table), whole);
    staging_.insert(std::string(table), batch);
  }

  std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) override {
    std::vector<std::int64_t> ids;
    query(fmt::format("SELECT nextval('{}_id') FROM range({}) ORDER BY 1", table, count), {},
          [&](SqlRow row) { ids.push_back(row[0].integer()); });
    return ids;
  }

  // query() takes one SELECT and nothing else.
  std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                               const OnRow& on_row) override {
    if (const auto known = failed_.find(sql); known != failed_.end()) return std::unexpected(known->second);
    const Micros deadline = now() + time_limit;
    try {
      connection_.set_deadline(on_row ? deadline : 0);
      connection_.query(fmt::format("SELECT * FROM query({}){}", quote_text(sql), on_row ? "" : " LIMIT 0"),
                        on_row);
      connection_.set_deadline(0);
      return {};
    } catch (const Error& error) {
      const bool too_slow = on_row && now() > deadline;
      if (error.kind() == ErrorKind::interrupted || (error.kind() == ErrorKind::unavailable && !too_slow))
        throw;
      const std::string_view said = error.what();
      const std::string why = too_slow ? past_time_limit(time_limit)
                                       : std::string(said.contains("single SELECT") ? only_reads : said);
      if (!on_row) return std::unexpected(why);
      failed_.emplace(sql, why);
      throw StartOver();
    }
  }

  bool has_table(std::string_view table) override { return catalog_.has(*this, table); }
  std::vector<std::string> outlines(std::span<const std::string> tables) override {
    std::vector<std::string> found(tables.size());
    std::ranges::transform(tables, found.begin(),
                           [&](const std::string& table) { return catalog_.outline(*this, table); });
    return found;
  }
  TableShape describe(std::string_view table) override { return catalog_.describe(*this, table); }

  void verify_layout(std::string_view table, const RowLayout& /*layout*/,
                     std::span<const std::string> /*widened*/) override {
    for (const std::string_view reserved : {"temp.", "system."})
      if (to_lower(table).starts_with(reserved))
        throw Error(ErrorKind::usage,
                    fmt::format("DuckDB keeps the names that start with {} for itself", reserved), {},
                    "set \"into\" to another schema");
  }

  void create_table(std::string_view table, const RowLayout& layout) override {
    verify_layout(table, layout, {});
    if (table.contains('.'))
      execute("CREATE SCHEMA IF NOT EXISTS " + quote_name(table.substr(0, table.find('.'))));
    execute(fmt::format("CREATE TABLE {} ({})", dialect().table(table), table_definition(layout, dialect())));
  }

  void rebuild_table(std::string_view table, const RowLayout& layout) override {
    const TableShape shape = describe(table);
    if (shape.may_refuse_rows && integer("SELECT count(*) FROM duckdb_constraints() WHERE lower(table_name) "
                                         "= lower(?) AND constraint_type <> 'NOT NULL'",
                                         {table.substr(table.find('.') + 1)}) != 0)
      refuse_for_dependents(table, std::array{std::string("its own constraints")});
    std::vector<std::string> statements = views_on(table, columns_beyond(shape, layout));
    query("SELECT sql FROM duckdb_indexes() WHERE lower(table_name) = lower(?)",
          {table.substr(table.find('.') + 1)}, [&](SqlRow row) { statements.push_back(row[0].text()); });
    execute("DROP TABLE " + dialect().table(table));
    create_table(table, layout);
    for (const std::string& sql : statements) execute(sql);
  }

  void widen_column(std::string_view table, const Column& column) override {
    execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}", dialect().table(table),
                        quote_name(column.name), dialect().column_type(column.type)));
    for (const std::string& sql : views_on(table, {})) execute(sql);
  }

  void rename_column(std::string_view table, std::string_view from, std::string_view to) override {
    const std::vector<std::string> views = views_on(table, {std::string(from)});
    Transaction::rename_column(table, from, to);
    for (const std::string& sql : views) execute(sql);
  }

  // DuckDB finds rows by the least and greatest value that it keeps for each group of them.
  void create_index(std::string_view /*table*/, std::span<const Column> /*columns*/) override {}

  std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) override {
    return adbc::open_table(*this, connection_, staging_, table, layout, block_bytes_, updated_cells_);
  }

  void commit() override {
    connection_.set_deadline(-1);
    // After a failure COMMIT would roll back and call that a success, but any other statement is refused.
    execute("SELECT 1");
    staging_.clear();
    database_.commit();
    committed_ = true;
  }

 private:
  // Rows that have all columns of their table need no staging. Null if one would need its default.
  std::shared_ptr<arrow::RecordBatch> with_all_columns(std::string_view table,
                                                       const std::shared_ptr<arrow::RecordBatch>& batch) {
    const TableShape shape = describe(table);
    if (shape.columns.empty() || shape.may_refuse_rows) return nullptr;
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const TableShape::Column& column : shape.columns) {
      auto array = batch->GetColumnByName(column.name);
      if (!array && column.has_default && column.name != "id") return nullptr;
      if (!array && column.has_default)
        array = adbc::numbers_from(
            integer(fmt::format("SELECT min(nextval('{}_id')) FROM range({})", table, batch->num_rows())),
            batch->num_rows());
      arrays.push_back(array ? array : std::make_shared<arrow::NullArray>(batch->num_rows()));
      fields.push_back(arrow::field(column.name, arrays.back()->type()));
    }
    return arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(), arrays);
  }

  // The statements that make them again, as a view remembers its columns. DuckDB lets a column go that a view
  // names, and breaks the view.
  std::vector<std::string> views_on(std::string_view table, const std::vector<std::string>& going) {
    std::vector<std::string> statements;
    std::vector<std::string> broken;
    query(
        "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal AND NOT starts_with(view_name, "
        "'elek_') ORDER BY view_oid",
        {}, [&](SqlRow row) {
          const auto has = [&](std::string_view name) { return mentions(row[1].bytes(), name); };
          if (!has(table.substr(table.find('.') + 1))) return;
          if (std::ranges::any_of(going, has)) broken.push_back("the view " + row[0].text());
          statements.push_back("CREATE OR REPLACE" + row[1].text().substr(std::string_view("CREATE").size()));
        });
    if (!broken.empty()) refuse_for_dependents(table, broken);
    return statements;
  }

  Database& database_;
  adbc::Connection& connection_ = database_.connection();
  adbc::Staging staging_{connection_, duckdb::dialect()};
  Catalog& catalog_;
  FailedQueries& failed_;
  std::size_t block_bytes_;
  std::size_t updated_cells_ = 0;
  bool has_changed_catalog_ = false;
  bool committed_ = false;
};

// The lock on the file has shut out all other processes already.
class DuckdbStore final : public Store {
 public:
  DuckdbStore(StoreSettings settings, StoreAccess access, const Resources& resources)
      : settings_(std::move(settings)), access_(access), resources_(resources) {
    open_database();
  }

  std::unique_ptr<Transaction> write() override {
    if (database_ && database_->has_failed_commit()) {
      if (access_ == StoreAccess::rehearsal)
        throw Error(ErrorKind::unavailable, "the dry run has ended after an earlier failure", {},
                    "run again");
      database_.reset();
    }
    if (!database_) open_database();
    return std::make_unique<DuckdbTransaction>(*database_, catalog_, failed_, resources_.sixteenths(1) / 4);
  }
  std::unique_ptr<Transaction> read() override { return write(); }

  // DuckDB needs memory for each column of 2,048 rows at once. As it fills whatever limit it has, the limit
  // starts low and rises on demand.
  bool take_more_memory(const Error& error) override {
    if (!error.may_lack_memory() || memory_ >= memory_max_) return false;
    memory_ = std::min(memory_ / 5 * 7, memory_max_);
    // A DELETE that runs out of memory leaves marks on its rows, which only opening the file anew clears.
    if (access_ == StoreAccess::write) database_.reset();
    if (database_) database_->connection().query(fmt::format("SET memory_limit = '{}B'", memory_));
    return true;
  }

  bool rest() override {
    const bool was_open = database_.has_value();
    database_.reset();
    failed_.clear();
    return was_open;
  }

 private:
  // DuckDB replays its log, which takes as much memory as the work that wrote it.
  void open_database() {
    catalog_.forget();
    with_enough_memory([&] { database_.emplace(settings_, access_, resources_, memory_); });
  }

  StoreSettings settings_;
  StoreAccess access_;
  Resources resources_;
  // DuckDB's limit leaves out its own code and its notes on each row group, for which a small budget has no
  // room.
  std::size_t memory_ = resources_.sixteenths(5) < 96 * mebibyte ? 32 * mebibyte : resources_.sixteenths(5);
  std::size_t memory_max_ = std::max(resources_.sixteenths(14), 128 * mebibyte);
  std::optional<Database> database_;
  Catalog catalog_;
  FailedQueries failed_;
};

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access, const Resources& resources) {
  return std::make_unique<DuckdbStore>(settings, access, resources);
}

}  // namespace

extern "C" const DuckdbModule elek_module{open};

}  // namespace elek::duckdb
