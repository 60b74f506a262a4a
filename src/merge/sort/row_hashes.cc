#include "merge/sort/row_hashes.h"

#include <utility>

#include "base/quick_hash.h"

namespace elek {
namespace {

// A number or null has one pattern of bits.
UInt128 bits_of(Value value, Storage storage) {
  return std::bit_cast<UInt128>(storage == Storage::real && !value.is_null() ? Value::real(value.real() + 0.0)
                                                                             : value);
}

constexpr std::size_t short_text_max = 12;

// A short text is its own hash. The loads overlap, so that hardly a branch depends on its length.
UInt128 bits_of(std::string_view text) {
  const std::size_t size = text.size();
  if (size > short_text_max) return quick_hash_128(text);
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(text.begin() + at)}; };
  const auto word = [&](std::size_t at) { return std::uint64_t{load<std::uint32_t>(text.begin() + at)}; };
  if (size < 4)
    return size == 0 ? 0 : byte(0) | (byte(size / 2) << 8U) | (byte(size - 1) << 16U) | (size << 24U);
  return (UInt128{word(size - 4) | (size << 32U)} << 64U) | word(0) | (word((size - 4) / 2) << 32U);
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
      keys[std::exchange(cell, cell + width)] =
          storage == Storage::text && !value.is_null() ? bits_of(value.text()) : bits_of(value, storage);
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
      // Bits have a NUL, which no text has.
      const bool is_text = storage == Storage::text && !value.is_null();
      if (is_text && value.text().size() > short_text_max) {
        entry->content = quick_hash(value.text(), entry->content);
      } else {
        const UInt128 bits = is_text ? bits_of(value.text()) : bits_of(value, storage);
        entry->content = quick_hash({reinterpret_cast<const char*>(&bits), sizeof bits}, entry->content);
      }
      ++entry;
    }
  }
}

}  // namespace elek
