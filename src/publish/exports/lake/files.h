#pragma once

#include <arrow/filesystem/type_fwd.h>
#include <arrow/io/type_fwd.h>
#include <arrow/result.h>

#include "feeds/files/folders/folder.h"

namespace elek::lake {

// Each throws the Error that the status means.
void require_ok(const arrow::Status& status);
template <typename T>
T value_of(arrow::Result<T> result) {
  require_ok(result.status());
  return std::move(result).ValueUnsafe();
}

// A disk or S3. A path is absolute, or starts with file: or s3://. What is written survives a loss of power.
class Files {
 public:
  // Throws a usage Error if `location` is of another kind.
  // On a disk, others cannot read private files. `renew` gives new keys, for a login that expires.
  Files(std::string_view location, bool is_private, const S3Login& login = {},
        std::function<S3Login()> renew = {});

  [[nodiscard]] std::shared_ptr<arrow::io::OutputStream> create(const std::string& path) const;
  void finish(arrow::io::OutputStream& stream, const std::string& path) const;
  void write(const std::string& path, std::string_view bytes) const;
  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) const;
  [[nodiscard]] std::string read(const std::string& path) const;
  // The sizes of all files below it, by their names relative to it. None if there is no such folder.
  [[nodiscard]] std::map<std::string, std::int64_t> list(const std::string& folder) const;
  void move(const std::string& from, const std::string& to) const;
  // Also the folder, if it is left empty. A file that is gone already is no fault.
  void remove(const std::string& path) const;

 private:
  // Tries once more with new keys, if it fails and there are any.
  arrow::Status attempt(const std::function<arrow::Status()>& work) const;
  template <typename T>
  arrow::Result<T> attempt_for(const std::function<arrow::Result<T>()>& work) const;
  void make_folder_of(const std::string& path) const;
  void sync(const std::filesystem::path& path) const;

  bool is_local_;
  bool is_private_;
  std::function<S3Login()> renew_;
  mutable std::shared_ptr<arrow::fs::FileSystem> system_;
};

}  // namespace elek::lake
