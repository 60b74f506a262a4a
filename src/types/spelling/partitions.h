// Folders such as town=New%20Town, as Hive, Spark and Arrow write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace elek {

// The columns that the folders of a file's name give a value.
std::vector<std::string> partition_columns(std::string_view file);

// Nothing if the folder stands for null, or there is none.
std::optional<std::string> partition_value(std::string_view file, std::string_view column);

}  // namespace elek
