#pragma once

#include "base/io/file.h"
#include "base/resources.h"
#include "base/time/calendar.h"

namespace elek {

struct DownloadLimits {
  Micros silence = minute;
  std::uint64_t unannounced_bytes = 1024 * mebibyte;  // of a file whose length the server has not said
  std::uint64_t expanded_bytes = 0;  // that any file may expand to, if the source allows more than is usual
};

// A temporary file that a server fills, and cannot fill without end.
class DownloadCopy {
 public:
  // `name` is for messages.
  DownloadCopy(std::string name, const DownloadLimits& limits)
      : name_(std::move(name)), bytes_max_(limits.unannounced_bytes) {}

  // `announced` is the whole length, or -1. Throws an Error past a limit.
  void append(std::string_view bytes, std::int64_t announced = -1);

  File file = File::temporary();

 private:
  std::string name_;
  std::uint64_t bytes_max_;
  std::uint64_t size_ = 0;
};

}  // namespace elek
