#include "cli/source_options.h"
#include "base/text.h"

namespace elek::cli {

Option setting_option(api::Settings& settings, const std::string& key, const char* value, const char* help) {
  const bool is_list = std::string_view(value).ends_with(",...");
  return {
      "--" + replace_all(key, "_", "-"), value, help, [&settings, key, is_list](const std::string& given) {
        for (const std::string_view item : is_list ? split(given, ',') : std::vector<std::string_view>{given})
          settings.emplace_back(key, item);
      }};
}

std::vector<Option> with_source_options(std::vector<Option> options, api::Settings& settings) {
  const auto add = [&](const char* key, const char* value, const char* help) {
    options.push_back(setting_option(settings, key, value, help));
  };
  add("format", "FORMAT", "The files' format, if their ending does not say");
  add("encoding", "NAME", "Their encoding, if not UTF-8");
  add("delimiter", "CHARACTER", "The separator of CSV fields, if not , ; | or tab");
  add("quote", "double|none", "none if no field is in quotes, so that a quote is always text");
  add("header", "LINE|none", "The line of the header, if it is not found; none if there is none");
  add("root", "PATH", "Where the rows sit in a JSON or XML document, such as data.items");
  add("positions", "NAME=1-6,...", "Where each field stands in lines of fixed width");
  add("sheet", "NAME",
      "The sheet of a workbook, if not the first; a pattern such as '*' takes each that matches");
  add("avro_schema", "FILE", "An .avsc whose defaults and aliases apply to Avro data");
  add("decimal_mark", ".|,", "The mark that starts decimals");
  add("date_order", "dmy|mdy", "How to read 03/04/2024");
  add("timezone", "ZONE", "The zone of times without an offset");
  add("repeated_hour", "reject|earlier|later", "How to read a time that the zone's clocks show twice");
  add("null_values", "TEXT,...", "Texts that mean null; as COLUMN=TEXT, in one column");
  add("leading_zeros", "drop|quarantine", "What becomes of 007 in a column of numbers");
  add("currency", "SIGN,...", "Signs or codes that may stand beside a number");
  add("unnest", "PATH", "A list in each record, whose elements are the rows");
  add("totals", "quarantine|load", "What becomes of totals and notes below a table");
  add("members", "PATTERN", "Which members of zip archives to read, if not all");
  add("since", "DATE", "The first date of an https:// address with {date}");
  add("headers", "NAME=VALUE", "A header for an https:// address; ${NAME} is read from the environment");
  add("password", "TEXT", "For an sftp:// or https:// address, at best as '${NAME}'");
  add("ssh_key", "FILE", "The private key for an sftp:// address");
  add("ssh_passphrase", "TEXT", "Of that key, at best as '${NAME}'");
  add("known_hosts", "FILE", "In place of ~/.ssh/known_hosts");
  add("pages", "all|first", "Of an answer that a web server gives in pages");
  add("next_page", "PATH", "The member of a JSON answer that has the address of its next page");
  add("pgp_key", "FILE", "The private key that opens files encrypted with OpenPGP");
  add("pgp_passphrase", "TEXT", "Of that key, at best as '${NAME}'");
  add("pgp_signer", "FILE", "The public key by which each file must be signed");
  add("timeout", "DURATION", "How long a server may be silent (60s)");
  add("max_size", "SIZE", "That a file may unpack to, or a download of unknown length may have");
  return options;
}

}  // namespace elek::cli
