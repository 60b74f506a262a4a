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

// Packs the files under these names, and hands out the archive's bytes.
void write_zip(std::span<const std::pair<std::string, File>> members,
               const std::function<void(std::string_view)>& write);

}  // namespace elek
