// The port for databases that are read.
#pragma once

#include <memory>

#include "batch/writing/source.h"
#include "feeds/database/address.h"
#include "read/extract/extract.h"

namespace elek::database {

// One of the two.
struct Relation {
  std::string table;
  std::string query;
  std::vector<std::string> left_out;  // columns of the table that must not be read

  [[nodiscard]] bool leaves_out(std::string_view column) const {
    return std::ranges::contains(left_out, column);
  }
  [[nodiscard]] std::string as_subquery() const { return "(\n" + query + "\n) AS q"; }
};

struct SourceColumn {
  Extract::Column spelt;
  Type type;                // the nearest of elek's
  bool is_untyped = false;  // as SQLite allows
};

struct WithheldColumn {
  std::string name;
  Error refusal;  // for a contract that names it
};

struct ForeignKey {
  std::string table;  // both as a CatalogueEntry names them
  std::string parent;
  std::string name;  // unlike that of the table's others
  std::vector<std::string> from;
  std::vector<std::string> to;
  bool is_upheld = true;  // as far as the source knows, no row breaks it
};

struct CatalogueEntry {
  std::string name;  // as a pipeline would have it
  std::vector<std::string> key;
  std::vector<std::string> required;
  bool has_a_log = false;  // in which all its changes are, with its key
};

// One session, which only reads. A read that is cut off throws an Error of kind `unavailable`.
class Client {
 public:
  // A row as a CellLine has it.
  using OnRow = std::function<void(std::string_view)>;
  // Where a read has to start so as to see what was not yet committed at an earlier one.
  struct Horizon {
    std::int64_t number = 0;
    std::string
        condition;  // for the rows that were written since an earlier horizon; empty if it cannot tell
    Micros server_start = 0;  // a restore or a failover changes it
  };

  virtual ~Client() = default;

  // From here until `end`, the relation keeps these columns.
  virtual std::vector<SourceColumn> begin(const Relation& relation) = 0;
  // One consistent snapshot of the rows that meet the condition, or of all.
  virtual void read(const std::string& condition, const OnRow& on_row) = 0;
  virtual void end() = 0;
  void read_first(std::int64_t rows, const OnRow& on_row);

  // A condition that no row at or past the value fails, nor one without a usable cursor.
  [[nodiscard]] virtual std::string at_or_past(const std::string& column, const std::string& value,
                                               bool is_moment) const;
  [[nodiscard]] virtual std::string quoted(const std::string& column) const;
  virtual Horizon horizon(std::int64_t /*earlier*/) { return {}; }
  // Whether any column may have any kind of value.
  [[nodiscard]] virtual bool is_loosely_typed() const { return false; }

  // After `begin`: the columns that it has left out, as the user may not read them.
  [[nodiscard]] virtual std::vector<WithheldColumn> withheld() const { return {}; }

  // The same for a server that does not name them: what a contract with a column that it lacks is told.
  virtual std::optional<Error> refusal_of_unseen(const std::string& /*column*/) { return std::nullopt; }

  // Its ordinary tables.
  virtual std::vector<CatalogueEntry> catalogue() = 0;
  virtual std::vector<std::string> views() = 0;
  virtual std::vector<ForeignKey> foreign_keys() = 0;
  // For a source that does not uphold all of those by itself.
  virtual bool has_orphans(const ForeignKey& /*key*/) { return false; }
};

std::unique_ptr<Client> connect(const Address& address, const Resources& resources);

void require_readable(std::span<const WithheldColumn> withheld, const Input& input);
// Their names and types, as one text.
std::string shape_of(std::span<const SourceColumn> columns);
std::vector<Extract::Column> spellings_of(std::span<const SourceColumn> columns);
// Adds one row of a catalogue's list of columns, which comes by table, and in the key's order.
void add_to_catalogue(std::vector<CatalogueEntry>& tables, const std::string& table,
                      const std::string& column, bool is_key, bool is_required);
// The same for one column of a foreign key.
void add_to_foreign_keys(std::vector<ForeignKey>& keys, ForeignKey column);
// The decimal that holds a column of these digits. Without any, or with too many, it is a guess.
Type decimal_type(int precision, int scale);
// What a contract that is made of the catalogue says.
Type type_to_store(const SourceColumn& column);

enum class Reads : std::uint8_t { snapshot, cursor, log };

struct DatabaseSettings {
  Address address;
  Relation relation;
  Reads reads = Reads::snapshot;
  std::string cursor;
  std::optional<Setting> lookback;
  Place place;
  std::string batch_name;
  std::string shape;  // that its contract was made of, if it is a table of `databases`

  // Throws unless the source still has that.
  void require_shape(std::span<const SourceColumn> columns) const;
  // Changes whenever other rows are meant.
  [[nodiscard]] std::uint64_t identity() const;
};

struct MysqlModule {
  static constexpr std::string_view name = "mysql";
  static constexpr std::string_view purpose = "MySQL";

  std::unique_ptr<Client> (*connect)(const Address&);
};

struct PostgresSourceModule {
  static constexpr std::string_view name = "postgres_source";
  static constexpr std::string_view purpose = "PostgreSQL";

  std::unique_ptr<Client> (*connect)(const Address&);
  std::unique_ptr<Feed> (*open_log)(Destination, const DatabaseSettings&, const FeedOptions&);
  // Throws what would keep the table's log from being read.
  void (*verify_log)(const DatabaseSettings&, const Input&);
  // Fills in what the server knows of the report's slot.
  void (*describe_slot)(const Address&, std::int64_t lsn, DatabaseReport&, Report&);
  void (*detach)(const Address&, LedgerPort&, ledger::SourceId, const FeedOptions&, Report&);
};

}  // namespace elek::database
