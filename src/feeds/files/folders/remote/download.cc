#include "feeds/files/folders/remote/download.h"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace elek {

void DownloadCopy::append(std::string_view bytes, std::int64_t announced) {
  const auto megabytes = [](std::uint64_t size) {
    return grouped(static_cast<std::int64_t>(size / mebibyte));
  };
  if (struct statvfs disk{}; size_ == 0 && announced > 0 && ::fstatvfs(file.descriptor(), &disk) == 0 &&
                             std::cmp_greater(announced, disk.f_bavail * disk.f_frsize))
    throw Error(ErrorKind::unavailable,
                fmt::format("the file has {} MB, and TMPDIR has room for {} MB",
                            megabytes(static_cast<std::uint64_t>(announced)),
                            megabytes(disk.f_bavail * disk.f_frsize)),
                {name_}, "free some space, or set TMPDIR to a larger disk");
  if (size_ + bytes.size() > bytes_max_ && std::cmp_greater(size_ + bytes.size(), announced))
    throw Error(
        ErrorKind::usage,
        fmt::format("the server has sent more than the limit of {} MB without saying how much will come",
                    megabytes(bytes_max_)),
        {name_}, "if the file is that large, raise the source's max_size");
  file.write(std::exchange(size_, size_ + bytes.size()), bytes);
}

}  // namespace elek
