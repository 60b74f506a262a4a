#include "base/io/module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/unicode.h"

namespace elek {
namespace {

// Found at the start, as the library may have been named relative to a folder that the process then leaves.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only for want of memory
const std::filesystem::path modules_folder = [] {
  Dl_info library{};
  dladdr(&modules_folder, &library);
  std::error_code ignored;
  return std::filesystem::absolute(library.dli_fname, ignored).replace_filename("elek");
}();

void* open_library(std::string_view name) {
  return dlopen((modules_folder / fmt::format("{}.so", name)).c_str(), RTLD_NOW);
}

}  // namespace

const std::filesystem::path& folder_of_modules() { return modules_folder; }

const void* load_module(std::string_view name, std::string_view purpose) {
  // The libraries of most modules start curl, but only its first start can set the allocator that SFTP needs.
  constexpr std::array without_curl{"mysql", "postgres", "postgres_source"};
  if (!std::ranges::contains(without_curl, name)) open_library("http");
  void* handle = open_library(name);
  if (const void* functions = handle != nullptr ? dlsym(handle, "elek_module") : nullptr) return functions;
  throw Error(ErrorKind::usage,
              fmt::format("{} needs elek's module {}, which cannot be loaded ({})", purpose, name,
                          printable(dlerror())),
              {}, "install elek again, and keep its folders bin and lib together");
}

}  // namespace elek
