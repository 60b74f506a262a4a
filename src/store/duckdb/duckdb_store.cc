#include "store/duckdb/duckdb_store.h"

#include <map>

#include <fmt/format.h>
#include "store/adbc/batches.h"
#include "store/adbc/table.h"
#include "store/duckdb/database.h"
#include "store/duckdb/dialect.h"
#include "store/typed_transaction.h"

namespace elek::duckdb {
namespace {

// What each user's query that ended a transaction failed with.
using FailedQueries = std::map<std::string, std::string, std::less<>>;

class DuckdbTransaction final : public TypedTransaction {
 public:
  DuckdbTransaction(adbc::Connection& connection, FailedQueries& failed, std::size_t block_bytes)
      : connection_(connection), failed_(failed), block_bytes_(block_bytes) {
    connection.set_deadline(0);
    connection.query("BEGIN");
  }
  DuckdbTransaction(const DuckdbTransaction&) = delete;
  DuckdbTransaction& operator=(const DuckdbTransaction&) = delete;
  ~DuckdbTransaction() override {
    try {
      connection_.abandon();
      connection_.set_deadline(-1);
      if (!committed_) connection_.query("ROLLBACK");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended already, or does when the file is
                              // closed
    }
  }

  [[nodiscard]] const Dialect& dialect() const override { return duckdb::dialect(); }

  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    invariant(!committed_, "a transaction is not used after its commit");
    connection_.query(
        parameters.empty()
            ? std::string(sql)
            : fill_placeholders(sql, [&](std::size_t index) { return literal_of(parameters[index]); }),
        on_row);
  }

  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override {
    staging_.insert(std::string(table), adbc::batch_of(values, columns));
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

  bool has_table(std::string_view table) override {
    return is_listed(table, "table") || is_listed(table, "view");
  }

  TableShape describe(std::string_view table) override {
    TableShape shape;
    std::string definition;
    const bool is_table =
        is_listed(table, "table", "sql, index_count + check_constraint_count", [&](SqlRow row) {
          definition = row[0].text();
          shape.may_refuse_rows = row[1].integer() != 0;
        });
    if (!is_table && !is_listed(table, "view")) return shape;
    query("DESCRIBE " + dialect().table(table), {}, [&](SqlRow row) {
      shape.columns.push_back({.name = row[0].text(),
                               .declared = row[1].text(),
                               .required = row[2].bytes() == "NO",
                               .has_default = !row[4].is_null()});
      interpret_type(shape.columns.back());
    });
    // Only the statement that would make the table tells these.
    for (TableShape::Column& column : shape.columns) {
      const auto is_declared = [&](std::string_view word) {
        const std::string rest = fmt::format(" {} {}", column.declared, word);
        return definition.contains(quote_name(column.name) + rest) ||
               definition.contains('(' + column.name + rest) ||
               definition.contains(", " + column.name + rest);
      };
      column.has_own_equality = is_declared("COLLATE");
      column.generated = is_declared("GENERATED");
    }
    return shape;
  }

  void create_table(std::string_view table, const RowLayout& layout) override {
    for (const std::string_view reserved : {"temp.", "system."})
      if (to_lower(table).starts_with(reserved))
        throw Error(ErrorKind::usage,
                    fmt::format("DuckDB keeps the names that start with {} for itself", reserved), {},
                    "set \"into\" to another schema");
    if (table.contains('.'))
      execute("CREATE SCHEMA IF NOT EXISTS " + quote_name(table.substr(0, table.find('.'))));
    execute(fmt::format("CREATE TABLE {} ({})", dialect().table(table), table_definition(layout, dialect())));
  }

  // DuckDB finds rows by the least and greatest value that it keeps for each group of them.
  void create_index(std::string_view /*table*/, std::span<const Column> /*columns*/) override {}

  std::unique_ptr<TableRows> rows_of(std::string_view table, const RowLayout& layout) override {
    return adbc::open_table(*this, connection_, staging_, table, layout, block_bytes_);
  }

  void commit() override {
    connection_.set_deadline(-1);
    // After a failure COMMIT would roll back and call that a success, but any other statement is refused.
    execute("SELECT 1");
    staging_.clear();
    execute("COMMIT");
    committed_ = true;
  }

 private:
  // Whether the catalog of that kind has the table. `on_row` gets these columns of its entry.
  bool is_listed(std::string_view table, std::string_view kind, std::string_view columns = "1",
                 const OnRow& on_row = {}) {
    const std::size_t dot = table.find('.');
    const std::string_view schema = dot != std::string_view::npos ? table.substr(0, dot) : "main";
    bool found = false;
    query(fmt::format("SELECT {1} FROM duckdb_{0}s() WHERE NOT internal AND lower(schema_name) = lower(?) "
                      "AND lower({0}_name) = lower(?)",
                      kind, columns),
          {schema, table.substr(dot + 1)}, [&](SqlRow row) {
            found = true;
            if (on_row) on_row(row);
          });
    return found;
  }

  adbc::Connection& connection_;
  adbc::Staging staging_{connection_, duckdb::dialect()};
  FailedQueries& failed_;
  std::size_t block_bytes_;
  bool committed_ = false;
};

// The lock on the file has shut out all other processes already.
class DuckdbStore final : public Store {
 public:
  DuckdbStore(StoreSettings settings, StoreAccess access, const Resources& resources)
      : settings_(std::move(settings)),
        access_(access),
        resources_(resources),
        database_(std::in_place, settings_, access, resources) {}

  std::unique_ptr<Transaction> write() override {
    if (!database_) database_.emplace(settings_, access_, resources_);
    return std::make_unique<DuckdbTransaction>(database_->connection(), failed_,
                                               resources_.sixteenths(1) / 4);
  }
  std::unique_ptr<Transaction> read() override { return write(); }

  bool rest() override {
    const bool was_open = database_.has_value();
    database_.reset();
    failed_.clear();
    return was_open;
  }

 private:
  StoreSettings settings_;
  StoreAccess access_;
  Resources resources_;
  std::optional<Database> database_;
  FailedQueries failed_;
};

}  // namespace

std::unique_ptr<Store> open(const StoreSettings& settings, StoreAccess access, const Resources& resources) {
  return std::make_unique<DuckdbStore>(settings, access, resources);
}

}  // namespace elek::duckdb
