#include "merge/sort/row_hashes.h"

#include <utility>

#include "base/quick_hash.h"

namespace elek {
namespace {

// A number or null has one pattern of bits.
Value plain(Value value, Storage storage) {
  return storage == Storage::real && !value.is_null() ? Value::real(value.real() + 0.0) : value;
}

}  // namespace

[[gnu::flatten]] void hash_rows(const Chunk& chunk, const RowLayout& layout,
                                std::vector<RepeatFinder::Entry>& entries) {
  const std::size_t width = layout.key().size();
  std::vector<UInt128> keys(chunk.rows() * width);
  for (std::size_t index = 0; index < width; ++index) {
    const Storage storage = layout.key()[index].storage;
    std::size_t cell = index;
    for (const Value value : chunk.columns[layout.key()[index].source].values)
      keys[std::exchange(cell, cell + width)] = storage == Storage::text && !value.is_null()
                                                    ? quick_hash_128(value.text())
                                                    : std::bit_cast<UInt128>(plain(value, storage));
  }
  entries.resize(chunk.rows());
  for (std::size_t row = 0; row < entries.size(); ++row) {
    const UInt128 hash =
        quick_hash_128({reinterpret_cast<const char*>(&keys[row * width]), width * sizeof(UInt128)});
    entries[row] = {static_cast<std::uint64_t>(hash >> 64U), static_cast<std::uint64_t>(hash), 0, 0};
  }
  for (const RowLayout::Slot& slot : layout.compared()) {
    const Storage storage = slot.storage;
    RepeatFinder::Entry* entry = entries.data();
    for (const Value value : chunk.columns[slot.source].values) {
      // The bits of null have a NUL, which no text has.
      const Value bits = plain(value, storage);
      entry->content = storage == Storage::text && !value.is_null()
                           ? quick_hash(value.text(), entry->content)
                           : quick_hash({reinterpret_cast<const char*>(&bits), sizeof bits}, entry->content);
      ++entry;
    }
  }
}

}  // namespace elek
