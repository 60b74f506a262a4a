#pragma once

#include <expected>

#include "base/net/http.h"
#include "read/avro/schema.h"

namespace elek {

// A schema registry with Confluent's interface. That it is down is an Error of kind `unavailable`.
class Registry {
 public:
  // The schema, or null for JSON Schema, whose messages are plain JSON. Else why nothing can be read by it.
  using Answer = std::expected<std::shared_ptr<const avro::Schema>, std::string>;

  explicit Registry(const Endpoint& endpoint) : client_(endpoint) {}

  // `reference` is "ids/7" or "guids/...".
  Answer writer_schema(const std::string& reference, const std::string& subject);
  // `version` is a number or "latest".
  Answer schema(const std::string& subject, const std::string& version);
  // Empty if there is no such subject.
  std::vector<std::int64_t> versions(const std::string& subject);
  // Such as BACKWARD.
  std::string compatibility(const std::string& subject);

 private:
  // Nothing if the registry has no such thing.
  std::optional<std::string> fetch(const std::string& path);
  // Adds the schemas that an answer refers to, and then its own.
  void collect(const std::string& answer, const std::string& context, std::vector<std::string>& paths,
               std::vector<std::string>& texts);
  Answer schema_at(const std::string& path, const std::string& subject, const std::string& name);

  HttpClient client_;
};

}  // namespace elek
