#include "merge/sort/row_sorter.h"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/resources.h"

namespace elek {
namespace {

using Prefix = unsigned __int128;

constexpr std::size_t block_bytes = 256 * kibibyte;

// Reads past a short key, which the padding of a Buffer allows.
Prefix prefix_of(const char* record) {
  const Record whole = Record::at(record);
  const Prefix bytes = (Prefix{std::byteswap(load<std::uint64_t>(whole.row_start))} << 64U) |
                       std::byteswap(load<std::uint64_t>(whole.row_start + 8));
  return whole.header.key_size >= 16 ? bytes : bytes & ~(~Prefix{0} >> (8 * whole.header.key_size));
}

bool precedes(const char* first, const char* second) {
  const Record a = Record::at(first);
  const Record b = Record::at(second);
  const int order = a.key().compare(b.key());
  return order != 0 ? order < 0 : a.header.line < b.header.line;
}

}  // namespace

char* RowSorter::Writer::room(std::size_t row_size_max) {
  const std::size_t size = sizeof(Record::Header) + row_size_max;
  if (used() + size > capacity_) flush();
  // Past a small input, take the whole buffer at once instead of copying it as it grows.
  const bool large = records_.size() > block_bytes && records_.size() + size < capacity_;
  return records_.room(large ? capacity_ - records_.size() : size) + sizeof(Record::Header);
}

void RowSorter::Writer::add(const Record::Header& header) {
  records_.grow_to(store(records_.data() + records_.size(), header) + header.row_size);
  ++count_;
}

void RowSorter::Writer::add(Record::Header header, std::string_view row) {
  header.row_size = static_cast<std::uint32_t>(row.size());
  std::ranges::copy(row, room(row.size()));
  add(header);
}

void RowSorter::Writer::flush_if_nearly_full() {
  if (used() > capacity_ / 16 * 15) flush();
}

// Deals the entries into buckets by the leading bits in which they differ, until few are left in each.
void RowSorter::Writer::sort(std::span<Entry> entries, std::span<Entry> spare) {
  const auto prefix = [](const Entry& entry) { return (Prefix{entry.high} << 64U) | entry.low; };
  Prefix differing = 0;
  if (entries.size() > 24)
    for (const Entry& entry : entries) differing |= prefix(entry) ^ prefix(entries[0]);
  if (differing == 0) {
    std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
      return prefix(a) != prefix(b) ? prefix(a) < prefix(b) : precedes(a.record, b.record);
    });
    return;
  }
  const int bits = std::min(std::bit_width(entries.size()), 11);
  const int shift = std::max(std::bit_width(differing) - bits, 0);
  std::vector<std::uint32_t> ends(1UZ << bits);
  const auto bucket = [&](const Entry& entry) {
    return static_cast<std::size_t>(prefix(entry) >> shift) & (ends.size() - 1);
  };
  for (const Entry& entry : entries) ++ends[bucket(entry)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  for (const Entry& entry : entries) spare[ends[bucket(entry)]++] = entry;
  std::copy_n(spare.begin(), entries.size(), entries.begin());
  for (std::size_t start = 0; const std::size_t end : ends) {
    if (end - start > 1) sort(entries.subspan(start, end - start), spare);
    start = end;
  }
}

void RowSorter::Writer::flush() {
  if (count_ == 0) return;
  Run run{sorter_->spill_.reserve(records_.size()), 0};
  entries_.clear();
  entries_.reserve(count_);
  for_each_record(records_.view(), [&](const Record& record) {
    const Prefix prefix = prefix_of(record.bytes().begin());
    entries_.push_back({static_cast<std::uint64_t>(prefix >> 64U), static_cast<std::uint64_t>(prefix),
                        record.bytes().begin()});
    run.largest_record = std::max(run.largest_record, record.size());
  });
  spare_.resize(count_);
  sort(entries_, spare_);

  Buffer block;
  std::uint64_t offset = run.extent.offset;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    if (index + 16 < entries_.size()) __builtin_prefetch(entries_[index + 16].record);
    block.append(Record::at(entries_[index].record).bytes());
    if (block.size() < block_bytes && index + 1 < entries_.size()) continue;
    sorter_->spill_.write(std::exchange(offset, offset + block.size()), block.view());
    block.clear();
  }
  records_.clear();
  count_ = 0;
  const std::scoped_lock lock(sorter_->adding_);
  sorter_->runs_.push_back(run);
}

RowSorter::RowSorter(std::size_t memory, std::size_t writers) : memory_(memory), spill_(memory / 2) {
  // Longer runs sort slower, outside the cache, than they save in the merge.
  const std::size_t capacity = std::min(memory / 2 / writers, 32 * mebibyte);
  writers_.reserve(writers);
  while (writers_.size() < writers) writers_.emplace_back(*this, capacity);
}

