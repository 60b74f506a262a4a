// What every database implements: a port for each of three jobs, and a transaction that spans them. Fates,
// the ledger and checks are written once, above these.
#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <set>
#include "base/error.h"
#include "base/resources.h"
#include "base/time/calendar.h"
#include "spec/settings.h"
#include "store/dialect.h"
#include "store/sql.h"
#include "store/staged_query.h"
#include "types/row_layout.h"

namespace arrow {
class RecordBatch;
}

namespace elek {

// No packed value starts with this byte, so every key sorts before it.
constexpr std::string_view after_all_keys = "\xff";

// What any store says of a user's query that it refuses or stops, and of a value that has no result.
constexpr std::string_view only_reads = "a query here may only read, and must be one SELECT";
constexpr const char* too_large = "a result is too large for its type";
constexpr const char* cannot_be_cast = "a value cannot be cast to its new type";
// The hint for a table that is not as elek left it.
constexpr const char* changed_by_others = "was a table changed by something other than elek?";
// With the hint that goes with the fault.
Error store_error(Fault fault, const std::string& message, Place place);
std::string past_time_limit(Micros time_limit);
// Throws unless a statement has changed as many rows as it was given.
void require_all_written(std::int64_t written, std::size_t given);

[[noreturn]] void refuse_for_dependents(std::string_view table, std::span<const std::string> dependents);

// Thrown where a store cannot undo a user's failed query alone. In the next transaction, that query
// fails at once and does no harm.
struct StartOver : std::exception {};

// The rows of one loaded table, within a transaction. Keys are packed, distinct and rising, and all
// bytes lie in a Buffer or are followed by more. Each call sees what the calls before it wrote.
class TableReader {
 public:
  // With the index of a key. The row lives as long as the call.
  using Found = std::function<void(std::size_t, const StoredRow&)>;

  virtual ~TableReader() = default;
  virtual void lookup(std::span<const std::string_view> keys, const Found& found) = 0;
  // For keys that lack the last column of the layout's: each row that starts with one, or only the last of
  // each.
  virtual void lookup_starts(std::span<const std::string_view> starts, bool only_last,
                             const Found& found) = 0;
  // A key, no less than this one, before which none from this one on is stored.
  virtual std::string empty_until(std::string_view key) { return std::string(key); }
  // How many bytes of rows are worth a call, or 0 if calls are cheap.
  [[nodiscard]] virtual std::size_t block_bytes() const { return 0; }
};

class TableRows : public TableReader {
 public:
  virtual void append(std::span<const StoredRow> rows) = 0;
  virtual void replace(std::span<const StoredRow> rows) = 0;
  virtual void remove(std::span<const std::string_view> keys) = 0;
};

// What the three ports share.
class Statements {
 public:
  using OnRow = std::function<void(SqlRow)>;
  using OnTypedRow = std::function<void(std::span<const Value>)>;
  using OnBatch = std::function<void(const arrow::RecordBatch&)>;

  virtual ~Statements() = default;
  [[nodiscard]] virtual const Dialect& dialect() const = 0;
  // One statement of elek's own, with ? for each parameter.
  virtual void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) = 0;

  void execute(std::string_view sql, std::initializer_list<SqlValue> parameters = {}) {
    run(sql, parameters, {});
  }
  void query(std::string_view sql, std::initializer_list<SqlValue> parameters, const OnRow& on_row) {
    run(sql, parameters, on_row);
  }
  // The first cell of the result; 0 if it is null or there is none.
  std::int64_t integer(std::string_view sql, std::initializer_list<SqlValue> parameters = {});
  // Likewise, and else empty.
  std::string text(std::string_view sql, std::initializer_list<SqlValue> parameters = {});
  // The first cell of each row.
  std::set<std::int64_t> integers(std::string_view sql, std::initializer_list<SqlValue> parameters = {});
  // A query whose columns hold values of these types, as the store keeps them.
  void select(std::string_view sql, std::span<const Type> types, const OnTypedRow& on_row);
  // False, and nothing is run, unless the store gives its rows in Arrow's layout by itself.
  virtual bool select_arrow(const std::string& /*sql*/, const OnBatch& /*on_batch*/) { return false; }
};

// Writing a loaded table.
class TablePort : public virtual Statements {
 public:
  virtual TableShape describe(std::string_view table) = 0;
  // For each table, a text that changes with its columns and indexes. It takes one question for all of them.
  virtual std::vector<std::string> outlines(std::span<const std::string> tables) = 0;
  // Throws what would keep a table from getting this layout, with these columns widened. It only reads.
  virtual void verify_layout(std::string_view table, const RowLayout& layout,
                             std::span<const std::string> widened) = 0;
  // With its key as a constraint, and the columns _elek_batch and _elek_line.
  virtual void create_table(std::string_view table, const RowLayout& layout) = 0;
  // Empties a table and gives it this layout. Its views and indexes stay, or else it throws a usage Error
  // that names what is in the way.
  virtual void rebuild_table(std::string_view table, const RowLayout& layout) = 0;
  // Gives a column a type that holds all its values, if the dialect `alters_types`. It throws likewise.
  virtual void widen_column(std::string_view /*table*/, const Column& /*column*/) {}
  virtual void rename_column(std::string_view table, std::string_view from, std::string_view to);
  // Does nothing if the table has an index of this kind already.
  virtual void create_index(std::string_view table, std::span<const Column> columns) = 0;
  // The layout must outlive the result. Only the gate (batch/gate/) may write a user's table.
  virtual std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) = 0;
  std::unique_ptr<TableReader> read_rows(std::string_view table, const RowLayout& layout) {
    return write_rows(table, layout);
  }
};

