#include "commands/init/catalogue.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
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
  for (const database::SourceColumn& column : columns)
    draft.samples.columns.push_back({.originals = {column.spelt.name}});
  name_columns(draft.samples.columns);
  for (const auto [column, named] : std::views::zip(columns, draft.samples.columns)) {
    Draft::Property& property =
        draft.properties.emplace_back(Column{named.name, column.type}, named.originals,
                                      std::ranges::contains(table.required, column.spelt.name));
    property.is_array = column.spelt.is_array;
    if (column.type == database::decimal_type(0, 0))
      property.remark = "the source sets no digits, so these are a guess";
    if (column.type.kind == Kind::json && !property.is_array)
      property.remark = "or array, or string for JSON of any kind";
  }
  for (const std::string& name : table.key)
    draft.key.push_back(static_cast<std::size_t>(
        std::ranges::find(columns, name, [](const auto& column) { return column.spelt.name; }) -
        columns.begin()));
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

std::string free_table_name(const std::string& source, const std::vector<Draft>& drafts) {
  const auto is_free = [&](const std::string& name) {
    return !name.empty() && !name.starts_with("elek_") &&
           !std::ranges::contains(drafts, name, [](const Draft& draft) { return draft.samples.table; });
  };
  std::string name = plain_name(database::name_parts(source).back());
  if (!is_free(name)) name = plain_name(source);
  for (int number = 2; !is_free(name); ++number) name = fmt::format("table_{}", number);
  return name;
}

std::vector<Draft> draft_from_catalogue(const std::string& url, const std::vector<std::string>& tables,
                                        const std::filesystem::path& folder, Session& session) {
  const Address address = Address::parse(url, "", {});
  const auto client = database::connect(address, session.resources);
  const std::string written =
      address.system == Address::System::file && !url.starts_with('/')
          ? std::filesystem::relative(url, std::filesystem::absolute(folder / ".")).string()
          : address.without_password;
  std::vector<Draft> drafts;
  for (const CatalogueEntry& table : pick_tables(client->catalogue(), tables)) {
    Draft draft{.samples = {.table = free_table_name(table.name, drafts), .pattern = table.name}};
    draft_columns(draft, table, client->begin({.table = table.name}));
    client->end();
    draft.origin = "the database's catalogue";
    draft.other_source = fmt::format(
        "      database: # each run reads the whole table\n        url: {}\n        table: {}\n{}",
        yaml_setting(written), yaml_setting(table.name), quicker_ways(draft, address));
    drafts.push_back(std::move(draft));
  }
  if (drafts.empty())
    throw Error(ErrorKind::usage, "the database has no table that this user may read", {address.name},
                "check the URL, or GRANT SELECT");
  if (!address.password.empty())
    session.report.warn(fmt::format("the password is not written to any file; give it to elek run in {}",
                                    address.system == Address::System::mysql ? "MYSQL_PWD" : "PGPASSWORD"));
  return drafts;
}

}  // namespace elek
