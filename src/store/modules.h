// The stores that are loaded when they are needed.
#pragma once

#include "store/store.h"

namespace elek {

struct PostgresModule {
  static constexpr std::string_view name = "postgres";
  static constexpr std::string_view purpose = "PostgreSQL";

  decltype(&open_store) open;
  decltype(&elek::public_name) public_name;
  decltype(&elek::default_schema) default_schema;
};

struct DuckdbModule {
  static constexpr std::string_view name = "duckdb";
  static constexpr std::string_view purpose = "DuckDB";

  decltype(&open_store) open;
};

}  // namespace elek
