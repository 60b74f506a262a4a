#include "store/sqlite/sqlite_store.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "base/error.h"
#include "base/io/file.h"
#include "base/text.h"
#include "store/sqlite/bulk_insert.h"
#include "store/sqlite/connection.h"
#include "store/sqlite/dialect.h"
#include "store/sqlite/functions.h"
#include "store/sqlite/guarded_query.h"
#include "store/sqlite/rebuild.h"
#include "store/sqlite/table.h"
#include "store/sqlite/values.h"

namespace elek::sqlite {
namespace {

// The statements that begin, commit and roll back.
struct Brackets {
  const char* begin;
  const char* commit;
  const char* roll_back;
};

// A deferred BEGIN that later writes would fail at once if another writer came between.
constexpr Brackets writing{"BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"};
constexpr Brackets reading{"BEGIN", "COMMIT", "ROLLBACK"};
constexpr Brackets rehearsing{"SAVEPOINT step", "RELEASE step", "ROLLBACK TO step; RELEASE step"};

// The ledger runs the same few statements for every batch. One that is in use is out of the cache.
using StatementCache = std::map<std::string, Statement, std::less<>>;

class SqliteTransaction final : public Transaction {
 public:
  SqliteTransaction(Connection& connection, StatementCache& cache, Brackets brackets)
      : connection_(connection), cache_(cache), brackets_(brackets) {
    connection.forget_failure();
    connection.execute(brackets.begin);
  }
  SqliteTransaction(const SqliteTransaction&) = delete;
  SqliteTransaction& operator=(const SqliteTransaction&) = delete;
  ~SqliteTransaction() override {
    connection_.behind.abandon();
    // If this fails, SQLite has rolled back already, or does when the connection closes.
    if (!committed_) sqlite3_exec(connection_.handle(), brackets_.roll_back, nullptr, nullptr, nullptr);
  }

  [[nodiscard]] const Dialect& dialect() const override { return sqlite::dialect(); }

  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    const auto cached = cache_.find(sql);
    Statement statement =
        cached != cache_.end() ? std::move(cache_.extract(cached).mapped()) : Statement(usable(), sql);
    usable();
    for (std::size_t index = 0; index < parameters.size(); ++index)
      statement.bind(static_cast<int>(index) + 1, parameters[index]);
    std::vector<SqlValue> row;
    while (statement.step()) {
      row.resize(static_cast<std::size_t>(sqlite3_column_count(statement.handle())));
      for (std::size_t column = 0; column < row.size(); ++column)
        row[column] = statement.cell(static_cast<int>(column));
      if (on_row) on_row(row);
    }
    constexpr std::size_t cached_max = 100;
    if (!parameters.empty() && parameters.size() < cached_max && cache_.size() < cached_max)
      cache_.emplace(sql, std::move(statement));
  }

  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override {
    const std::string target = fmt::format("{} ({})", table, fmt::join(columns, ", "));
    if (values.size() >= 8 * columns.size())
      return BulkInsert(usable(), target, columns.size()).write(values);
    // A few rows go through the cache of statements.
    const std::string sql = fmt::format("INSERT INTO {} VALUES ({})", target, placeholders(columns.size()));
    for (; !values.empty(); values = values.subspan(columns.size()))
      run(sql, values.first(columns.size()), {});
  }

  std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) override {
    std::vector<std::int64_t> ids(count);
    std::ranges::iota(ids, integer(fmt::format("SELECT max(id) FROM {}", table)) + 1);
    return ids;
  }

