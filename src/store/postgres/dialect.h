#pragma once

#include <memory>

#include "store/postgres/connection.h"
#include "store/typed_dialect.h"

namespace elek::postgres {

std::unique_ptr<TypedDialect> dialect_for(const Connection& connection);

}  // namespace elek::postgres
