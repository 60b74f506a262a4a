#include "store/sqlite/dialect.h"

#include "store/sqlite/values.h"

namespace elek::sqlite {
namespace {

class SqliteDialect final : public Dialect {
 public:
  // SQLite has no schemas, so a dot is part of the name.
  [[nodiscard]] std::string table(std::string_view name) const override { return quote_name(name); }
  [[nodiscard]] std::string column_type(Type type) const override { return sqlite::column_type(type); }
  [[nodiscard]] std::string_view serial_key() const override { return "INTEGER PRIMARY KEY"; }
  [[nodiscard]] std::string_view blob_type() const override { return "BLOB"; }
};

}  // namespace

const Dialect& dialect() {
  static const SqliteDialect instance;
  return instance;
}

}  // namespace elek::sqlite
