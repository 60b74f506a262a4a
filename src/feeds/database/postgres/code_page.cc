#include "feeds/database/postgres/code_page.h"

#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/byte_stream.h"

namespace elek::database {

std::optional<CodePage> CodePage::of(std::string_view encoding) {
  if (!encoding.starts_with("WIN") && !encoding.starts_with("ISO_") && encoding != "LATIN3")
    return std::nullopt;
  CodePage page;
  page.name = encoding;
  const std::string usual_name = replace_all(replace_all(page.name, "WIN", "CP"), "_", "-");
  if (!is_known_encoding(usual_name)) return std::nullopt;
  for (unsigned byte = 128; std::string& character : page.upper_half_) {
    character = to_utf8(std::string(1, static_cast<char>(byte++)), usual_name);
    if (character.size() == 1) character = "\xff";
  }
  return page;
}

std::string_view CodePage::decode(std::string_view bytes, std::string& spare) const {
  if (is_ascii(bytes)) return bytes;
  spare.clear();
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    code < 128 ? spare += byte : spare += upper_half_[code - 128];
  }
  return spare;
}

}  // namespace elek::database
