#include "feeds/database/postgres/postgres_client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"

namespace elek::database {
namespace {

// Under READ COMMITTED, the snapshot of a read is taken once its locks are held. An earlier one would show a
// table as empty that ALTER has rewritten meanwhile.
class PostgresClient final : public Client {
 public:
  explicit PostgresClient(const Address& address) : session_(address, false) {}

  std::vector<SourceColumn> begin(const Relation& relation) override {
    session_.begin_reading("READ COMMITTED");
    const FoundTable table = relation.query.empty()
                                 ? find_table(session_, relation.table)
                                 : FoundTable{.name = relation.as_subquery(),
                                              .grant = "run: GRANT SELECT ON ... TO " + session_.user()};
    select_ = fmt::format("SELECT {} FROM {}",
                          relation.query.empty() ? readable_columns(table, relation) : "*", table.name);
    return session_.describe(select_, table.grant);
  }

  [[nodiscard]] std::vector<WithheldColumn> withheld() const override { return withheld_; }

  void read(const std::string& condition, const OnRow& on_row) override {
    session_.copy_out(condition.empty() ? select_ : select_ + " WHERE " + condition, on_row);
  }

  void end() override { session_.query("COMMIT"); }

  // A row's xmin may be that of a savepoint, which no snapshot lists, so only the oldest open transaction
  // counts.
  Horizon horizon(std::int64_t earlier) override {
    if (!has_row_versions_) return {.server_start = session_.server_start};
    const std::int64_t oldest = session_.number("SELECT txid_snapshot_xmin(txid_current_snapshot())");
    if (earlier == 0) return {oldest, "", session_.server_start};
    const bool is_comparable = earlier <= oldest && oldest - earlier < 1'000'000'000;
    return {oldest,
            is_comparable ? fmt::format("age(xmin) <= age('{}'::xid)", earlier & 0xffff'ffff) : "true",
            session_.server_start};
  }

  std::vector<CatalogueEntry> catalogue() override {
    std::vector<CatalogueEntry> tables;
    for (const PostgresSession::Row& row :
         session_.query("SELECT format('%I.%I', n.nspname, c.relname), a.attname, "
                        "array_position((i.indkey::int2[])[0:i.indnkeyatts - 1], a.attnum), a.attnotnull "
                        "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a "
                        "ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped "
                        "LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary WHERE c.relkind IN "
                        "('r', 'p') AND NOT c.relispartition "
                        "AND n.nspname !~ '^(pg_|_elek|information_schema$)' AND has_schema_privilege(n.oid, "
                        "'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') ORDER BY 1, 3"))
      add_to_catalogue(tables, row[0], row[1], !row[2].empty(), row[3] == "t");
    // These are what `LogTable` refuses.
    std::set<std::string> with_logs;
    for (
        const PostgresSession::Row& row : session_.query(fmt::format(
            R"(SELECT format('%I.%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary AND i.indimmediate
                WHERE relpersistence = 'p' AND relreplident IN ('d', 'f')
                  AND NOT (relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))
                  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated NOT IN ('', '{}')))",
            session_.version() >= 18 ? "s" : "")))
      with_logs.insert(row[0]);
    for (CatalogueEntry& table : tables) table.has_a_log = with_logs.contains(table.name);
    return tables;
  }

  std::vector<std::string> views() override {
    std::vector<std::string> names;
    for (
        const PostgresSession::Row& row : session_.query(
            R"(SELECT format('%I.%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE c.relkind IN ('v', 'm', 'f') AND n.nspname !~ '^(pg_|_elek|information_schema$)' ORDER BY 1)"))
      names.push_back(row[0]);
    return names;
  }

  std::vector<ForeignKey> foreign_keys() override {
    std::vector<ForeignKey> keys;
    for (
        const PostgresSession::Row& row : session_.query(
            R"(SELECT format('%I.%I', cn.nspname, c.relname), format('%I.%I', pn.nspname, p.relname), k.conname,
                       ca.attname, pa.attname, k.convalidated
                FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY u(own, theirs, place)
                JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
                JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
                JOIN pg_attribute ca ON ca.attrelid = c.oid AND ca.attnum = u.own
                JOIN pg_attribute pa ON pa.attrelid = p.oid AND pa.attnum = u.theirs
                WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY 1, 3, u.place)"))
      add_to_foreign_keys(keys, {row[0], row[1], row[2], {row[3]}, {row[4]}, row[5] == "t"});
    return keys;
  }

 private:
  std::string readable_columns(const FoundTable& table, const Relation& relation) {
    lock_table(session_, table);
    std::vector<std::string> names;
    withheld_.clear();
    for (
        const PostgresSession::Row& row : session_.query(fmt::format(
            R"(SELECT attname, has_column_privilege(attrelid, attnum, 'SELECT'), attnum > 0 FROM pg_catalog.pg_attribute
                WHERE attrelid = {} AND NOT attisdropped AND (attnum > 0 OR attname = 'xmin') ORDER BY attnum)",
            table.oid))) {
      if (row[2] != "t") {
        has_row_versions_ = row[1] == "t" && (table.kind == 'r' || table.kind == 'p');
      } else if (!relation.leaves_out(row[0])) {
        row[1] == "t" ? names.push_back(quote_name(row[0]))
                      : withheld_.push_back(withheld_column(session_, table, row[0]));
      }
    }
    return fmt::to_string(fmt::join(names, ", "));
  }

  PostgresSession session_;
  std::vector<WithheldColumn> withheld_;
  std::string select_;
  bool has_row_versions_ = false;
};

}  // namespace

std::unique_ptr<Client> connect_to_postgres(const Address& address) {
  return std::make_unique<PostgresClient>(address);
}

void lock_table(PostgresSession& session, const FoundTable& table) {
  session.query(fmt::format("SELECT FROM {} LIMIT 0", table.name), table.grant);
}

WithheldColumn withheld_column(const PostgresSession& session, const FoundTable& table,
                               const std::string& name) {
  return {name,
          session.refusal(fmt::format("the source's user may not read {} of {}", in_quotes(name), table.name),
                          fmt::format("run: GRANT SELECT ({}) ON {} TO {}", quote_name(name), table.name,
                                      session.user()))};
}

FoundTable find_table(PostgresSession& session, const std::string& name) {
  const std::vector<std::string> parts = name_parts(name);
  const std::string exact = fmt::to_string(fmt::join(std::views::transform(parts, quote_name), "."));
  const auto rows = session.query(
      fmt::format("SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind FROM pg_catalog.pg_class c "
                  "JOIN pg_catalog.pg_namespace n "
                  "ON n.oid = c.relnamespace WHERE c.oid = coalesce(to_regclass({}), to_regclass({}))",
                  quote_text(exact), quote_text(to_lower(exact))),
      fmt::format("run: GRANT USAGE ON SCHEMA {} TO {}", quote_name(parts[0]), session.user()));
  if (rows.empty())
    throw session.refusal("the source has no table " + in_quotes(name),
                          "check its name, and give its schema too");
  return {rows[0][0], rows[0][1], rows[0][2][0],
          fmt::format("run: GRANT SELECT ON {} TO {}", rows[0][1], session.user())};
}

}  // namespace elek::database
