#pragma once

#include "spec/settings.h"

namespace elek {

struct CatalogSettings {
  Endpoint endpoint;
  std::string warehouse;
  std::vector<std::string> name_space;  // its levels
  std::string client_id;                // for OAuth2
  std::string client_secret;
  std::string token_url;
  std::string scope = "catalog";
  std::size_t keep_snapshots = 10;
};

// An entry of the pipeline's `exports`.
struct ExportSettings {
  std::string name;  // with nothing secret in it
  Place place;
  std::string folder;  // an absolute path or s3://, unless there is a catalog
  std::optional<CatalogSettings> catalog;
  std::vector<std::string> subjects;  // names of tables, histories and models
  bool adopt = false;                 // what another store has exported
  bool time_as_text = false;
};

// `known` are the names that can be exported.
std::vector<ExportSettings> read_exports(const Setting& list, const std::filesystem::path& folder,
                                         std::span<const std::string_view> known);

}  // namespace elek
