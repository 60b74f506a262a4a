#pragma once

#include "feeds/database/client.h"

namespace elek::database {

std::unique_ptr<Client> open_duckdb(const Address& address, const Resources& resources);

}  // namespace elek::database
