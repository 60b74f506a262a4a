// The port that every database implements. Fates, the ledger and checks are written once, above it.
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

#include "base/calendar.h"
#include "base/resources.h"
#include "schema/row_layout.h"
#include "store/dialect.h"
#include "store/sql.h"
#include "store/staged_query.h"

namespace elek {

// No packed value starts with this byte, so every key sorts before it.
constexpr std::string_view after_all_keys = "\xff";

// What any store says of a user's query that it refuses or stops, and of a value that has no result.
constexpr std::string_view only_reads = "a query here may only read, and must be one SELECT";
constexpr const char* too_large = "a result is too large for its type";
constexpr const char* cannot_be_cast = "a value cannot be cast to its new type";
// Hints, for a row that a user's own constraint refuses and for a table that is not as elek left it.
constexpr const char* repeat_the_constraint =
    "say the same in the contract or in rules, so that elek quarantines such rows";
constexpr const char* changed_by_others = "was a table changed by something other than elek?";
std::string past_time_limit(Micros time_limit);

// Thrown where a store cannot undo a user's failed query alone. In the next transaction, that query
// fails at once and does no harm.
struct StartOver : std::exception {};

// A row of a loaded table: its packed values, and where they came from.
struct StoredRow {
  std::string_view packed;
  std::int64_t batch;
  std::int64_t line;
};

// The rows of one loaded table, within a transaction. Keys are packed, distinct and rising, and all
// bytes lie in a Buffer or are followed by more. Each call sees what the calls before it wrote.
class TableRows {
 public:
  virtual ~TableRows() = default;
  // Calls `found` with the index of each key that is stored. The row lives as long as that call.
  virtual void lookup(std::span<const std::string_view> keys,
                      const std::function<void(std::size_t, const StoredRow&)>& found) = 0;
  virtual void append(std::span<const StoredRow> rows) = 0;
  virtual void replace(std::span<const StoredRow> rows) = 0;
  virtual void remove(std::span<const std::string_view> keys) = 0;

  // A key, no less than this one, before which none from this one on is stored.
  virtual std::string vacant_until(std::string_view key) { return std::string(key); }
  // How many bytes of rows are worth a call, or 0 if calls are cheap.
  [[nodiscard]] virtual std::size_t block_bytes() const { return 0; }
};

// Its first failure throws and spoils it: it can then only be rolled back, which its destructor does.
class Transaction {
 public:
  using OnRow = std::function<void(SqlRow)>;
  using OnTypedRow = std::function<void(std::span<const Value>)>;

  virtual ~Transaction() = default;
  [[nodiscard]] virtual const Dialect& dialect() const = 0;

  // One statement of elek's own, with ? for each parameter.
  virtual void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) = 0;
  // A query whose columns hold values of these types, as the store keeps them.
  void select(std::string_view sql, std::span<const Type> types, const OnTypedRow& on_row);
  // Many rows at once, one after another in `values`.
  virtual void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) = 0;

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
  virtual bool has_table(std::string_view table) = 0;
  virtual TableShape describe(std::string_view table) = 0;
  // Leaves an empty table with these columns, whether there was one or not.
  virtual void reset_model(std::string_view table, std::span<const Column> columns);
  // With its key as a constraint, and the columns _elek_batch and _elek_line.
  virtual void create_table(std::string_view table, const RowLayout& layout) = 0;
  // Does nothing if the table has an index of this kind already.
  virtual void create_index(std::string_view table, std::span<const Column> columns) = 0;
  // The layout must outlive the result.
  virtual std::unique_ptr<TableRows> rows_of(std::string_view table, const RowLayout& layout) = 0;

  // Shuts out other writers of what belongs to no one table: the ledger's format and incidents' numbers.
  virtual void lock_ledger() {}

  // When this returns, the changes survive a loss of power.
  virtual void commit() = 0;

  void execute(std::string_view sql, std::initializer_list<SqlValue> parameters = {}) {
    run(sql, parameters, {});
  }
  void query(std::string_view sql, std::initializer_list<SqlValue> parameters, const OnRow& on_row) {
    run(sql, parameters, on_row);
  }
  // The first cell of the result; 0 if it is null or there is none.
  std::int64_t integer(std::string_view sql, std::initializer_list<SqlValue> parameters = {});
  // `"a" BIGINT, "b" TEXT`
  [[nodiscard]] std::string column_definitions(std::span<const Column> columns) const;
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
  // Sees one snapshot.
  virtual std::unique_ptr<Transaction> read() = 0;
  // Lets other processes in until the next transaction, if being open shuts them out. Returns whether it did.
  virtual bool rest() { return false; }
};

enum class StoreAccess : std::uint8_t {
  write,      // creates the store if need be
  read,       // a store that does not exist reads as empty
  rehearsal,  // commits are seen by later transactions, and all are undone at the end
};

struct StoreSettings {
  std::string location;  // empty for a nameless temporary store
  Micros lock_timeout = 30 * second;
  std::vector<std::string> subjects;  // the tables and models that will be written
  bool follows = false;               // the process runs for long, and may be shut out if it hangs
};

// postgres://host:port and the database for a server, or else "file" and its path. Nothing secret is in it.
std::pair<std::string, std::string> public_name(const StoreSettings& settings);
bool store_exists(const StoreSettings& settings);
std::unique_ptr<Store> open_store(const StoreSettings& settings, StoreAccess access,
                                  const Resources& resources);

}  // namespace elek
