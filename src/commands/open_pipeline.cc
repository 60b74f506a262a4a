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
  for (const std::string& name : settings.subjects) {
    for (const char* file :
         {"/elek-0123456789abcdef-0.parquet", "/at_day=2026-07-01/elek-0123456789abcdef-0.parquet"}) {
      const std::filesystem::path path = settings.folder + '/' + name + file;
      for (const TableSettings& table : pipeline.tables)
        if (table.source->would_read(path) || table.source->would_read(path.lexically_relative(home)))
          throw Error(ErrorKind::usage, table.subject.name + " would load the files of this export",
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

}  // namespace

Pipeline open_pipeline(Setting document, const std::filesystem::path& folder, const std::string& store,
                       const ContractReader& contract_at) {
  document.expand_variables();
  Pipeline pipeline = read_pipeline(document, folder, store, usual_policy, contract_at);
  for (TableSettings& table : pipeline.tables) {
    read_source(document.at("tables").at(table.subject.name), folder, table, pipeline.warnings);
    checks_of(table);
  }
  set_origins(pipeline);
  if (const Setting* models = document.find("models"))
    pipeline.models = read_models(*models, pipeline.subjects());
  for (const ExportSettings& settings : pipeline.exports)
    if (!settings.catalog) refuse_loops(pipeline, settings);
  return pipeline;
}

}  // namespace elek
