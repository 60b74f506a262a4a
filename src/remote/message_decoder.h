#pragma once

#include "avro/decoder.h"
#include "format/columns.h"
#include "format/reader.h"
#include "remote/registry.h"
#include "source/messages.h"

namespace elek {

struct RegistrySettings {
  Endpoint endpoint;
  std::string subject;  // whose latest version is the reader's schema, unless the source names a file
  bool subject_is_given = false;
};

// Turns a message's key or value into JSON: as it is, or from Avro in Confluent's wire format.
class MessageDecoder {
 public:
  enum class Part : std::uint8_t { key, value };

  // All of these must outlive it.
  MessageDecoder(const std::optional<RegistrySettings>& registry, const ReadOptions& options,
                 const ColumnNames& columns);

  // Whether the bytes come with a schema.
  static bool is_framed(const Message& message, Part part);

  // Valid until the next call; or else what is wrong with the bytes. A registry that is down throws.
  std::expected<std::string_view, std::string> decode(const Message& message, Part part);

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
  std::optional<Registry> registry_;
  std::shared_ptr<const avro::Schema> reader_ = options_.avro_schema;
  std::map<std::string, Registry::Answer> writers_;
  std::map<std::pair<Part, std::string>, Known> known_;
  std::string json_;
};

}  // namespace elek
