#include "base/tape.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "base/resources.h"

namespace elek {

Tape::Tape(std::size_t memory_max) : memory_max_(std::max<std::size_t>(memory_max, 1)) {
  void* mapped = ::mmap(nullptr, memory_max_, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  memory_ = static_cast<char*>(mapped);
  // A fault for each small page costs more than filling it. Short tapes keep to small ones.
  constexpr std::size_t small = 2 * mebibyte;
  if (memory_max_ > 4 * small) ::madvise(memory_ + small, memory_max_ - small, MADV_HUGEPAGE);
}

Tape::~Tape() { ::munmap(memory_, memory_max_); }

void Tape::write(std::uint64_t offset, std::string_view bytes) {
  const std::string_view head = bytes.substr(0, offset < memory_max_ ? memory_max_ - offset : 0);
  if (!head.empty()) std::ranges::copy(head, memory_ + offset);
  if (head.size() == bytes.size()) return;
  std::unique_lock lock(opening_);
  const File& file = overflow_ ? *overflow_ : overflow_.emplace(File::temporary());
  lock.unlock();
  file.write(offset + head.size() - memory_max_, bytes.substr(head.size()));
}

Tape::Extent Tape::append(std::string_view bytes) {
  const Extent extent = reserve(bytes.size());
  write(extent.offset, bytes);
  return extent;
}

void Tape::read(std::uint64_t offset, std::span<char> out) const {
  const std::size_t head = std::min<std::size_t>(out.size(), offset < memory_max_ ? memory_max_ - offset : 0);
  if (head != 0) std::copy_n(memory_ + offset, head, out.data());
  const std::span<char> rest = out.subspan(head);
  if (rest.empty()) return;
  if (!overflow_ || overflow_->read(offset + head - memory_max_, rest) != rest.size())
    throw Error(ErrorKind::unavailable, "a temporary file is shorter than what was written to it");
}

std::string_view Tape::view(Extent extent, std::string& spare) const {
  if (extent.offset + extent.size <= memory_max_) return {memory_ + extent.offset, extent.size};
  spare.resize(extent.size);
  read(extent.offset, spare);
  return spare;
}

}  // namespace elek
