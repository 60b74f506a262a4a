#include "spec/exports.h"

#include <fmt/format.h>

#include "base/net/url.h"
#include "base/text.h"

namespace elek {
namespace {

std::string read_catalog_address(const Setting& setting) {
  const std::optional<Url> url = Url::parse(setting.text());
  if (!url || (url->scheme != "http" && url->scheme != "https"))
    setting.fail("the address must start with http:// or https://");
  if (!url->user.empty() || !url->password.empty() || !url->query.empty())
    setting.fail("the address takes no login and no query", "use token, or client_id and client_secret");
  return setting.text().substr(0, setting.text().find_last_not_of('/') + 1);
}

void read_catalog_login(const Setting& setting, CatalogSettings& catalog) {
  if (const Setting* token = setting.find("token")) catalog.endpoint.token = trim(token->text());
  if (catalog.endpoint.token.find_first_of("\r\n") != std::string::npos)
    setting.fail("the token has a line break in it");
  if (std::ranges::none_of(std::array{"client_id", "client_secret", "token_url", "scope"},
                           [&](const char* key) { return setting.find(key) != nullptr; }))
    return;
  if (!catalog.endpoint.token.empty())
    setting.at("token").fail_at_name("there are two ways to log in here", "keep token, or the client's keys");
  catalog.client_id = setting.at("client_id").text();
  catalog.client_secret = setting.at("client_secret").text();
  if (const Setting* url = setting.find("token_url")) catalog.token_url = read_catalog_address(*url);
  if (const Setting* scope = setting.find("scope")) catalog.scope = scope->text();
}

void read_catalog(const Setting& setting, ExportSettings& settings) {
  setting.allow_only({"catalog", "warehouse", "namespace", "token", "client_id", "client_secret", "token_url",
                      "scope", "timeout", "keep_snapshots"});
  CatalogSettings& catalog = settings.catalog.emplace();
  catalog.endpoint = {.url = read_catalog_address(setting.at("catalog")), .timeout = 30 * second};
  read_catalog_login(setting, catalog);
  if (const Setting* warehouse = setting.find("warehouse")) catalog.warehouse = warehouse->text();
  const Setting& name_space = setting.at("namespace");
  for (const std::string_view level : split(name_space.text(), '.')) catalog.name_space.emplace_back(level);
  if (catalog.name_space.empty() || std::ranges::contains(catalog.name_space, ""))
    name_space.expected("a name such as sales, or shop.sales");
  if (const Setting* timeout = setting.find("timeout"))
    catalog.endpoint.timeout = std::max<Micros>(timeout->duration(), 1000);
  if (const Setting* kept = setting.find("keep_snapshots")) {
    if (kept->count() < 1) kept->expected("at least 1");
    catalog.keep_snapshots = static_cast<std::size_t>(kept->count());
  }
  settings.name =
      fmt::format("{} in {}{}{}", name_space.text(), catalog.warehouse,
                  catalog.warehouse.empty() ? "" : " at ", Url::parse(catalog.endpoint.url)->host);
}

void read_export_folder(const Setting& setting, const std::filesystem::path& home, ExportSettings& settings) {
  const std::string folder = setting.text().substr(0, setting.text().find_last_not_of('/') + 1);
  const bool is_on_s3 = folder.starts_with("s3://");
  if (folder.empty() || folder == "s3:" || (folder.contains("://") && !is_on_s3))
    setting.expected("a folder, such as lake/ or s3://bucket/lake/");
  if (is_on_s3 && folder.contains('@'))
    setting.fail("the address takes no login", "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  settings.name = folder + '/';
  settings.folder = is_on_s3 ? folder : std::filesystem::absolute(home / folder).lexically_normal().string();
  if (settings.folder.ends_with('/')) settings.folder.pop_back();
}

ExportSettings read_export(const Setting& entry, const std::filesystem::path& folder,
                           std::span<const std::string_view> known) {
  entry.allow_only({"parquet", "iceberg", "tables", "adopt", "time_as_text"});
  const Setting* parquet = entry.find("parquet");
  const Setting* iceberg = entry.find("iceberg");
  if ((parquet == nullptr) == (iceberg == nullptr))
    entry.fail("an export has either parquet or iceberg", "for both, list two exports");
  ExportSettings settings{.place = entry.place()};
  if (parquet != nullptr) read_export_folder(*parquet, folder, settings);
  if (iceberg != nullptr) read_catalog(*iceberg, settings);
  if (const Setting* adopt = entry.find("adopt")) settings.adopt = adopt->flag();
  if (const Setting* as_text = entry.find("time_as_text")) settings.time_as_text = as_text->flag();
  if (const Setting* tables = entry.find("tables")) {
    for (const Setting& table : tables->items())
      if (const std::string_view name = known[table.index_in(known)];
          !std::ranges::contains(settings.subjects, name))
        settings.subjects.emplace_back(name);
    if (settings.subjects.empty()) tables->fail("no table is named", "leave the key out to export all");
  } else {
    settings.subjects.assign(known.begin(), known.end());
  }
  return settings;
}

bool lies_in_a_table_of(const ExportSettings& inner, const ExportSettings& outer) {
  return std::ranges::any_of(outer.subjects, [&](const std::string& name) {
    return (inner.folder + '/').starts_with(fmt::format("{}/{}/", outer.folder, name));
  });
}

}  // namespace

std::vector<ExportSettings> read_exports(const Setting& list, const std::filesystem::path& folder,
                                         std::span<const std::string_view> known) {
  if (list.shape() != Setting::Shape::list) list.expected("a list, such as [{parquet: lake/}]");
  std::vector<ExportSettings> exports;
  for (const Setting& entry : list.items()) {
    ExportSettings settings = read_export(entry, folder, known);
    for (const ExportSettings& other : exports)
      if (const auto twice = std::ranges::find_first_of(settings.subjects, other.subjects);
          twice != settings.subjects.end() &&
          (other.name == settings.name || (!other.catalog && other.folder == settings.folder)))
        entry.fail(fmt::format("{} is exported to {} already", *twice, other.name));
    for (const ExportSettings& other : exports)
      if (!settings.catalog && !other.catalog &&
          (lies_in_a_table_of(settings, other) || lies_in_a_table_of(other, settings)))
        entry.fail(
            fmt::format("one of {} and {} lies in a table's folder of the other", settings.name, other.name));
    exports.push_back(std::move(settings));
  }
  return exports;
}

}  // namespace elek