// Keeping the ledger.
class LedgerPort : public virtual Statements {
 public:
  virtual bool has_table(std::string_view table) = 0;
  // One statement of the ledger's format. {blob} stands for the type of bytes, and {serial} for the type
  // and constraint of a key that the store numbers by itself.
  void define(std::string_view sql);
  // Many rows at once, one after another in `values`. Within a column, all but the nulls are of one type.
  virtual void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) = 0;
  // For a few rows, on which that would cost more than it saves.
  virtual void insert_row(std::string_view table, LedgerRow row);
  // For a table whose `id` is a {serial}. Returns the row's.
  virtual std::int64_t insert_numbered(std::string_view table, LedgerRow row);
  virtual void update_numbered(std::string_view table, std::int64_t id, LedgerRow changes);
  // Rising ids for such a table, to be given to rows by hand. Until then it must get no other row.
  virtual std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) = 0;
  // Lets rows of one of elek's own tables be changed though it has no key, where replication would forbid
  // that.
  virtual void allow_updates(std::string_view /*table*/) {}
  // Shuts out other writers of what belongs to no one table: the ledger's format and incidents' numbers.
  virtual void lock_ledger() {}
  // Shuts out other exports, but no writer, unless one is under way. It must come before any other statement.
  virtual bool try_lock_exports() { return true; }
};

// Running the queries of checks and models.
class QueryPort : public virtual Statements {
 public:
  // A user's query, which may only read, and only for so long. Without `on_row` it is merely
  // compiled. The error is the store's own word on it, and leaves the transaction usable,
  // unless StartOver is thrown.
  virtual std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                                       const OnRow& on_row) = 0;
  // Appends the query's rows to a table, and returns a tally for each stage. A value that has no
  // result, as on an overflow, is an Error of kind `input`.
  virtual std::vector<StagedQuery::Tally> insert_counted(const std::string& table,
                                                         const StagedQuery& query) = 0;
  // Makes a temporary table of a user's query, which `run_guarded` has accepted, and returns its columns.
  virtual std::vector<Column> materialize(std::string_view name, std::string_view sql) = 0;
  // Leaves an empty table with these columns, whether there was one or not.
  virtual void reset_model(std::string_view table, std::span<const Column> columns);

  // `"a" BIGINT, "b" TEXT`
  [[nodiscard]] std::string column_definitions(std::span<const Column> columns) const;
};

// Its first failure throws and spoils it: it can then only be rolled back, which its destructor does.
class Transaction : public TablePort, public LedgerPort, public QueryPort {
 public:
  // When this returns, the changes survive a loss of power.
  virtual void commit() = 0;
};

// One transaction at a time.
class Store {
 public:
  virtual ~Store() = default;
  // Waits for other writers of the pipeline's tables and models and then shuts them out, so that what it
  // reads stands until it commits.
  virtual std::unique_ptr<Transaction> write() = 0;
  // The same for one table and its part of the ledger.
  virtual std::unique_ptr<Transaction> write_table(const std::string& /*table*/) { return write(); }
  // Whether another Store on the same database can write another table meanwhile.
  [[nodiscard]] virtual bool takes_several_writers() const { return false; }
  // Sees one snapshot.
  virtual std::unique_ptr<Transaction> read() = 0;
  // Between transactions. Clears deleted rows out of the store's files, as far as it can. False if readers
  // are in the way.
  virtual bool release_deleted() { return true; }
  // Lets other processes in until the next transaction, if being open shuts them out. Returns whether it did.
  virtual bool rest() { return false; }
  // Between transactions, after this error. Returns whether the store has taken more memory, so that the work
  // is worth another try.
  virtual bool take_more_memory(const Error& /*error*/) { return false; }

  // `work` has transactions of its own, and must have no other effect until it commits.
  auto with_enough_memory(const auto& work) {
    for (;;) {
      try {
        return work();
      } catch (const Error& error) {
        if (!take_more_memory(error)) throw;
      }
    }
  }
};

enum class StoreAccess : std::uint8_t {
  write,      // creates the store if need be
  read,       // a store that does not exist reads as empty
  rehearsal,  // commits are seen by later transactions, and all are undone at the end
};

// postgres://host:port and the database for a server, or else "file" and its path. Nothing secret is in it.
std::pair<std::string, std::string> public_name(const StoreSettings& settings);
// That in which a table's name without one lies. Empty if the store is a file.
std::string default_schema(const StoreSettings& settings);
bool store_exists(const StoreSettings& settings);
std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources);

}  // namespace elek
