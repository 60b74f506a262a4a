#pragma once

#include "base/security/secrets.h"
#include "publish/exports/lake/files.h"
#include "publish/exports/lake/state.h"

namespace elek::lake::iceberg {

// The tables of one namespace in a REST catalog. An outage throws an Error of kind `unavailable`, and a
// refusal one of kind `usage`.
class Catalog {
 public:
  struct Loaded {
    Json metadata;
    S3Login login;  // if the catalog hands one out
  };

  explicit Catalog(const CatalogSettings& settings);

  std::optional<Loaded> load(const std::string& table);
  // With its namespace, if need be. It is no fault if someone else was quicker.
  void create(const Json& definition);
  // The new metadata. Nothing if a requirement is not met, or if `landed` denies that a lost answer was a
  // yes.
  std::optional<Json> commit(const std::string& table, const Json& requirements, const Json& updates,
                             const std::function<bool(const Json& metadata)>& landed);

 private:
  Connection::Answer send(const std::string& path, const Json* body = nullptr, bool asks_for_keys = false);
  void log_in();
  [[nodiscard]] Json body_of(const Connection::Answer& answer, std::string_view who = "the catalog") const;
  [[nodiscard]] std::string namespace_path(std::size_t levels) const;
  [[nodiscard]] std::string table_path(const std::string& table) const;

  const CatalogSettings& settings_;
  std::unique_ptr<Connection> connection_ = open_connection();
  std::string token_ = settings_.endpoint.token;
  bool hands_out_keys_ = true;
  Secrets secrets_;
  Json properties_ = Json::object();
};

}  // namespace elek::lake::iceberg