  std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                               const OnRow& on_row) override {
    // The first use of these writes to the schema in memory, which the guard would refuse.
    if (sql.contains("json_")) execute("SELECT 1 FROM json_each('[]'), json_tree('[]')");
    return sqlite::run_guarded(usable(), sql, time_limit, on_row);
  }

  std::vector<StagedQuery::Tally> insert_counted(const std::string& table,
                                                 const StagedQuery& query) override {
    return sqlite::insert_counted(usable(), table, query);
  }

  // SQLite knows no type of a query's column, so its values have to tell.
  std::vector<Column> materialize(std::string_view name, std::string_view sql) override {
    execute(fmt::format("CREATE TEMP TABLE {} AS {}", quote_name(name), sql));
    std::vector<Column> columns;
    const TableShape shape = describe(name);
    for (const TableShape::Column& found : shape.columns) {
      const std::string& column = found.name;
      constexpr std::array kinds{Kind::text, Kind::integer, Kind::real, Kind::date, Kind::timestamp};
      Column& made = columns.emplace_back(column);
      query(fmt::format("SELECT min(kind), max(kind) FROM (SELECT CASE WHEN typeof({0}) = 'integer' THEN 1 "
                        "WHEN typeof({0}) = 'real' THEN 2 "
                        "WHEN date({0}) = {0} THEN 3 WHEN datetime({0}) = substr({0}, 1, 19) AND length({0}) "
                        "IN (19, 26) THEN 4 ELSE 0 END AS kind "
                        "FROM {1} WHERE {0} IS NOT NULL)",
                        quote_name(column), dialect().temporary(name)),
            {}, [&](SqlRow row) {
              const auto least = static_cast<std::size_t>(row[0].integer());
              const auto most = static_cast<std::size_t>(row[1].integer());
              made.untyped = row[0].is_null();
              if (least == most || (least == 1 && most == 2)) made.type = {kinds[most]};
            });
    }
    return columns;
  }

  bool has_table(std::string_view table) override {
    return integer("SELECT count(*) FROM pragma_table_info(?)", {table}) != 0;
  }

  std::vector<std::string> outlines(std::span<const std::string> tables) override {
    std::map<std::string, std::string> all;
    query("SELECT tbl_name, sql FROM sqlite_master ORDER BY name", {},
          [&](SqlRow row) { all[to_lower(row[0].bytes())] += row[1].bytes(); });
    std::vector<std::string> found(tables.size());
    std::ranges::transform(tables, found.begin(),
                           [&](const std::string& table) { return all[to_lower(table)]; });
    return found;
  }
  TableShape describe(std::string_view table) override {
    TableShape shape{.keys = {{}}};
    query(R"(SELECT name, type, "notnull", dflt_value IS NOT NULL, pk FROM pragma_table_info(?))", {table},
          [&](SqlRow row) {
            const bool is_rowid = row[4].integer() != 0 && equal_ignoring_case(row[1].bytes(), "integer");
            shape.columns.push_back({.name = row[0].text(),
                                     .declared = row[1].text(),
                                     .required = row[2].integer() != 0,
                                     .has_default = row[3].integer() != 0 || is_rowid});
            if (row[4].integer() != 0) shape.keys[0].push_back(row[0].text());
          });
    for (TableShape::Column& column : shape.columns) {
      const char* collation = nullptr;
      if (sqlite3_table_column_metadata(connection_.handle(), nullptr, std::string(table).c_str(),
                                        column.name.c_str(), nullptr, &collation, nullptr, nullptr,
                                        nullptr) == SQLITE_OK)
        column.has_own_equality = !equal_ignoring_case(collation, "binary");
    }
    query(
        R"(SELECT c.seqno, c.name, c.coll FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c WHERE i."unique" AND NOT i.partial AND c.key)",
        {table}, [&](SqlRow row) {
          if (row[0].integer() == 0) shape.keys.emplace_back();
          shape.keys.back().push_back(row[1].text());
          for (TableShape::Column& column : shape.columns)
            if (column.name == row[1].bytes() && !equal_ignoring_case(row[2].bytes(), "binary"))
              column.has_own_equality = true;
        });
    return shape;
  }

  void verify_layout(std::string_view table, const RowLayout& layout,
                     std::span<const std::string> widened) override {
    if (!widened.empty()) sqlite::parts_to_make_again(*this, table, layout);
    const auto limit = static_cast<std::size_t>(sqlite3_limit(usable().handle(), SQLITE_LIMIT_COLUMN, -1));
    if (layout.slots().size() + 2 > limit)
      throw Error(ErrorKind::usage,
                  fmt::format("{} needs {} columns with elek's own, and SQLite allows {}", table,
                              layout.slots().size() + 2, limit),
                  {}, "split the table, or keep some columns as one object");
  }

  void create_table(std::string_view table, const RowLayout& layout) override {
    verify_layout(table, layout, {});
    execute(create_table_sql(dialect().table(table), layout));
  }

  void rebuild_table(std::string_view table, const RowLayout& layout) override {
    sqlite::rebuild_table(*this, table, layout);
  }

  void create_index(std::string_view table, std::span<const Column> columns) override {
    // The key is an index on its first column.
    if (columns.size() == 1 && integer("SELECT count(*) FROM pragma_table_info(?) WHERE pk = 1 AND name = ?",
                                       {table, columns[0].name}) != 0)
      return;
    const std::string names = quote_names(columns);
    const std::string name = fmt::format("_elek_{} ({})", table, replace_all(names, "\"", ""));
    // An index keeps its name when its table is renamed.
    if (integer("SELECT count(*) FROM sqlite_schema WHERE name = ? AND tbl_name <> ? COLLATE NOCASE",
                {name, table}) != 0)
      execute("DROP INDEX " + quote_name(name));
    execute(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({})", quote_name(name), dialect().table(table),
                        names));
  }

  std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) override {
    return open_table(usable(), dialect().table(table), layout);
  }

  // Not on the store's own file, as closing that would end SQLite's locks.
  bool try_lock_exports() override {
    const std::string path = sqlite3_db_filename(connection_.handle(), "main") + std::string("-exports");
    exports_lock_ = File::try_lock(path);
    return exports_lock_.has_value();
  }

  void commit() override {
    usable().execute(brackets_.commit);
    committed_ = true;
  }

 private:
  Connection& usable() {
    connection_.behind.finish();
    if (connection_.failed() || committed_ || sqlite3_get_autocommit(connection_.handle()) != 0)
      throw Error(ErrorKind::unavailable, "the transaction has ended after an earlier failure", {},
                  "run again");
    return connection_;
  }

  Connection& connection_;
  StatementCache& cache_;
  Brackets brackets_;
  bool committed_ = false;
  std::optional<File> exports_lock_;
};

