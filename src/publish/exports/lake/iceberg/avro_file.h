// Avro container files as JSON values, for manifests. Bytes are strings, and a union is null or one other
// type.
#pragma once

#include "publish/exports/lake/state.h"
#include "read/avro/schema.h"

namespace elek::lake::iceberg {

// Without `with_arrays`, each array reads as null, which is much quicker.
void read_avro(std::string_view file, bool with_arrays, const std::function<void(Json&&)>& visit);

class AvroWriter {
 public:
  AvroWriter(const Json& schema, std::map<std::string, std::string> metadata);

  // A field that the value lacks is null, and one that the schema lacks is left out.
  void add(const Json& value);
  // The whole file. The writer then starts another.
  std::string finish();

 private:
  std::string schema_text_;
  avro::Schema schema_{std::span(&schema_text_, 1)};
  std::map<std::string, std::string> metadata_;
  std::string block_;
  std::int64_t count_ = 0;
};

}  // namespace elek::lake::iceberg
