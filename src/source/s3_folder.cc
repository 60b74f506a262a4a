#include <arrow/buffer.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <cstdlib>
#include <mutex>

#include "base/certificates.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/unicode.h"
#include "source/folder.h"

namespace elek {
namespace {

constexpr std::string_view scheme = "s3://";

void verify(const arrow::Status& status) {
  if (!status.ok())
    throw Error(ErrorKind::unavailable, "S3: " + printable(status.message()), {},
                "check the bucket, the network and the AWS_ variables");
}

template <typename T>
T take(arrow::Result<T> result) {
  verify(result.status());
  return std::move(result).ValueUnsafe();
}

std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names)
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  return {};
}

std::shared_ptr<arrow::fs::S3FileSystem> connect() {
  static std::once_flag started;
  std::call_once(started, [] {
    // With keys at hand, the SDK would still ask the instance metadata service for a region.
    if (!variable({"AWS_ACCESS_KEY_ID"}).empty()) ::setenv("AWS_EC2_METADATA_DISABLED", "true", 0);
    verify(arrow::fs::Initialize({.tls_ca_file_path = certificate_file()}));
    verify(arrow::fs::EnsureS3Initialized());
  });
  arrow::fs::S3Options options = arrow::fs::S3Options::Defaults();
  options.region = variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  options.endpoint_override = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  options.connect_timeout = 10;
  options.request_timeout = 60;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsStandardRetryStrategy(3);
  return take(arrow::fs::S3FileSystem::Make(options));
}

SourceFile describe(const arrow::fs::FileInfo& info) {
  // A listing may give milliseconds, but a single object only seconds.
  const Micros modified =
      std::chrono::floor<std::chrono::seconds>(info.mtime()).time_since_epoch().count() * second;
  return {
      .name = std::string(scheme) + info.path(),
      .modified = modified,
      .stamp = std::abs(now() - modified) > 2 * second ? fmt::format("{}:{}", info.size(), modified) : ""};
}

class S3Folder final : public Folder {
 public:
  using Folder::Folder;

  // Works on a copy, since a file is read more than once.
  [[nodiscard]] File open(const std::string& name) const override {
    if (!examine(name)) throw Error(ErrorKind::input, "the object is gone");
    const auto object = take(service().OpenInputStream(name.substr(scheme.size())));
    File copy = File::temporary();
    for (std::uint64_t offset = 0;; stop_if_interrupted()) {
      const auto block = take(object->Read(8 * mebibyte));
      if (block->size() == 0) return copy;
      copy.write(offset, std::string_view(*block));
      offset += static_cast<std::uint64_t>(block->size());
    }
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const arrow::fs::FileInfo info = take(service().GetFileInfo(name.substr(scheme.size())));
    return info.IsFile() ? std::optional(describe(info)) : std::nullopt;
  }

 protected:
  [[nodiscard]] std::vector<SourceFile> walk() const override {
    arrow::fs::FileSelector selector;
    selector.base_dir = pattern().root().substr(scheme.size());
    selector.base_dir.pop_back();
    selector.recursive = pattern().has_folders();
    // An empty prefix does not exist, but a missing bucket is no empty source.
    selector.allow_not_found = true;
    const std::string bucket = selector.base_dir.substr(0, selector.base_dir.find('/'));
    std::vector<SourceFile> files;
    for (const arrow::fs::FileInfo& info : take(service().GetFileInfo(selector)))
      if (info.IsFile()) files.push_back(describe(info));
    if (files.empty() && !take(service().GetFileInfo(bucket)).IsDirectory())
      verify(arrow::Status::IOError("there is no bucket ", bucket));
    return files;
  }

 private:
  arrow::fs::S3FileSystem& service() const { return *(service_ ? service_ : service_ = connect()); }

  mutable std::shared_ptr<arrow::fs::S3FileSystem> service_;
};

}  // namespace

std::unique_ptr<Folder> open_s3_folder(FilePattern pattern) {
  return std::make_unique<S3Folder>(std::move(pattern));
}

void close_s3() {
  if (arrow::fs::IsS3Initialized()) arrow::fs::EnsureS3Finalized().Warn();
}

}  // namespace elek
