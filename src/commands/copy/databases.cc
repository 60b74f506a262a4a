#include "commands/copy/databases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "commands/copy/copy_record.h"
#include "commands/init/draft/meanings.h"
#include "commands/init/draft/names.h"
#include "feeds/sources.h"
#include "spec/senders.h"

namespace elek {
namespace {

using Shape = Setting::Shape;

class Copier {
 public:
  Copier(const Setting& document, const std::filesystem::path& folder, const StoreSettings& store,
         const Catalogues& catalogues, const ContractReader& contract_at)
      : folder_(folder),
        store_(store),
        catalogues_(catalogues),
        contract_at_(contract_at),
        defaults_(document.find("defaults")),
        known_(catalogues.known ? catalogues.known(store) : ledger::Copies()),
        tables(document.find("tables") != nullptr ? document.at("tables")
                                                  : Setting(Shape::map, document.place())) {
    for (const Setting& table : tables.entries()) {
      if (!has_no_source(table)) taken_.insert(*own_tables_.insert(to_lower(table.name())).first);
      if (table.find("history") != nullptr) taken_.insert(to_lower(table.name()) + "_history");
    }
    if (const Setting* models = document.find("models"))
      for (const Setting& model : models->entries()) taken_.insert(to_lower(model.name()));
    for (const std::string& record : std::views::values(known_))
      taken_.insert(CopyRecord::parse(record).name);
  }

  void add(const DatabaseEntry& database) {
    std::map<std::string, CopyRecord> records;  // by relation
    for (const auto& [place, text] : known_)
      if (place.first == database.setting.name() && database.has(place.second))
        records[place.second] = CopyRecord::parse(text);
    std::erase_if(records, [&](const auto& record) { return own_tables_.contains(record.second.name); });
    const bool is_new = records.empty();
    if (!catalogues_.is_offline && (is_new || catalogues_.asks_sources)) ask(database, records);
    is_complete = is_complete && !records.empty();
    for (const auto& [relation, record] : records) {
      try {
        add_entry(database, relation, records, is_new);
      } catch (const Error& error) {
        if (refinement_of(record.name) != nullptr) throw;
        result.unreadable.emplace_back(record.name, error);
      }
    }
  }

 private:
  [[nodiscard]] const Setting* refinement_of(const std::string& name) const {
    const auto found = std::ranges::find(tables.entries(), name, &Setting::name);
    return found != tables.entries().end() && has_no_source(*found) ? &*found : nullptr;
  }

  [[nodiscard]] std::optional<Contract> contract_of(const std::string& name) const {
    const Setting* refinement = refinement_of(name);
    const Setting* file = refinement != nullptr ? refinement->find("contract") : nullptr;
    if (file == nullptr) return std::nullopt;
    Contract contract = contract_at_(folder_ / file->text());
    contract.tables = {contract.table(name, file->place())};
    return contract;
  }

  std::string take_name(const DatabaseEntry& database, const std::string& relation) {
    const std::vector<std::string> parts = database::name_parts(relation);
    const auto is_free = [&](const std::string& name) {
      return !name.empty() && !name.starts_with("elek_") && !name.starts_with("sqlite_") &&
             !taken_.contains(name);
    };
    std::string name = plain_name(parts.back());
    if (!is_free(name) && parts.size() > 1 && parts[0] != "public") name = plain_name(relation);
    const std::string stem = plain_name(database.setting.name() + '_' + parts.back());
    for (int number = 1; !is_free(name); ++number)
      name = number == 1 ? stem : fmt::format("table_{}", number);
    taken_.insert(name);
    if (defaults_ != nullptr && defaults_->find("history") != nullptr) taken_.insert(name + "_history");
    return name;
  }

  // Where the source cannot be asked, each known table finds that out for itself.
  void ask(const DatabaseEntry& database, std::map<std::string, CopyRecord>& records) {
    SourceTables found;
    try {
      found = read_source_tables(database, store_, catalogues_.peeks, catalogues_.resources);
      if (found.empty() && records.empty())
        database.setting.fail("no table that the user may read fits this database's tables",
                              "check the url and the patterns, such as public.*, or GRANT SELECT");
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      return void(result.unreadable.emplace_back(database.setting.name(), error));
    }
    for (auto& [relation, record] : records)
      if (!found.contains(relation)) record.lose_source(accepts(record.name, true));
    const bool is_new = records.empty();
    // The usual schema gets the plain names.
    for (const bool is_usual : {true, false})
      for (const auto& [relation, table] : found)
        if ((relation.starts_with("public.") || !relation.contains('.')) == is_usual)
          follow(database, relation, table, is_new, records);
  }

  [[nodiscard]] bool accepts(const std::string& name, bool is_gone) const {
    return catalogues_.accepts && catalogues_.accepts(name, is_gone);
  }

