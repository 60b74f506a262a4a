#pragma once

#include "read/avro/schema.h"

namespace elek::avro {

// One reason why a reader cannot take all that a writer may send.
struct Obstacle {
  std::string path;  // "Order.lines.price"
  std::string what;
  std::string_view remedy;
};

// By Avro's rules of resolution, and also where a logical type would be read with another meaning,
// which those rules let pass. `writer` and `reader` are what the messages call the two.
struct Role {
  const Schema& schema;
  std::string_view name;
};
std::vector<Obstacle> obstacles(Role writer, Role reader);

}  // namespace elek::avro
