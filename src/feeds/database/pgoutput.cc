#include "feeds/database/pgoutput.h"

#include <fmt/format.h>

#include <bit>

#include "base/buffer.h"
#include "base/error.h"

namespace elek::database {
namespace {

constexpr Micros postgres_epoch = 10'957 * day;

class MessageBytes {
 public:
  explicit MessageBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t count) {
    if (count > rest_.size())
      throw Error(ErrorKind::unavailable, "a message of the source's log is cut short", {}, "run again");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  template <typename T>
  T number() {
    return std::byteswap(load<T>(take(sizeof(T)).begin()));
  }
  char letter() { return take(1)[0]; }
  std::string_view name() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

  void read_row(std::vector<LogMessage::Cell>& cells) {
    using enum LogMessage::Cell::Kind;
    for (auto count = number<std::uint16_t>(); count > 0; --count) {
      const char tag = letter();
      cells.push_back(tag == 'n' || tag == 'u' ? LogMessage::Cell{tag == 'n' ? null : unchanged}
                                               : LogMessage::Cell{text, take(number<std::uint32_t>())});
    }
  }

  std::string read_signature() {
    name();
    name();
    letter();
    std::string signature;
    for (auto count = number<std::uint16_t>(); count > 0; --count) {
      letter();
      const std::string_view column = name();
      const auto type = number<std::uint32_t>();
      signature += column_signature(column, type, number<std::int32_t>());
    }
    return signature;
  }

 private:
  std::string_view rest_;
};

}  // namespace

void LogMessage::read(std::string_view bytes) {
  MessageBytes in(bytes);
  kind = Kind::other;
  relations.clear();
  old_row.clear();
  new_row.clear();
  if (in.letter() == 'k') {
    kind = Kind::keepalive;
    lsn = in.number<std::int64_t>();
    wants_reply = in.take(9).back() != 0;
    return;
  }
  in.take(24);
  switch (const char tag = in.letter()) {
    case 'B':
      kind = Kind::begin;
      lsn = in.number<std::int64_t>();
      time = std::clamp<Micros>(in.number<Micros>(), 0, latest_moment - postgres_epoch) + postgres_epoch;
      break;
    case 'C':
      kind = Kind::commit;
      in.take(9);
      lsn = in.number<std::int64_t>();
      break;
    case 'R':
      kind = Kind::relation;
      relations.push_back(in.number<std::uint32_t>());
      signature = in.read_signature();
      break;
    case 'T': {
      kind = Kind::truncate;
      auto count = in.number<std::uint32_t>();
      for (in.letter(); count > 0; --count) relations.push_back(in.number<std::uint32_t>());
      break;
    }
    case 'I':
    case 'U':
    case 'D': {
      kind = tag == 'I' ? Kind::insert : tag == 'U' ? Kind::update : Kind::remove;
      relations.push_back(in.number<std::uint32_t>());
      const bool has_old_row = in.letter() != 'N';
      if (has_old_row) in.read_row(old_row);
      if (kind == Kind::remove) break;
      if (has_old_row) in.letter();
      in.read_row(new_row);
      break;
    }
    default: break;
  }
}

std::string column_signature(std::string_view name, std::uint32_t type, std::int32_t modifier) {
  return fmt::format("{} {} {};", name, type, modifier);
}

std::string status_message(std::int64_t received, std::int64_t confirmed, bool wants_reply) {
  std::string message(1 + (4 * sizeof(std::int64_t)) + 1, 'r');
  char* out = &message[1];
  for (const std::int64_t number : {received, confirmed, confirmed, now() - postgres_epoch})
    out = store(out, std::byteswap(number));
  *out = wants_reply ? 1 : 0;
  return message;
}

std::string lsn_text(std::int64_t lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xffff'ffff); }

}  // namespace elek::database
