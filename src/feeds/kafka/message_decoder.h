#pragma once

#include "feeds/kafka/messages.h"
#include "feeds/kafka/registry.h"
#include "read/avro/decoder.h"
#include "read/columns.h"
#include "read/reader.h"

namespace elek {

struct RegistrySettings {
  Endpoint endpoint;
  std::string subject;  // whose latest version is the reader's schema, unless the source names a file
  bool subject_is_given = false;
  std::string key_subject;
};

// Turns a message's key or value into JSON: as it is, or from Avro in Confluent's wire format.
class MessageDecoder {
 public:
  enum class Part : std::uint8_t { key, value };

  // All of these must outlive it.
  MessageDecoder(const std::optional<RegistrySettings>& registry, const ReadOptions& options,
                 const ColumnNames& columns, bool has_change_events = false);

  // Whether the bytes come with a schema.
  static bool is_framed(const Message& message, Part part);

  // Valid until the next call; or else what is wrong with the bytes. A registry that is down throws.
  std::expected<std::string_view, std::string> decode(const Message& message, Part part);

  // The writer's schema of what was decoded last; null for JSON.
  [[nodiscard]] const avro::Schema* last_schema() const { return last_schema_; }
  [[nodiscard]] bool has_change_events() const { return has_change_events_; }

  // Has the registry asked again for the schemas that it did not know.
  void forget_failures();

 private:
  // Nothing for JSON.
  using Known = std::expected<std::optional<avro::Decoder>, std::string>;
  Known& decoder_for(const std::string& reference, Part part);
  void follow_latest();

  const std::optional<RegistrySettings>& settings_;
  const ReadOptions& options_;
  const ColumnNames& columns_;
  bool has_change_events_;  // which are read by their writers' schemas alone
  const avro::Schema* last_schema_ = nullptr;
  std::optional<Registry> registry_;
  std::shared_ptr<const avro::Schema> reader_ = options_.avro_schema;
  std::map<std::pair<Part, std::string>, Registry::Answer> writers_;
  std::map<std::pair<Part, std::string>, Known> known_;
  std::string json_;
};

}  // namespace elek
