#include "publish/exports/lake/files.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/localfs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io/file.h"
#include "base/unicode.h"

namespace elek::lake {
namespace {

// As Arrow's file systems take it. Iceberg's paths have no escapes.
std::string bare(std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  const bool is_file = path.starts_with("file:");
  path.remove_prefix(std::min(path.find_first_not_of('/', path.find(':') + 1), path.size()));
  return (is_file ? "/" : "") + std::string(path);
}

std::filesystem::path folder_of(std::string_view path) {
  return std::filesystem::path(bare(path)).parent_path();
}

bool is_missing(const arrow::Status& status) { return arrow::internal::ErrnoFromStatus(status) == ENOENT; }

// It waits on the disk, so that an upload can start again when its keys have expired.
class StagedStream final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, std::int64_t size) override try {
    file_.write(static_cast<std::uint64_t>(std::exchange(size_, size_ + size)),
                {static_cast<const char*>(data), static_cast<std::size_t>(size)});
    return arrow::Status::OK();
  } catch (const Error& error) {
    return arrow::Status::IOError(error.describe());
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return size_; }
  arrow::Status Close() override {
    is_closed_ = true;
    return arrow::Status::OK();
  }
  [[nodiscard]] bool closed() const override { return is_closed_; }

  arrow::Status upload(arrow::fs::FileSystem& system, const std::string& path) const {
    ARROW_ASSIGN_OR_RAISE(const auto object, system.OpenOutputStream(path));
    std::string block(static_cast<std::size_t>(std::min<std::int64_t>(size_, 1 << 20)), '\0');
    arrow::Status status;
    for (std::uint64_t offset = 0; status.ok() && std::cmp_less(offset, size_); offset += block.size())
      status = object->Write(std::string_view(block.data(), file_.read(offset, block)));
    if (status.ok()) status = object->Close();
    if (!status.ok()) std::ignore = object->Abort();
    return status;
  }

 private:
  File file_ = File::temporary();
  std::int64_t size_ = 0;
  bool is_closed_ = false;
};

}  // namespace

void require_ok(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  const int code = arrow::internal::ErrnoFromStatus(status);
  const std::string message =
      printable(status.message()) + (code != 0 ? ": " + std::generic_category().message(code) : "");
  if (std::ranges::any_of(
          std::array{"ACCESS_DENIED", "INVALID_ACCESS_KEY_ID", "SIGNATURE_DOES_NOT_MATCH", "NO_SUCH_BUCKET"},
          [&](const char* sign) { return message.contains(sign); }))
    throw Error(ErrorKind::usage, message, {}, "check the bucket and the AWS_ variables");
  if (!status.IsIOError() || code == EACCES || code == ENOTDIR || code == EEXIST)
    throw Error(ErrorKind::usage, message, {}, "name a folder that elek may write to");
  throw Error(ErrorKind::unavailable, message, {}, "the next run catches up");
}

Files::Files(std::string_view location, bool is_private, const S3Login& login, std::function<S3Login()> renew)
    : is_local_(location.starts_with('/') || location.starts_with("file:")),
      is_private_(is_private),
      renew_(is_local_ || login.key_id.empty() ? nullptr : std::move(renew)) {
  if (!is_local_ && !location.starts_with("s3://") && !location.starts_with("s3a://"))
    throw Error(ErrorKind::usage,
                fmt::format("elek writes to disks and to S3, but the table lies at {}", printable(location)),
                {}, "use a warehouse on S3");
  system_ = is_local_ ? std::make_shared<arrow::fs::LocalFileSystem>() : connect_to_s3(login);
}

arrow::Status Files::attempt(const std::function<arrow::Status()>& work) const {
  arrow::Status status = work();
  if (!renew_ || !status.IsIOError() || is_missing(status)) return status;
  system_ = connect_to_s3(renew_());
  return work();
}

template <typename T>
arrow::Result<T> Files::attempt_for(const std::function<arrow::Result<T>()>& work) const {
  arrow::Result<T> result;
  std::ignore = attempt([&] { return (result = work()).status(); });
  return result;
}

void Files::sync(const std::filesystem::path& path) const {
  if (!is_local_) return;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int code = descriptor < 0 || ::fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  // Not every disk can sync a folder.
  if (code != 0 && code != EINVAL)
    require_ok(arrow::internal::IOErrorFromErrno(code, "cannot write ", path.string()));
}

void Files::make_folder_of(const std::string& path) const {
  const std::filesystem::path folder = folder_of(path);
  if (std::error_code ignored; !is_local_ || std::filesystem::is_directory(folder, ignored)) return;
  require_ok(system_->CreateDir(folder));
  sync(folder.parent_path());
}

std::shared_ptr<arrow::io::OutputStream> Files::create(const std::string& path) const {
  if (renew_) return std::make_shared<StagedStream>();
  make_folder_of(path);
  auto stream = value_of(system_->OpenOutputStream(bare(path)));
  if (is_local_ && is_private_) keep_from_others(bare(path));
  return stream;
}

void Files::finish(arrow::io::OutputStream& stream, const std::string& path) const {
  require_ok(stream.Close());
  if (const auto* staged = dynamic_cast<const StagedStream*>(&stream))
    require_ok(attempt([&] { return staged->upload(*system_, bare(path)); }));
  sync(bare(path));
  sync(folder_of(path));
}

void Files::write(const std::string& path, std::string_view bytes) const {
  const auto stream = create(path);
  require_ok(stream->Write(bytes));
  finish(*stream, path);
}

std::shared_ptr<arrow::io::RandomAccessFile> Files::open(const std::string& path) const {
  const auto file = attempt_for<std::shared_ptr<arrow::io::RandomAccessFile>>(
      [&] { return system_->OpenInputFile(bare(path)); });
  if (is_missing(file.status()))
    throw Error(ErrorKind::usage, printable(path) + " is gone", {},
                "restore it; or remove that table, and elek exports it anew");
  return value_of(file);
}

std::string Files::read(const std::string& path) const {
  return value_of(attempt_for<std::shared_ptr<arrow::Buffer>>(
                      [&]() -> arrow::Result<std::shared_ptr<arrow::Buffer>> {
                        ARROW_ASSIGN_OR_RAISE(const auto file, system_->OpenInputFile(bare(path)));
                        ARROW_ASSIGN_OR_RAISE(const std::int64_t size, file->GetSize());
                        return file->Read(size);
                      }))
      ->ToString();
}

std::map<std::string, std::int64_t> Files::list(const std::string& folder) const {
  arrow::fs::FileSelector selector;
  selector.base_dir = bare(folder);
  selector.recursive = true;
  const auto found = attempt_for<arrow::fs::FileInfoVector>([&] { return system_->GetFileInfo(selector); });
  std::map<std::string, std::int64_t> names;
  if (is_missing(found.status())) return names;
  for (const arrow::fs::FileInfo& info : value_of(found))
    if (info.IsFile()) names[info.path().substr(selector.base_dir.size() + 1)] = info.size();
  return names;
}

void Files::move(const std::string& from, const std::string& to) const {
  make_folder_of(to);
  require_ok(system_->Move(bare(from), bare(to)));
  sync(folder_of(to));
}

void Files::remove(const std::string& path) const {
  if (const arrow::Status status = attempt([&] { return system_->DeleteFile(bare(path)); });
      !is_missing(status))
    require_ok(status);
  if (is_local_) ::rmdir(folder_of(path).c_str());
}

}  // namespace elek::lake
