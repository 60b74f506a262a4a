#include "base/io/spill_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include <unistd.h>
#include "base/error.h"
#include "base/resources.h"

namespace elek {

SpillBuffer::SpillBuffer(std::size_t memory_max) : memory_max_(std::max<std::size_t>(memory_max, 1)) {}

void SpillBuffer::map_memory() {
  const std::scoped_lock lock(opening_);
  if (is_mapped_) return;
  const auto map = [&] {
    return ::mmap(nullptr, memory_max_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                  -1, 0);
  };
  void* mapped = map();
  // Under a limit on address space it spills sooner, and leaves room for the rest.
  for (; mapped == MAP_FAILED; mapped = map()) memory_max_ /= 8;
  if (memory_max_ == 0) throw std::bad_alloc();
  memory_ = static_cast<char*>(mapped);
  // A fault for each small page costs more than filling it. Short buffers keep to small ones.
  constexpr std::size_t small = 2 * mebibyte;
  if (memory_max_ > 4 * small) ::madvise(memory_ + small, memory_max_ - small, MADV_HUGEPAGE);
  is_mapped_ = true;
}

SpillBuffer::~SpillBuffer() {
  if (is_mapped_ && memory_max_ != 0) ::munmap(memory_, memory_max_);
}

void SpillBuffer::shrink() {
  if (!is_mapped_) return;
  // A small part of the whole saves little time by being in memory.
  if (overflow_ && memory_max_ != 0 && size_ > 8 * memory_max_) {
    overflow_->write(0, {memory_, memory_max_});
    ::munmap(memory_, std::exchange(memory_max_, 0));
  }
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::size_t kept = ((size_ / page) + 1) * page;
  if (kept < memory_max_) ::munmap(memory_ + kept, std::exchange(memory_max_, kept) - kept);
}

void SpillBuffer::write(std::uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) return;
  if (!is_mapped_) map_memory();
  const std::string_view head = bytes.substr(0, offset < memory_max_ ? memory_max_ - offset : 0);
  if (!head.empty()) std::ranges::copy(head, memory_ + offset);
  if (head.size() == bytes.size()) return;
  std::unique_lock lock(opening_);
  const File& file = overflow_ ? *overflow_ : overflow_.emplace(File::temporary());
  lock.unlock();
  file.write(offset + head.size(), bytes.substr(head.size()));
}

SpillBuffer::Extent SpillBuffer::append(std::string_view bytes) {
  const Extent extent = reserve(bytes.size());
  write(extent.offset, bytes);
  return extent;
}

void SpillBuffer::read(std::uint64_t offset, std::span<char> out) const {
  const std::size_t head = std::min<std::size_t>(out.size(), offset < memory_max_ ? memory_max_ - offset : 0);
  if (head != 0) std::copy_n(memory_ + offset, head, out.data());
  const std::span<char> rest = out.subspan(head);
  if (rest.empty()) return;
  if (!overflow_ || overflow_->read(offset + head, rest) != rest.size())
    throw Error(ErrorKind::unavailable, "a temporary file is shorter than what was written to it", {},
                "see that TMPDIR has room, and run again");
}

std::string_view SpillBuffer::view(Extent extent, std::string& spare) const {
  if (extent.offset + extent.size <= memory_max_) return {memory_ + extent.offset, extent.size};
  spare.resize(extent.size);
  read(extent.offset, spare);
  return spare;
}

}  // namespace elek
