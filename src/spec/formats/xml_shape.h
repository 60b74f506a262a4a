#pragma once

#include "read/json/flattener.h"
#include "spec/contract/contract.h"

namespace elek {

// What a table's columns and paths say of the XML that they read. See read/xml/xml_shape.h.
std::shared_ptr<const PathTree> xml_shape_for(std::span<const Field> fields, const Flattener::Plan& plan);

}  // namespace elek