  void follow(const DatabaseEntry& database, const std::string& relation,
              const SourceTables::mapped_type& table, bool is_database_new,
              std::map<std::string, CopyRecord>& records) {
    const bool is_known = known_.contains({database.setting.name(), relation});
    if (is_known && (!records.contains(relation) || !table)) return;
    CopyRecord record = is_known ? records[relation] : CopyRecord{take_name(database, relation)};
    const std::optional<Contract> contract = contract_of(record.name);
    try {
      if (!table) throw Error(table.error());
      record.follow(*table, contract ? contract->tables.data() : nullptr, accepts(record.name, false));
      if (!is_known && !is_database_new && refinement_of(record.name) == nullptr)
        refuse_guarded_columns(record, records);
      if (!contract) rows_digests_[record.name] = table->rows_digest;
      records[relation] = std::move(record);
    } catch (const Error& error) {
      if (!is_known) result.unreadable.emplace_back(record.name, error);
    }
  }

  // The columns that a table's entry hashes, drops, or leaves out by its contract.
  [[nodiscard]] std::set<std::string> guarded_columns(const CopyRecord& record) const {
    std::set<std::string> names;
    const Setting* refinement = refinement_of(record.name);
    const Setting* protect = refinement != nullptr ? refinement->find("protect") : nullptr;
    for (const char* key : {"hash", "drop"})
      if (const Setting* list = protect != nullptr ? protect->find(key) : nullptr)
        for (const std::string& name : list->texts()) names.insert(to_lower(name));
    if (const std::optional<Contract> contract = contract_of(record.name))
      for (const CopyRecord::Column& column : record.columns)
        if (!contract->tables[0].find(column.name) &&
            meaning::is_personal({plain_name(column.name), Type::named(column.type).value()}))
          names.insert(to_lower(column.name));
    return names;
  }

  // A new table may be a guarded one under another name, or its backup.
  void refuse_guarded_columns(const CopyRecord& record,
                              const std::map<std::string, CopyRecord>& records) const {
    for (const CopyRecord& other : std::views::values(records))
      for (const std::set<std::string> guarded = guarded_columns(other);
           const CopyRecord::Column& column : record.columns)
        if (guarded.contains(to_lower(column.name)))
          throw Error(
              ErrorKind::usage,
              fmt::format("the new table {} has the column {}, which is not copied in plain from {}",
                          record.name, column.name, other.name),
              {},
              fmt::format(
                  "give {} an entry under tables, with any protect that it needs, or leave it out with !",
                  record.name));
  }

  static void add_links(TableContract& contract, const CopyRecord& record,
                        const std::map<std::string, CopyRecord>& records) {
    for (const SourceTable::Link& link : record.links) {
      const auto parent = records.find(link.parent);
      Relationship relationship{.to = link.to, .is_upheld = true};
      for (const std::string& name : link.from)
        if (const auto column = contract.find(name)) relationship.from.push_back(*column);
      if (parent == records.end() || relationship.from.size() != link.from.size() ||
          std::ranges::contains(contract.relationships, relationship.from, &Relationship::from))
        continue;
      relationship.parent = parent->second.name;
      contract.relationships.push_back(std::move(relationship));
    }
  }

  [[nodiscard]] static Setting entry_for(const DatabaseEntry& database, const std::string& relation,
                                         const CopyRecord& record, const Setting* refinement) {
    const Setting& given = database.setting;
    const auto text = [&](std::string value) {
      return Setting(Shape::scalar, given.name_place(), std::move(value));
    };
    const Setting* own = refinement != nullptr ? refinement->find("source") : nullptr;
    if (own != nullptr) own = own->find("database");
    Setting place(Shape::map, given.name_place());
    place.set("url", given.at("url"));
    place.set("table", text(relation));
    if (database.reads_log && record.has_a_log && (own == nullptr || own->find("cursor") == nullptr))
      place.set("changes", text("log"));
    Setting source(Shape::map, given.name_place());
    source.set("database", std::move(place));
    Setting copied(Shape::map, given.name_place());
    copied.set("source", std::move(source));
    if (const Setting* into = given.find("into")) copied.set("into", text(into->text() + '.' + record.name));
    // No default may change how the source's rows are known or replaced.
    for (const char* key : {"key", "on_change", "replace"})
      copied.set(key, {Shape::null, given.name_place()});
    Setting entry = refinement != nullptr && refinement->shape() == Shape::map ? *refinement : copied;
    entry.underlay(copied);
    Setting tags(Shape::list, given.name_place());
    tags.add(text(given.name()));
    for (const Setting* more : {given.find("tags"), entry.find("tags")})
      for (const Setting& tag : more != nullptr ? more->items() : std::span<const Setting>()) tags.add(tag);
    entry.set("tags", std::move(tags));
    entry.set("contract", text(fmt::format("{} in {}", relation, given.name())));
    return entry;
  }

