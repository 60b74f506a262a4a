#include "feeds/database/postgres/log_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/unicode.h"
#include "feeds/database/pgoutput.h"

namespace elek::database {
LogTable::LogTable(PostgresSession& session, const DatabaseSettings& settings, const Input& input)
    : found(find_table(session, settings.relation.table)) {
  if (session.value(fmt::format("SELECT has_any_column_privilege({}, 'SELECT')", found.oid)) == "f")
    throw session.refusal("permission denied for table " + found.name, found.grant);
  if (found.kind != 'r' && found.kind != 'p')
    throw session.refusal(found.name + " is no table, so it has no log", "read it by snapshots or a cursor");
  const std::vector<std::string> names = read_columns(session, settings.relation, input);
  select =
      fmt::format("SELECT {} FROM {}", fmt::join(std::views::transform(names, quote_name), ", "), found.name);

  Outline unused;
  const std::vector<std::size_t> targets = input.flattener->names().match(names, unused);
  std::vector<std::string> key_names;
  for (const std::size_t column : input.sources_of_key()) {
    key.push_back(static_cast<std::size_t>(std::ranges::find(targets, column) - targets.begin()));
    if (key.back() == names.size())
      throw session.refusal(
          fmt::format("{} has no column for the key's {}", found.name, input.sent.fields[column].column.name),
          "make the key of the table's own columns");
    key_names.push_back(names[key.back()]);
  }
  if (key.empty())
    throw session.refusal("the key is made of no column of " + found.name,
                          "make it of the table's own columns");
  read_partitions(session, key_names);
  read_types(session);
}

std::vector<std::string> LogTable::read_columns(PostgresSession& session, const Relation& relation,
                                                const Input& input) {
  std::vector<std::string> names;
  for (const PostgresSession::Row& row :
       session.query(fmt::format("SELECT attname, atttypid, atttypmod, attgenerated, attnum, "
                                 "has_column_privilege(attrelid, attnum, 'SELECT'), attname = "
                                 "(pg_identify_object_as_address('pg_class'::regclass, attrelid, "
                                 "attnum)).object_names[3] FROM pg_catalog.pg_attribute WHERE "
                                 "attrelid = {} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                                 found.oid))) {
    is_outdated = is_outdated || row[6] != "t";
    if (!row[3].empty() && (row[3] != "s" || session.version() < 18)) {
      has_unsent_columns_ = true;
      if (input.flattener->names().find(row[0]) == ColumnNames::none) continue;
      throw session.refusal(
          fmt::format("the log does not have the generated column {} of {}", in_quotes(row[0]), found.name),
          "take it out of the contract, or derive it under another name");
    }
    if (row[5] == "f" || relation.leaves_out(row[0])) {
      if (!relation.leaves_out(row[0]))
        require_readable(std::array{withheld_column(session, found, row[0])}, input);
      withheld.push_back(names.size() + withheld.size());
      shape += '-';
    } else {
      names.push_back(row[0]);
    }
    signature += column_signature(row[0], static_cast<std::uint32_t>(std::stoul(row[1])), std::stoi(row[2]));
    shape += row[4] + ' ';
  }
  shape += signature;
  return names;
}

void LogTable::read_partitions(PostgresSession& session, const std::vector<std::string>& key_names) {
  const std::string has_key_columns = fmt::format(
      "FROM pg_catalog.pg_index i JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = "
      "ANY((i.indkey::int2[])[0:i.indnkeyatts - 1]) "
      "WHERE i.indrelid = c.oid AND a.attname IN ({})",
      fmt::join(std::views::transform(key_names, quote_text), ", "));
  const std::string key_list = fmt::to_string(fmt::join(std::views::transform(key_names, quote_name), ", "));
  bool is_key_unique = true;
  for (const PostgresSession::Row& row : session.query(fmt::format(
           "SELECT c.oid::regclass, c.oid || ':' || c.relfilenode, c.relfilenode <> "
           "pg_relation_filenode(c.oid), c.relkind, c.relpersistence, c.relreplident, "
           "(SELECT count(*) {1} AND i.indimmediate AND i.indisvalid AND CASE c.relreplident "
           "WHEN 'i' THEN i.indisreplident WHEN 'n' THEN false ELSE i.indisprimary END), "
           "EXISTS (SELECT {1} AND NOT i.indimmediate), EXISTS (SELECT FROM "
           "pg_catalog.pg_inherits WHERE inhparent = c.oid), "
           "(SELECT min(xmin::text) FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid), "
           "EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = c.oid AND indisprimary), "
           "c.oid, (SELECT i.indexrelid {1} AND i.indisunique AND i.indisvalid AND i.indpred IS NULL "
           "GROUP BY i.indexrelid, i.indnkeyatts HAVING count(*) = i.indnkeyatts ORDER BY 1 LIMIT 1) "
           "FROM pg_catalog.pg_class c WHERE c.oid = {0} OR c.oid IN (SELECT relid FROM "
           "pg_partition_tree({0})) ORDER BY c.oid",
           found.oid, has_key_columns))) {
    const std::string& name = row[0];
    const bool is_full = row[5] == "f";
    const bool is_indexed = std::stoul(row[6]) == key_names.size();
    const std::string add_key = fmt::format("run: ALTER TABLE {} ADD PRIMARY KEY ({})", name, key_list);
    // A partition that was detached meanwhile has another entry.
    shape += ' ' + row[1] + ' ' + row[9];
    partitions.push_back(static_cast<std::uint32_t>(std::stoul(row[11])));
    if (row[11] == found.oid) is_key_unique = !row[12].empty();
    // Without an index, two rows may have had one key meanwhile.
    if (row[11] == found.oid && is_full) shape += ' ' + row[12];
    is_outdated = is_outdated || row[2] == "t";
    if (row[4] != "p" || row[3] == "f")
      throw session.refusal(name + " is not in the log", fmt::format("run: ALTER TABLE {} SET LOGGED", name));
    if (row[3] == "r" && row[8] == "t")
      throw session.refusal("other tables inherit from " + name + ", and their changes would go unseen",
                            "read each of them as a table of its own");
    if (row[7] == "t")
      throw session.refusal(
          "the key of " + name + " is deferrable, so its changes may pass through one another",
          "read it by snapshots or a cursor");
    // A partition that is added later inherits a key, but not REPLICA IDENTITY FULL.
    if (row[3] == "p" && !is_indexed)
      throw session.refusal(name +
                                " is partitioned and has no primary key with the table's key, so publishing "
                                "it could break the application's updates",
                            add_key);
    if (!is_full && !is_indexed)
      throw session.refusal(
          fmt::format("the replica identity of {} does not have the table's key, so publishing it would "
                      "break the application's updates, or lose its deletes",
                      name),
          fmt::format(
              "{} ALTER TABLE {} REPLICA IDENTITY FULL",
              row[10] == "t" ? "run:" : add_key + "; or else, with a unique index on the key:", name));
    if (is_full && has_unsent_columns_ && session.version() >= 18)
      throw session.refusal(name +
                                " has REPLICA IDENTITY FULL and a virtual column, so publishing it would "
                                "break the application's updates",
                            fmt::format("run: ALTER TABLE {} REPLICA IDENTITY DEFAULT", name));
  }
  if (!is_key_unique)
    throw session.refusal(
        fmt::format("{} may have two rows with the same {}, and the log's delete of one would take the other "
                    "away too",
                    found.name, key_list),
        fmt::format("give the contract the table's whole primary key, or read it by snapshots{}",
                    found.kind == 'p'
                        ? ""
                        : fmt::format("; or run: CREATE UNIQUE INDEX ON {} ({})", found.name, key_list)));
}

// A renamed label changes every row that has it. Its xmin tells even if it has got its name back.
void LogTable::read_types(PostgresSession& session) {
  shape += session.value(fmt::format(
      R"(WITH RECURSIVE used(type) AS (
           SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = {}
           UNION SELECT part FROM used JOIN pg_catalog.pg_type t ON t.oid = used.type, LATERAL (
             VALUES (t.typelem), (t.typbasetype)
             UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid
             UNION ALL SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
           ) parts(part))
         SELECT string_agg(part, ' ' ORDER BY part) FROM (
           SELECT e.oid || ':' || e.xmin FROM used JOIN pg_catalog.pg_enum e ON e.enumtypid = used.type
           UNION ALL SELECT a.attrelid || ':' || a.attnum || ':' || a.atttypid FROM used
             JOIN pg_catalog.pg_type t ON t.oid = used.type
             JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid AND a.attnum > 0) parts(part))",
      found.oid));
}

}  // namespace elek::database
