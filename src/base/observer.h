#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace elek {

// Something that has happened, for a log.
struct Notice {
  enum class Level : std::uint8_t { debug, info, warning, error };
  using Field = std::pair<std::string_view, std::variant<std::int64_t, std::string>>;

  Level level;
  std::string_view event;  // such as batch_committed
  std::string message;
  std::vector<Field> fields;
};

// Hears how far a command has come. Calls come from any thread, one at a time.
class Observer {
 public:
  virtual ~Observer() = default;
  // `doing` is "reading" or "writing".
  virtual void progress(std::string_view /*doing*/, std::string_view /*batch*/, std::uint64_t /*done*/,
                        std::uint64_t /*total*/) {}
  virtual void notice(const Notice& /*notice*/) {}
};

}  // namespace elek