  static std::vector<std::string> news_of(const std::string& relation, const CopyRecord& record,
                                          const std::optional<CopyRecord>& before, bool is_database_new) {
    std::vector<std::string> news;
    if (!before && !is_database_new)
      news.push_back(
          fmt::format("the source has a new table {}, which is copied as {}", relation, record.name));
    std::vector<std::string> secrets;
    for (const std::string& column : record.left_out) {
      if (before && std::ranges::contains(before->left_out, column)) continue;
      if (column.starts_with("_elek_")) {
        news.push_back(fmt::format("{}: left out {}, as such names are elek's own", record.name, column));
      } else {
        secrets.push_back(column);
      }
    }
    if (!secrets.empty())
      news.push_back(
          fmt::format("{}: left out {}, which may hold passwords or tokens; a contract that names such a "
                      "column has it copied",
                      record.name, fmt::join(secrets, ", ")));
    return news;
  }

  void add_entry(const DatabaseEntry& database, const std::string& relation,
                 const std::map<std::string, CopyRecord>& records, bool is_database_new) {
    const CopyRecord& record = records.at(relation);
    Contract contract = contract_of(record.name).value_or(Contract{{record.contract()}});
    TableContract& table = contract.tables[0];
    const auto is_named = [&](const std::string& part) { return table.find(part).has_value(); };
    if (table.key.empty() && std::ranges::all_of(record.key, is_named))
      for (const std::string& part : record.key)
        table.fields[table.key.emplace_back(table.find(part).value())].required = true;
    add_links(table, record, records);
    Setting added(Shape::map, database.setting.name_place());
    added.set(record.name, entry_for(database, relation, record, refinement_of(record.name)));
    const Setting& entry = added.at(record.name);
    // A new table that the defaults do not fit must not stop the others.
    if (std::vector<std::string> unused; defaults_ != nullptr) {
      TableSettings trial =
          read_senders(entry, defaults_, source_rules(), [&](const Setting&) { return contract; }, unused);
      read_source(folder_, trial, unused);
    }
    const auto known = known_.find({database.setting.name(), relation});
    const auto before =
        known != known_.end() ? std::optional(CopyRecord::parse(known->second)) : std::nullopt;
    const std::string text = record.text();
    result.tables[record.name] = {database.setting.name(),
                                  relation,
                                  text,
                                  before && known->second == text,
                                  news_of(relation, record, before, is_database_new),
                                  record.left_out,
                                  record.shape,
                                  record.change,
                                  record.rename,
                                  record.is_gone,
                                  rows_digests_[record.name]};
    result.contracts[folder_ / entry.at("contract").text()] = std::move(contract);
    tables.set(record.name, entry);
  }

  const std::filesystem::path& folder_;
  const StoreSettings& store_;
  const Catalogues& catalogues_;
  const ContractReader& contract_at_;
  const Setting* defaults_;
  const ledger::Copies known_;
  std::set<std::string> own_tables_;  // that have a source of their own
  std::set<std::string> taken_;
  std::map<std::string, std::string> rows_digests_;  // by name

 public:
  Setting tables;
  CopiedTables result;
  bool is_complete = true;  // the tables of each database are known
};

}  // namespace

bool has_no_source(const Setting& table) {
  const Setting* source = table.find("source");
  return table.find("sources") == nullptr && (source == nullptr || !has_a_place(*source));
}

CopiedTables add_copied_tables(Setting& document, const std::filesystem::path& folder,
                               const StoreSettings& store, const Catalogues& catalogues,
                               const ContractReader& contract_at) {
  const Setting* databases = document.find("databases");
  if (databases == nullptr) return {};
  Copier copier(document, folder, store, catalogues, contract_at);
  for (const Setting& database : databases->entries()) copier.add({database, folder});
  const Setting* defaults = document.find("defaults");
  const bool have_own_sources = defaults != nullptr && !has_no_source(*defaults);
  std::vector<std::string_view> names;
  for (const std::string& name : std::views::keys(copier.result.tables)) names.emplace_back(name);
  for (const Setting& table : std::vector(copier.tables.entries().begin(), copier.tables.entries().end())) {
    if (!has_no_source(table) || have_own_sources) continue;
    if (copier.is_complete && copier.result.unreadable.empty())
      table.fail_at_name(table.name() + " has no source, and no database has a table of this name",
                         suggest(table.name(), names));
    copier.tables.erase(table.name());
  }
  document.set("tables", std::move(copier.tables));
  return std::move(copier.result);
}

}  // namespace elek
