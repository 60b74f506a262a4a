#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <cstdint>
#include <vector>
#include "base/error.h"

namespace elek::database {

// Where a source database is.
struct Address {
  enum class System : std::uint8_t { postgres, mysql, file };

  // A file's name is taken from `folder`. A usage Error points to `place`, and never quotes the URL.
  static Address parse(const std::string& text, const std::filesystem::path& folder, const Place& place);
  // Whether the argument of a command names a database rather than a data file.
  static bool is_one(const std::string& text);

  System system = System::file;
  std::string url;               // or a file's path
  std::string name;              // with nothing secret in it
  std::string without_password;  // the URL, with all else
  std::string user;
  std::string password;
  std::string host;  // with its port
  std::string database;
  std::map<std::string, std::string> options;
};

// "sales.Orders", or "\"a.b\".c", as its parts.
std::vector<std::string> name_parts(std::string_view name);

}  // namespace elek::database
