// Bad rows are data and never pass through here. An Error ends a batch or a command; a broken
// invariant ends the process.
#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>

namespace elek {

enum class ErrorKind : std::uint8_t {
  usage,        // the command, pipeline or contract is wrong
  input,        // a data file is at fault, and its batch is held
  unavailable,  // a store, disk or service failed; trying again may work
  interrupted,
};

// The failures that a caller can do something about.
enum class Fault : std::uint8_t {
  other,
  constraint,
  memory,
  memory_or_disk,
  past_a_limit,
  archived,
  refused,
  busy  // another process has the store
};

struct Place {
  std::string file;
  std::int64_t line = 0;  // from 1; 0 if unknown
  std::int64_t column = 0;

  // "file:line:column: text", with as much of the place as is known.
  [[nodiscard]] std::string prefix(const std::string& text) const;
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, Place place = {}, std::string hint = {},
        Fault fault = Fault::other);

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] bool may_lack_memory() const {
    return fault_ == Fault::memory || fault_ == Fault::memory_or_disk;
  }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }
  // Where, what and how to mend it, on one line.
  [[nodiscard]] std::string describe() const;

 private:
  ErrorKind kind_;
  Fault fault_;
  Place place_;
  std::string hint_;
};

[[noreturn]] void broken_invariant(const char* what, std::source_location where);

// Checked in release builds too: stopping is better than committing a wrong count.
inline void invariant(bool holds, const char* what,
                      std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    broken_invariant(what, where);
}

}  // namespace elek
