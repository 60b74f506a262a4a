#include "feeds/database/database_source.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/io/module.h"
#include "base/text.h"
#include "feeds/database/cursor.h"
#include "feeds/database/pgoutput.h"
#include "feeds/database/query_feed.h"

namespace elek {
namespace {

using database::DatabaseSettings;
using database::PostgresSourceModule;
using database::Reads;

Reads reads_of(const Setting& database) {
  return database.find("changes") != nullptr  ? Reads::log
         : database.find("cursor") != nullptr ? Reads::cursor
                                              : Reads::snapshot;
}

database::Relation read_relation(const Setting& database) {
  const Setting* table = database.find("table");
  const Setting* query = database.find("query");
  if ((table == nullptr) == (query == nullptr)) database.fail("name either a table or a query");
  std::string_view text = trim((table != nullptr ? table : query)->text());
  while (text.ends_with(';')) text = trim(text.substr(0, text.size() - 1));
  if (text.empty()) (table != nullptr ? table : query)->fail("this is empty");
  return table != nullptr ? database::Relation{.table = std::string(text)}
                          : database::Relation{.query = std::string(text)};
}

void require_what_the_log_needs(const Setting& table, const DatabaseSettings& settings,
                                const TableSettings& stored) {
  const Setting& database = table.at("source").at("database");
  const Setting& changes = database.at("changes");
  std::ignore = changes.index_in(std::array<std::string_view, 1>{"log"});
  if (settings.address.system != database::Address::System::postgres)
    changes.fail("elek reads only PostgreSQL's log",
                 "use a cursor, or Debezium with the kafka source's envelope");
  if (!settings.relation.query.empty())
    changes.fail("the log has the changes of tables, and not of a query", "name a table");
  if (const Setting* cursor = database.find("cursor"))
    cursor->fail_at_name("the log needs no cursor", "remove one of the two");
  if (const Setting* unnest = table.at("source").find("unnest"))
    unnest->fail_at_name("the log does not say which elements a deleted row had",
                         "read the table by snapshots");
  if (stored.merge.on_change != OnChange::update && !stored.input.contract.key.empty())
    table.at("on_change").fail("the log updates and deletes rows", "remove on_change");
}

DatabaseSettings read_database(const Setting& table, const std::filesystem::path& folder,
                               const TableSettings& stored) {
  const Setting& source = table.at("source");
  const Setting& database = source.at("database");
  database.allow_only({"url", "table", "query", "cursor", "lookback", "changes"});
  DatabaseSettings settings{
      database::Address::parse(database.at("url").text(), folder, database.at("url").place()),
      read_relation(database), reads_of(database)};
  settings.place = database.place();
  if (stored.copy) {
    settings.relation.left_out = stored.copy->left_out;
    settings.shape = stored.copy->shape;
  }
  settings.batch_name = settings.relation.table.empty() ? table.name() : settings.relation.table;
  if (settings.reads == Reads::log) require_what_the_log_needs(table, settings, stored);
  if (settings.reads == Reads::cursor) settings.cursor = database.at("cursor").text();
  for (const Setting* lookback : {source.find("lookback"), database.find("lookback")}) {
    if (lookback == nullptr) continue;
    if (settings.reads != Reads::cursor || settings.lookback)
      lookback->fail_at_name("only a cursor looks back, and only once");
    if (!std::ranges::all_of(lookback->text(), is_digit)) std::ignore = lookback->duration();
    settings.lookback = *lookback;
  }
  const bool has_key = !stored.input.contract.key.empty();
  if (settings.reads != Reads::snapshot && !has_key)
    database.fail("without a key, a row that has changed would count twice",
                  "mark a primaryKey in the contract, or set key");
  const Replace replace = stored.merge.replace;
  if (settings.reads == Reads::snapshot ? replace == Replace::file || (replace == Replace::none && !has_key)
                                        : replace != Replace::none)
    table.at("replace").fail(settings.reads == Reads::snapshot ? "each snapshot is the whole table"
                                                               : "only a snapshot can replace a table",
                             "remove replace");
  return settings;
}

class DatabaseSource final : public Source {
 public:
  explicit DatabaseSource(DatabaseSettings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] About about() const override {
    using System = database::Address::System;
    const database::Address& address = settings_.address;
    const BatchKind kind = settings_.reads == Reads::snapshot ? BatchKind::file : BatchKind::extract;
    if (address.system == System::file)
      return {.kind = kind,
              .space = "file",
              .name = address.url + '/' + settings_.batch_name,
              .is_a_database = true};
    return {kind,
            (address.system == System::mysql ? "mysql://" : "postgres://") + address.host,
            address.database + '.' + settings_.batch_name,
            false,
            false,
            settings_.reads == Reads::log,
            settings_.reads == Reads::log,
            true};
  }

