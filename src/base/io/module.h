// Heavy libraries lie behind modules, so that a command loads only those that its pipeline needs.
//
// A module is a folder that CMakeLists.txt builds as lib/elek/NAME.so. It defines `extern "C" const T
// elek_module`, where T is a struct of functions with the constants `name` and `purpose`.
#pragma once

#include <filesystem>
#include <string_view>

namespace elek {

const std::filesystem::path& folder_of_modules();
const void* load_module(std::string_view name, std::string_view purpose);

// Throws a usage Error if it cannot be loaded. Safe in any thread.
template <typename Module>
const Module& module() {
  static const void* const loaded = load_module(Module::name, Module::purpose);
  return *static_cast<const Module*>(loaded);
}

}  // namespace elek