class SqliteStore final : public Store {
 public:
  SqliteStore(const std::string& path, const StoreSettings& settings, StoreAccess access,
              const Resources& resources)
      : connection_(path, access == StoreAccess::write || path.empty(), settings.lock_timeout),
        rehearsal_(access == StoreAccess::rehearsal) {
    // In WAL mode, anything below FULL may lose the newest commits when the power fails.
    connection_.execute(
        fmt::format("PRAGMA page_size = 16384; PRAGMA cache_size = -{}; PRAGMA synchronous = FULL; PRAGMA "
                    "journal_size_limit = {}",
                    resources.sixteenths(2) / kibibyte, 64 * mebibyte));
    // Purged bytes must not linger in free pages.
    connection_.execute("PRAGMA secure_delete = ON");
    connection_.execute("PRAGMA foreign_keys = ON");
    add_functions(connection_);
    if (access == StoreAccess::write && !path.empty()) connection_.use_write_ahead_log();
    // Closing the connection rolls this back.
    if (rehearsal_) connection_.execute(writing.begin);
  }

  std::unique_ptr<Transaction> write() override { return begin(writing); }
  std::unique_ptr<Transaction> read() override { return begin(reading); }

  // Other programs, and rows that moved between pages, may have left copies that secure_delete never saw.
  bool release_deleted() override {
    connection_.execute("VACUUM");
    return sqlite3_wal_checkpoint_v2(connection_.handle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                     nullptr) == SQLITE_OK;
  }

 private:
  std::unique_ptr<Transaction> begin(Brackets brackets) {
    if (rehearsal_ && sqlite3_get_autocommit(connection_.handle()) != 0)
      throw Error(ErrorKind::unavailable, "the dry run has ended after an earlier failure", {}, "run again");
    return std::make_unique<SqliteTransaction>(connection_, cache_, rehearsal_ ? rehearsing : brackets);
  }

  Connection connection_;
  StatementCache cache_;
  bool rehearsal_;
};

}  // namespace

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access, const Resources& resources) {
  const bool stand_in = access != StoreAccess::write && !store_exists(settings);
  return std::make_unique<SqliteStore>(stand_in ? "" : settings.location, settings, access, resources);
}

}  // namespace elek::sqlite
