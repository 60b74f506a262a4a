#pragma once

#include <expected>
#include <memory>
#include <string>

#include "base/io/file.h"

struct zip;

namespace elek {

using ZipHandle = std::unique_ptr<zip, void (*)(zip*)>;

// Or else libzip's complaint. It keeps a duplicate of the file.
std::expected<ZipHandle, std::string> open_zip(const File& file);

}  // namespace elek
