#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <string>

namespace elek {

// A record whose rows are spelt with only one of its elements, so that each can be judged again by itself.
struct SplitRecord {
  SplitRecord(std::string_view record, std::string_view list, std::string_view key) : whole(record) {
    const bool lies_within =
        std::greater_equal()(list.begin(), record.begin()) && std::less_equal()(list.end(), record.end());
    list_at = lies_within ? static_cast<std::size_t>(list.begin() - record.begin())
                          : record.find(list, record.contains(key) ? record.find(key) : 0);
    list_size = list_at != std::string_view::npos ? list.size() : 0;
  }

  void render(std::string_view element, std::string& out) const {
    if (element.empty() || list_size == 0) return void(out += whole);
    out += fmt::format("{}[{}]{}", whole.substr(0, list_at), element, whole.substr(list_at + list_size));
  }
  [[nodiscard]] std::size_t repeated_bytes(std::size_t elements) const {
    return (whole.size() - list_size) * (std::max(elements, 1UZ) - 1);
  }

  std::string_view whole;
  std::size_t list_at;
  std::size_t list_size;
};

}  // namespace elek
