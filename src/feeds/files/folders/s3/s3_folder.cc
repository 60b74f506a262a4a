#include <arrow/buffer.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <cstdlib>
#include <mutex>

#include <arrow/util/io_util.h>
#include <algorithm>
#include "base/error.h"
#include "base/interrupt.h"
#include "base/net/certificates.h"
#include "base/resources.h"
#include "base/unicode.h"
#include "feeds/files/folders/folder.h"

namespace elek {
namespace {

constexpr std::string_view scheme = "s3://";

void verify(const arrow::Status& status) {
  if (!status.ok())
    throw Error(ErrorKind::unavailable, "S3: " + printable(status.message()), {},
                "check the bucket, the network and the AWS_ variables");
}

// Arrow loses the name InvalidObjectState. It shows as its number, as a denial, or as an answer that is
// longer than the object.
bool is_withheld(const arrow::Status& status) {
  return std::ranges::any_of(std::array{"[code 136]", "ACCESS_DENIED", "Failed to flush response stream"},
                             [&](const char* sign) { return status.message().contains(sign); });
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

std::shared_ptr<arrow::fs::FileSystem> connect(const S3Login& login) {
  static std::once_flag started;
  std::call_once(started, [&] {
    // With keys at hand, the SDK would still ask the instance metadata service for a region.
    if (!login.key_id.empty() || !variable({"AWS_ACCESS_KEY_ID"}).empty())
      ::setenv("AWS_EC2_METADATA_DISABLED", "true", 0);
    verify(arrow::fs::Initialize({.tls_ca_file_path = certificate_file()}));
    if (!arrow::fs::IsS3Initialized()) verify(arrow::fs::InitializeS3({arrow::fs::S3LogLevel::Off}));
  });
  arrow::fs::S3Options options = login.key_id.empty() ? arrow::fs::S3Options::Defaults()
                                                      : arrow::fs::S3Options::FromAccessKey(
                                                            login.key_id, login.secret, login.session_token);
  options.region = !login.region.empty() ? login.region : variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  options.endpoint_override = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  // A catalog may know the server by a name that only it can reach.
  if (options.endpoint_override.empty()) options.endpoint_override = login.endpoint;
  options.background_writes = false;
  options.allow_delayed_open = true;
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

class S3Folder final : public WalkedFolder {
 public:
  using WalkedFolder::WalkedFolder;

  // Works on a copy, since a file is read more than once.
  [[nodiscard]] File open(const std::string& name) const override {
    if (!examine(name)) throw Error(ErrorKind::input, "the object is gone");
    const auto object = take(service().OpenInputStream(name.substr(scheme.size())));
    File copy = File::temporary();
    for (std::uint64_t offset = 0;; stop_if_interrupted()) {
      const auto read = object->Read(8 * mebibyte);
      if (is_withheld(read.status()))
        throw Error(ErrorKind::input, "the server does not hand it out", {},
                    "if it lies in an archive storage class, restore it", Fault::archived);
      const auto block = take(read);
      if (block->size() == 0) return copy;
      copy.write(offset, std::string_view(*block));
      offset += static_cast<std::uint64_t>(block->size());
    }
  }

  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const std::string path = name.substr(scheme.size());
    const auto info = service().GetFileInfo(path);
    if (info.ok()) return info->IsFile() ? std::optional(describe(*info)) : std::nullopt;
    // Under a policy that is scoped to a prefix, a missing object is forbidden too.
    if (!info.status().message().contains("ACCESS_DENIED") ||
        std::ranges::contains(objects_in(path.substr(0, path.rfind('/')), false), name, &SourceFile::name))
      verify(info.status());
    return std::nullopt;
  }

 protected:
  [[nodiscard]] std::vector<SourceFile> walk() const override {
    const std::string& root = pattern().root();
    return objects_in(root.substr(scheme.size(), root.size() - scheme.size() - 1), pattern().has_folders());
  }

 private:
  // It asks about nothing but the prefix, which may be all that the policy allows.
  std::vector<SourceFile> objects_in(std::string prefix, bool recursive) const {
    arrow::fs::FileSelector selector;
    selector.base_dir = std::move(prefix);
    selector.recursive = recursive;
    const auto found = service().GetFileInfo(selector);
    // An empty prefix does not exist, but a missing bucket is another error, and no empty source.
    if (arrow::internal::ErrnoFromStatus(found.status()) == ENOENT) return {};
    std::vector<SourceFile> files;
    for (const arrow::fs::FileInfo& info : take(found))
      if (info.IsFile()) files.push_back(describe(info));
    return files;
  }

  arrow::fs::FileSystem& service() const { return *(service_ ? service_ : service_ = connect({})); }

  mutable std::shared_ptr<arrow::fs::FileSystem> service_;
};

std::unique_ptr<Folder> open_bucket(FilePattern pattern) {
  return std::make_unique<S3Folder>(std::move(pattern));
}

void finalize_s3() {
  if (arrow::fs::IsS3Initialized()) std::ignore = arrow::fs::EnsureS3Finalized();
}

}  // namespace

extern "C" const S3Module elek_module{open_bucket, connect, finalize_s3};

}  // namespace elek
