#pragma once

#include <cstdint>
#include <string_view>

namespace elek {

// Hears how far a command has come. Calls come from any thread, one at a time.
class Observer {
 public:
  virtual ~Observer() = default;
  // `doing` is "reading" or "writing".
  virtual void progress(std::string_view /*doing*/, std::string_view /*batch*/, std::uint64_t /*done*/,
                        std::uint64_t /*total*/) {}
};

}  // namespace elek
