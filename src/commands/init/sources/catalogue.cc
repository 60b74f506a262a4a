#include "commands/init/sources/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
#include "base/unicode.h"
#include "commands/init/draft/draft_yaml.h"
#include "commands/init/sources/foreign_keys.h"
#include "commands/init/sources/source_rows.h"
#include "feeds/database/client.h"

namespace elek {
namespace {

using database::Address;
using database::CatalogueEntry;

// One that the catalogue lacks may be a view.
std::vector<CatalogueEntry> pick_tables(std::vector<CatalogueEntry> all,
                                        const std::vector<std::string>& wanted) {
  std::erase_if(all, [](const CatalogueEntry& table) { return table.name.starts_with("_elek_"); });
  std::vector<CatalogueEntry> picked;
  for (const std::string& names : wanted) {
    for (const std::string_view name : split(names, ',')) {
      const std::size_t before = picked.size();
      std::ranges::copy_if(all, std::back_inserter(picked), [&](const CatalogueEntry& table) {
        return equal_ignoring_case(table.name, name) ||
               equal_ignoring_case(database::name_parts(table.name).back(), name);
      });
      if (picked.size() == before) picked.push_back({std::string(name)});
    }
  }
  return wanted.empty() ? all : picked;
}

void draft_columns(Draft& draft, const CatalogueEntry& table,
                   std::span<const database::SourceColumn> columns) {
  const auto names = std::ranges::to<std::vector>(
      std::views::transform(columns, [](const auto& column) { return column.spelt.name; }));
  draft.name_properties(names);
  for (const auto [column, property] : std::views::zip(columns, draft.properties)) {
    property.column.type = database::type_to_store(column);
    property.required = std::ranges::contains(table.required, column.spelt.name);
    if (column.spelt.is_array) property.nesting = Nesting::array;
    if (property.column.type != column.type)
      property.remark = "the source sets no digits, so these are a guess";
  }
  for (const std::string& name : table.key)
    draft.key.push_back(static_cast<std::size_t>(std::ranges::find(names, name) - names.begin()));
  if (!std::ranges::contains(draft.key, names.size())) return;
  draft.key.clear();
  draft.doubts.emplace_back(
      "its key has a column that the source does not send, so it is drafted without one");
}

std::string quicker_ways(const Draft& draft, const Address& address) {
  static const RE2 moves("(updated|modified|changed)");
  if (draft.key.empty()) return "";
  const auto cursor = std::ranges::find_if(draft.properties, [](const Draft::Property& property) {
    return property.column.type.kind == Kind::timestamp && RE2::PartialMatch(property.column.name, moves);
  });
  std::string yaml;
  if (cursor != draft.properties.end())
    yaml += fmt::format("        # cursor: {} # reads only what is new, and sees no deletes\n",
                        yaml_setting(cursor->column.name));
  if (address.system == Address::System::postgres)
    yaml += "        # changes: log # reads only changes, deletes too; it needs wal_level = logical\n";
  return yaml;
}

}  // namespace

std::string free_table_name(const std::string& source, const std::vector<Draft>& drafts,
                            const KnownPipeline& known) {
  const auto is_free = [&](const std::string& name) {
    return !name.empty() && !name.starts_with("elek_") && !known.has_name(name) &&
           !std::ranges::contains(drafts, name, [](const Draft& draft) { return draft.samples.table; });
  };
  std::string name = plain_name(database::name_parts(source).back());
  if (!is_free(name)) name = plain_name(source);
  const std::string stem = name.empty() || name.starts_with("elek_") ? "table" : name;
  for (int number = 2; !is_free(name); ++number) name = fmt::format("{}_{}", stem, number);
  return name;
}

std::vector<Draft> draft_from_catalogue(const InitJob& job, const KnownPipeline& known, Session& session) {
  const std::string& url = job.files[0];
  const std::filesystem::path folder = job.pipeline.parent_path();
  const Address address = Address::parse(url, "", {});
  const auto client = database::connect(address, session.resources);
  const std::string written =
      address.system == Address::System::file && !url.starts_with('/')
          ? std::filesystem::relative(url, std::filesystem::absolute(folder / ".")).string()
          : address.without_password;
  std::vector<Draft> drafts;
  const std::vector<CatalogueEntry> tables = pick_tables(client->catalogue(), job.tables);
  if (tables.empty())
    throw Error(ErrorKind::usage, "the database has no table that this user may read", {address.name},
                "check the URL, or GRANT SELECT; name a view with --table");
  for (const CatalogueEntry& table : tables) {
    if (const auto reader = known.table_of_relation(written, table.name)) {
      if (!job.tables.empty())
        session.report.warn(fmt::format("left out {}, which {} reads already", table.name, *reader));
      continue;
    }
    Draft draft{.samples = {.table = free_table_name(table.name, drafts, known), .pattern = table.name},
                .is_tight = job.is_tight};
    const std::vector<database::SourceColumn> columns = client->begin({.table = table.name});
    draft_columns(draft, table, columns);
    take_given_merging(draft, job.merging);
    try_source_rows(draft, *client, columns, !job.merging.key.empty(), session);
    client->end();
    draft.origin = "the database's catalogue";
    draft.other_source = fmt::format(
        "      database: # each run reads the whole table\n        url: {}\n        table: {}\n{}",
        yaml_setting(written), yaml_setting(table.name), quicker_ways(draft, address));
    drafts.push_back(std::move(draft));
  }
  std::vector<database::ForeignKey> keys = client->foreign_keys();
  for (database::ForeignKey& key : keys) key.is_upheld = key.is_upheld && !client->has_orphans(key);
  draft_foreign_keys(drafts, keys, known, written);
  if (job.tables.empty()) {
    std::vector<std::string> views = client->views();
    std::erase_if(views, [&](const std::string& view) {
      return database::name_parts(view).back().starts_with("elek_") || known.table_of_relation(written, view);
    });
    if (!views.empty())
      session.report.warn(fmt::format("left out {}, as init drafts a view only if --table names it",
                                      printable(fmt::to_string(fmt::join(views, ", ")))));
  }
  if (!address.password.empty())
    session.report.warn(fmt::format("the password is not written to any file; give it to elek run in {}",
                                    address.system == Address::System::mysql ? "MYSQL_PWD" : "PGPASSWORD"));
  return drafts;
}

}  // namespace elek
