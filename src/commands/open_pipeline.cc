#include "commands/open_pipeline.h"

#include <fmt/format.h>
#include "base/hash.h"
#include "batch/writing/source.h"
#include "feeds/sources.h"
#include "publish/models/definition.h"

namespace elek {
namespace {

// Each run would load the last one's rows again.
void refuse_loops(const Pipeline& pipeline, const ExportSettings& settings) {
  const std::filesystem::path home =
      std::filesystem::absolute(pipeline.folder / "x").lexically_normal().parent_path();
  const std::vector<const TableSettings*> senders = pipeline.senders();
  for (const std::string& name : settings.subjects) {
    for (const char* file :
         {"/elek-0123456789abcdef-0.parquet", "/at_day=2026-07-01/elek-0123456789abcdef-0.parquet"}) {
      const std::filesystem::path path = settings.folder + '/' + name + file;
      for (const TableSettings* sender : senders)
        if (sender->source->would_read(path) || sender->source->would_read(path.lexically_relative(home)))
          throw Error(ErrorKind::usage, sender->label() + " would load the files of this export",
                      settings.place, "export to a folder that its files do not match");
    }
  }
}

// Two tables of one pipeline that load the same rows are no kin, as each is forgotten by itself.
void set_origins(Pipeline& pipeline) {
  std::map<std::string, int> counts;
  for (TableSettings& table : pipeline.tables) {
    const Source::About about = table.source->about();
    table.origin = fmt::format("{}\n{}\n{}", about.space, about.name, table.input.contract.name);
    ++counts[table.origin];
  }
  for (TableSettings& table : pipeline.tables)
    table.origin =
        fmt::format("{:016x}", hash_of(table.origin + (counts[table.origin] > 1 ? table.subject.name : "")));
}

// Its rows would be loaded twice.
void refuse_twin_senders(const TableSettings& table) {
  std::map<std::string, const TableSettings*> seen;
  for (const TableSettings* sender : senders_of(table)) {
    Setting source = sender->entry.value().at("source");
    source.erase("every");
    source.erase("optional");
    if (const auto [twin, is_new] = seen.emplace(source.outline(), sender); !is_new)
      source.fail(fmt::format("{} reads just what {} does", sender->sender, twin->second->sender),
                  "give each sender its own files, topic or table");
  }
}

Pipeline read_with_sources(const Setting& document, const std::filesystem::path& folder,
                           const std::string& store, const ContractReader& contract_at,
                           const CopiedTables& copied) {
  Pipeline pipeline =
      read_pipeline(document, folder, store, source_rules(), [&](const std::filesystem::path& file) {
        const auto made = copied.contracts.find(file);
        return made != copied.contracts.end() ? made->second : contract_at(file);
      });
  pipeline.unreadable = copied.unreadable;
  for (TableSettings& table : pipeline.tables) {
    if (const auto copy = copied.tables.find(table.name()); copy != copied.tables.end()) {
      table.copy = copy->second;
      table.input.spelling.composes_keys = false;  // the source tells them apart
    }
    for (TableSettings* sender : senders_of(table)) read_source(folder, *sender, pipeline.warnings);
    refuse_twin_senders(table);
    checks_of(table);
  }
  set_origins(pipeline);
  if (const Setting* models = document.find("models"))
    pipeline.models = read_models(*models, pipeline.subjects());
  for (const ExportSettings& settings : pipeline.exports)
    if (!settings.catalog) refuse_loops(pipeline, settings);
  return pipeline;
}

Setting readable_models(const Setting& models, const std::vector<Subject>& subjects) {
  Setting readable(Setting::Shape::map, models.place());
  const auto can_add = [&](const Setting& model) {
    Setting more = readable;
    more.add(model);
    try {
      read_models(more, subjects);
    } catch (const Error&) {
      return false;
    }
    readable = std::move(more);
    return true;
  };
  std::vector<Setting> left(models.entries().begin(), models.entries().end());
  while (std::erase_if(left, can_add) != 0) continue;
  return readable;
}

}  // namespace

ContractReader contract_files() {
  return [read = std::make_shared<std::map<std::filesystem::path, Contract>>()](
             const std::filesystem::path& file) {
    const auto known = read->find(file);
    return known != read->end() ? known->second : read->emplace(file, read_contract(file)).first->second;
  };
}

Pipeline open_pipeline(Setting document, const std::filesystem::path& folder, const std::string& store,
                       const ContractReader& contract_at, const Catalogues& catalogues) {
  document.expand_variables();
  const CopiedTables copied =
      document.find("databases") != nullptr
          ? add_copied_tables(document, folder, read_store(document, folder, store), catalogues, contract_at)
          : CopiedTables();
  try {
    return read_with_sources(document, folder, store, contract_at, copied);
  } catch (const Error&) {
    if (copied.unreadable.empty() || !copied.tables.empty()) throw;
  }
  // A model, export or consumer may name a table of a database that has never been read.
  Setting plain = document;
  for (const char* key : {"models", "exports", "consumers"}) plain.erase(key);
  const Pipeline tables = read_with_sources(plain, folder, store, contract_at, copied);
  if (document.find("models") != nullptr)
    document.set("models", readable_models(document.at("models"), tables.subjects()));
  try {
    return read_with_sources(document, folder, store, contract_at, copied);
  } catch (const Error&) {
    throw Error(copied.unreadable[0].second);
  }
}

ledger::Copies copies_in(const Pipeline& pipeline) {
  ledger::Copies copies;
  for (const TableSettings& table : pipeline.tables)
    if (table.copy) copies[{table.copy->database, table.copy->relation}] = table.copy->record;
  return copies;
}

}  // namespace elek
