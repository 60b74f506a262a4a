// What a tap says of its streams.
#pragma once

#include <nlohmann/json.hpp>

#include "feeds/tap/program.h"

namespace elek::tap {

using Json = nlohmann::ordered_json;

// Null if there is no such member, or no object.
const Json& member(const Json& object, const char* key);

struct Stream {
  std::vector<std::string> columns;
  std::vector<std::string> key;
  std::string bookmark;  // the column by which the tap resumes
};
// From a SCHEMA message, or an entry of a catalog.
Stream describe_stream(const Json& entry);

class Catalog {
 public:
  explicit Catalog(Json document);

  [[nodiscard]] std::vector<std::string> names() const;
  // By its name or id. Throws a usage Error that points to `place` if there is none.
  [[nodiscard]] const Json& entry_of(const std::string& name, const Place& place) const;
  // No stream is selected until then. `metadata` is JSON, for the stream as a whole. Of its fields, those are
  // added that are wanted, or that the tap itself needs.
  void select(const std::string& name, const std::string& metadata, const Place& place,
              const std::function<bool(std::string_view)>& is_wanted);
  void select_nothing();
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::size_t index_of(const std::string& name, const Place& place) const;

  Json document_;
};

// Nothing if the tap does not know --discover.
std::optional<Catalog> discover(const Program& program);
// Old taps take their catalog under that flag, and ignore --catalog.
bool wants_properties(const Program& program);

}  // namespace elek::tap
