#include "read/bytes/zip_handle.h"

#include <zip.h>

#include "base/error.h"

namespace elek {
namespace {

// libzip could read the descriptor itself, but a temporary file may be encrypted.
struct ZipSource {
  zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_OPEN: offset = 0; return 0;
      case ZIP_SOURCE_READ: {
        const std::size_t count = file.read(offset, {static_cast<char*>(data), length});
        offset += count;
        return static_cast<zip_int64_t>(count);
      }
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t wanted = zip_source_seek_compute_offset(offset, size, data, length, &error);
        if (wanted < 0) return -1;
        offset = static_cast<std::uint64_t>(wanted);
        return 0;
      }
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(offset);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = size;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error, data, length);
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      default: return 0;
    }
  }

  File file;
  std::uint64_t size = file.size();
  std::uint64_t offset = 0;
  zip_error_t error{};
};

// An exception must not cross libzip, which is C.
zip_int64_t serve_zip(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
  auto* source = static_cast<ZipSource*>(self);
  if (command == ZIP_SOURCE_FREE) {
    delete source;
    return 0;
  }
  try {
    return source->serve(data, length, command);
  } catch (const Error&) {
    zip_error_set(&source->error, ZIP_ER_READ, EIO);
    return -1;
  }
}

}  // namespace

std::expected<ZipHandle, std::string> open_zip(const File& file) {
  if (file.size() == 0) return std::unexpected("it is empty");
  zip_error_t error{};
  zip_source_t* source = zip_source_function_create(serve_zip, new ZipSource{file.duplicate()}, &error);
  if (source == nullptr) throw std::bad_alloc();
  if (zip* opened = zip_open_from_source(source, ZIP_RDONLY, &error)) return ZipHandle(opened, zip_discard);
  zip_source_free(source);
  std::string complaint = zip_error_strerror(&error);
  zip_error_fini(&error);
  return std::unexpected(std::move(complaint));
}

// In memory, as libzip would leave a copy on the disk that others might read.
void write_zip(std::span<const std::pair<std::string, File>> members,
               const std::function<void(std::string_view)>& write) {
  const auto require = [](bool has_worked) {
    if (!has_worked)
      throw Error(ErrorKind::unavailable, "the archive cannot be packed", {}, "see that TMPDIR has room");
  };
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> packed(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  require(packed != nullptr);
  zip* opened = zip_open_from_source(packed.get(), ZIP_TRUNCATE, nullptr);
  require(opened != nullptr);
  zip_source_keep(packed.get());
  ZipHandle archive(opened, zip_discard);
  for (const auto& [name, file] : members) {
    zip_source_t* source = zip_source_function(opened, serve_zip, new ZipSource{file.duplicate()});
    const zip_int64_t index = zip_file_add(opened, name.c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    require(index >= 0 &&
            zip_set_file_compression(opened, static_cast<zip_uint64_t>(index), ZIP_CM_DEFLATE, 3) == 0);
  }
  require(zip_close(opened) == 0);
  std::ignore = archive.release();
  require(zip_source_open(packed.get()) == 0);
  std::string block(1U << 16U, '\0');
  for (zip_int64_t size = 0; (size = zip_source_read(packed.get(), block.data(), block.size())) != 0;) {
    require(size > 0);
    write(std::string_view(block).substr(0, static_cast<std::size_t>(size)));
  }
}

}  // namespace elek