std::size_t RowSorter::size() const {
  std::size_t size = spill_.size();
  for (const Writer& writer : writers_) size += writer.records_.size();
  return size;
}

std::size_t RowSorter::buffer_for(const Run& run) { return std::max(run.largest_record, 16 * kibibyte); }

// Reading holds one record of each run in memory. Too many runs, or huge records, take extra passes.
void RowSorter::merge_until_readable() {
  for (;;) {
    std::size_t count = 0;
    for (std::size_t needed = 0; count < runs_.size(); ++count) {
      needed += buffer_for(runs_[count]);
      if (needed > memory_ / 2 && count >= 2) break;
    }
    if (count == runs_.size()) return;

    const std::span<const Run> group = std::span(runs_).first(count);
    Run merged{spill_.reserve(0), std::ranges::max(group, {}, &Run::largest_record).largest_record};
    Reader reader(spill_, group, memory_ / 2);
    for (Buffer block; reader.read(block); stop_if_interrupted())
      merged.extent.size += spill_.append(block.view()).size;
    runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(count));
    runs_.push_back(merged);
  }
}

void RowSorter::end_writing() {
  const bool large = !runs_.empty() && !writers_.empty();
  parallel_for(large ? std::max<std::size_t>(writers_.size(), 1) : 1, writers_.size(),
               [&](std::size_t index) { writers_[index].flush(); });
  writers_.clear();
  // The store allocates in its own ways, and could not use what these have left.
  if (large) ::malloc_trim(0);
  merge_until_readable();
  if (large) spill_.shrink();
}

void RowSorter::shrink() {
  end_writing();
  spill_.shrink();
}

RowSorter::Reader RowSorter::read(std::size_t block_size) {
  end_writing();
  return {spill_, runs_, memory_ / 8, block_size};
}

RowSorter::Reader::Reader(const SpillBuffer& spill, std::span<const Run> runs, std::size_t memory,
                          std::size_t block_size)
    : spill_(&spill), block_size_(std::max(block_size, block_bytes)) {
  cursors_.reserve(runs.size());
  for (const Run& run : runs) {
    const std::size_t size = std::max(buffer_for(run), std::min(memory / runs.size(), block_bytes / 4));
    Head head{.cursor = &cursors_.emplace_back(run.extent, size)};
    if (advance(head)) heap_.push_back(head);
  }
  for (std::size_t index = heap_.size() / 2; index-- > 0;) sift_down(index);
}

bool RowSorter::Reader::advance(Head& head) {
  Cursor& cursor = *head.cursor;
  const std::size_t left = cursor.buffer.size() - cursor.next;
  if (left < sizeof(Record::Header) || left < Record::at(cursor.buffer.data() + cursor.next).size()) {
    if (cursor.unread.size == 0) return false;
    // Reads again the part of a record with which the buffer ended.
    cursor.unread = {cursor.unread.offset - left, cursor.unread.size + left};
    const std::size_t size = std::min(cursor.buffer_size, cursor.unread.size);
    cursor.buffer.clear();
    char* room = cursor.buffer.room(size);
    spill_->read(cursor.unread.offset, {room, size});
    cursor.buffer.grow_to(room + size);
    cursor.unread = {cursor.unread.offset + size, cursor.unread.size - size};
    cursor.next = 0;
  }
  head.record = cursor.buffer.data() + cursor.next;
  head.prefix = prefix_of(head.record);
  cursor.next += Record::at(head.record).size();
  return true;
}

void RowSorter::Reader::sift_down(std::size_t index) {
  const auto less = [](const Head& a, const Head& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : precedes(a.record, b.record);
  };
  const Head sinking = heap_[index];
  for (std::size_t child = 0; (child = (2 * index) + 1) < heap_.size(); index = child) {
    if (child + 1 < heap_.size()) child += less(heap_[child + 1], heap_[child]) ? 1 : 0;
    if (!less(heap_[child], sinking)) break;
    heap_[index] = heap_[child];
  }
  heap_[index] = sinking;
}

bool RowSorter::Reader::read(Buffer& block) {
  block.clear();
  while (!heap_.empty() && block.size() < block_size_) {
    block.append(Record::at(heap_[0].record).bytes());
    if (!advance(heap_[0])) {
      heap_[0] = heap_.back();
      heap_.pop_back();
    }
    if (!heap_.empty()) sift_down(0);
  }
  return block.size() != 0;
}

}  // namespace elek
