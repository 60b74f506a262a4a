#pragma once

#include <string>
#include <string_view>

#include "schema/type.h"

namespace elek {

// What differs in the SQL of one store.
class Dialect {
 public:
  virtual ~Dialect() = default;
  // A table's name as the pipeline gives it, ready for a statement.
  [[nodiscard]] virtual std::string table(std::string_view name) const = 0;
  [[nodiscard]] virtual std::string column_type(Type type) const = 0;
  // The type and constraint of a key that the store numbers by itself.
  [[nodiscard]] virtual std::string_view serial_key() const = 0;
  [[nodiscard]] virtual std::string_view blob_type() const = 0;
};

}  // namespace elek
