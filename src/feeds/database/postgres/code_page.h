#pragma once

#include <array>
#include <optional>
#include <string>

namespace elek::database {

// A server's encoding in which some bytes are no character, as 0x81 is none in WIN1252. The server stores
// such a byte, but refuses to convert the table or the log that has it. Decoded here, it costs only its row.
class CodePage {
 public:
  // By PostgreSQL's name. Nothing for any other encoding.
  static std::optional<CodePage> of(std::string_view encoding);

  // A byte that is no character becomes one that is no UTF-8.
  std::string_view decode(std::string_view bytes, std::string& spare) const;

  std::string name;

 private:
  std::array<std::string, 128> upper_half_;
};

}  // namespace elek::database
