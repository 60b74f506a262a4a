#pragma once

#include "feeds/database/postgres/session.h"

namespace elek::database {

std::unique_ptr<Client> connect_to_postgres(const Address& address);

struct FoundTable {
  std::string oid;
  std::string name;  // with its schema, and in quotes where it needs them
  char kind;         // as in pg_class
  std::string grant;
};
// By its exact name, or else as SQL would fold it. Throws a usage Error if there is none.
FoundTable find_table(PostgresSession& session, const std::string& name);
// Keeps ALTER out until the transaction ends. Unlike LOCK, it needs a right to only one column.
void lock_table(PostgresSession& session, const FoundTable& table);
WithheldColumn withheld_column(const PostgresSession& session, const FoundTable& table,
                               const std::string& name);

}  // namespace elek::database