  [[nodiscard]] std::unique_ptr<Feed> open(Destination to, const FeedOptions& options) const override {
    if (settings_.reads == Reads::log) return module<PostgresSourceModule>().open_log(to, settings_, options);
    return std::make_unique<database::QueryFeed>(to, settings_, options);
  }

  void describe(const Inquiry& inquiry) const override {
    const TableSettings& table = inquiry.table;
    Report& report = inquiry.report;
    constexpr std::array names{"snapshot", "cursor", "log"};
    const auto position = inquiry.table_id != 0 ? ledger::read_position(inquiry.ledger, inquiry.source_id)
                                                : ledger::SourcePosition{};
    DatabaseReport& database = inquiry.result.database.emplace(
        fmt::format("{} in {}", settings_.relation.table.empty() ? "a query" : settings_.relation.table,
                    settings_.address.name),
        names[std::to_underlying(settings_.reads)]);
    database.sees_deletes = settings_.reads == Reads::log || table.merge.replace == Replace::table;
    database.slot = position.slot;
    if (settings_.reads == Reads::cursor && !table.input.masking)
      database.position = open_state(table.input.protection, position.place.state).value("last", "");
    if (position.place.lsn != 0) database.position = database::lsn_text(position.place.lsn);
    if (position.slot.empty() || settings_.address.system != database::Address::System::postgres) return;
    try {
      module<PostgresSourceModule>().describe_slot(settings_.address, position.place.lsn, database, report);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      report.warn("what the slot holds back is not known: " + error.place().prefix(error.what()));
    }
  }

  [[nodiscard]] std::optional<SourceOutline> inspect(const Inquiry& inquiry,
                                                     const Resources& resources) const override {
    const Input& input = inquiry.table.input;
    if (settings_.reads == Reads::log) module<PostgresSourceModule>().verify_log(settings_, input);
    const auto client = database::connect(settings_.address, resources);
    const std::vector<database::SourceColumn> columns = client->begin(settings_.relation);
    database::require_readable(client->withheld(), input);
    if (settings_.reads == Reads::cursor)
      std::ignore = database::Cursor(settings_, input, columns, *client, nlohmann::json::object());
    client->end();
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), [](const auto& column) { return column.spelt.name; });
    Outline outline;
    input.flattener->names().match(names, outline);
    SourceOutline found{settings_.batch_name, SourceOutline::absent_from(outline, input)};
    for (const database::SourceColumn& column : columns)
      if (std::ranges::contains(outline.unknown, column.spelt.name))
        found.unknown.push_back({column.spelt.name, database::type_to_store(column), column.spelt.is_array});
    return found;
  }

  [[nodiscard]] std::optional<ledger::FileStamps> glance(const Inquiry& inquiry) const override {
    const TableSettings& table = inquiry.table;
    // A parent must be read after its children.
    if (settings_.reads != Reads::snapshot || !table.copy || table.copy->rows_digest.empty() ||
        !table.copy->change.empty() || table.has_children)
      return std::nullopt;
    return ledger::FileStamps{
        {settings_.batch_name, database::snapshot_digest(table.copy->rows_digest, inquiry.generation)}};
  }

  bool detach(LedgerPort& ledger, ledger::SourceId source, const FeedOptions& options,
              Report& report) const override {
    if (ledger::read_position(ledger, source).database !=
        settings_.address.host + '/' + settings_.address.database)
      return false;
    module<PostgresSourceModule>().detach(settings_.address, ledger, source, options, report);
    return true;
  }

 private:
  DatabaseSettings settings_;
};

}  // namespace

MergePolicy policy_of_databases(const Setting& source, bool has_key) {
  return {has_key ? OnChange::update : OnChange::conflict,
          reads_of(source.at("database")) == Reads::snapshot ? Replace::table : Replace::none};
}

std::shared_ptr<const Source> read_database_source(const Setting& table, const std::filesystem::path& folder,
                                                   TableSettings& settings,
                                                   std::vector<std::string>& /*warnings*/) {
  return std::make_shared<DatabaseSource>(read_database(table, folder, settings));
}

}  // namespace elek
