#include "store/postgres/errors.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include <fmt/format.h>
#include <libpq-fe.h>
#include "base/text.h"
#include "base/unicode.h"
#include "store/store.h"

namespace elek::postgres {
namespace {

std::string first_line(std::string_view message) {
  return printable(trim(message.substr(0, message.find('\n'))));
}

}  // namespace

Error error_for(std::string_view state, const std::string& message, const std::string& store) {
  const auto error = [&](ErrorKind kind, const char* hint) {
    return Error(kind, first_line(message), {store}, hint);
  };
  const std::string_view family = state.substr(0, 2);
  if (state == "22003" && message.contains("underflow"))
    return {ErrorKind::input, "a result is too near 0 for its type"};
  if (state == "22003" || state == "22008" || message.contains("\"no date "))
    return {ErrorKind::input, too_large};
  if (state == "22P02" || state == "22007") return {ErrorKind::input, cannot_be_cast};
  if (state == "22012") return {ErrorKind::input, first_line(message)};
  if (family == "22")
    return {ErrorKind::input, fmt::format("the store cannot work with a value (SQLSTATE {})", state)};
  if (state == "55P03")
    return {ErrorKind::unavailable,
            "another process is writing to the store",
            {store},
            "run again, or raise lock_timeout",
            Fault::busy};
  if (state == "53100") return error(ErrorKind::unavailable, "free some space and run again");
  if (state == "25006") return error(ErrorKind::unavailable, "is the server a standby?");
  if (state == "42501")
    return error(
        ErrorKind::usage,
        "grant it to elek's user, who needs CREATE and TEMP on the database and CREATE on the schema");
  if (state == "2BP01" || (state == "0A000" && message.contains("view")))
    return error(ErrorKind::usage, "drop or change the view that reads it");
  if (state == "55000" && message.contains("replica identity"))
    return error(ErrorKind::usage,
                 "give the table a primary key, or run ALTER TABLE ... REPLICA IDENTITY FULL");
  if (family == "54")
    return error(ErrorKind::usage, "load fewer columns into this table, or drop an index of your own");
  if (family == "23") return store_error(Fault::constraint, message, {store});
  if (family == "42") return error(ErrorKind::usage, changed_by_others);
  constexpr std::array<std::string_view, 8> passing{"", "08", "25", "40", "53", "57", "58", "XX"};
  return std::ranges::contains(passing, family) ? error(ErrorKind::unavailable, "run again")
                                                : error(ErrorKind::usage, "");
}

Error connection_error(const std::string& message, const std::string& store) {
  constexpr std::array lasting{"password", "does not exist",    "pg_hba.conf", "certificate",
                               "invalid ", "permission denied", "support SSL"};
  if (std::ranges::any_of(lasting, [&](const char* words) { return message.contains(words); }))
    return {ErrorKind::usage, first_line(message), {store}, "check the store's URL and the PG variables"};
  return {ErrorKind::unavailable, first_line(message), {store}, "run again when the server is up"};
}

std::string name_of_store(const std::string& url) {
  // libpq's own complaints quote the URL, and it takes the rest of a password with @ or / for a host or
  // database.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  std::map<std::string, std::string> parts;
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr;
       ++option)
    if (option->val != nullptr) parts[option->keyword] = option->val;
  if (!options || parts["host"].contains('@') || parts["dbname"].contains('@') ||
      parts["port"].find_first_not_of("0123456789,") != std::string::npos)
    throw Error(
        ErrorKind::usage, "the store's URL is malformed", {},
        "write postgresql://user@host:port/database; give a password in PGPASSWORD, or percent-encode it");
  return printable(fmt::format("postgresql://{}{}{}{}{}/{}", parts["user"], parts["user"].empty() ? "" : "@",
                               parts["host"], parts["port"].empty() ? "" : ":", parts["port"],
                               parts["dbname"]));
}

}  // namespace elek::postgres
