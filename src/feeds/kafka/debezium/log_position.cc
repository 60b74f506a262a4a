#include "feeds/kafka/debezium/log_position.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include "base/hash.h"
#include "base/text.h"

namespace elek::debezium {
namespace {

std::string sortable(std::string_view number) {
  return number.empty() ? "" : fmt::format("{:0>20}", number.substr(0, number.find(' ')));
}

std::string short_name(std::string_view text) { return fmt::format("{:x}", hash_of(text) >> 32U); }

}  // namespace

LogPosition LogPosition::of(std::span<const JsonMember> source, bool is_snapshot, std::string_view topic_id) {
  const auto field = [&](std::string_view name) {
    const auto found = std::ranges::find(source, name, &JsonMember::key);
    return found == source.end() || found->value.is_null() ? std::string_view() : found->value.text();
  };
  LogPosition position{.is_snapshot = is_snapshot};
  if (!field("lsn").empty() || !field("sequence").empty()) {
    static const RE2 pair(R"(\[\s*"?(\d*)(?:null)?"?\s*,\s*"?(\d*)(?:null)?"?\s*\])");
    std::string commit;
    std::string lsn;
    const bool has_sequence = RE2::FullMatch(field("sequence"), pair, &commit, &lsn);
    position.place = sortable(lsn.empty() ? field("lsn") : lsn);
    if (!is_snapshot) position.commit = has_sequence && commit.empty() ? "?" : sortable(commit);
  }
  // In a compressed transaction, all events have one pos, and each statement counts its rows from 0.
  if (const std::string_view file = field("file"); !file.empty())
    position.place = sortable(file.substr(file.rfind('.') + 1)) + sortable(field("pos"));
  // MySQL's is SERVER:NUMBER, and MariaDB's DOMAIN-SERVER-NUMBER.
  const std::string_view gtid = field("gtid");
  const std::size_t number_at = gtid.find_last_of(gtid.contains(':') ? ':' : '-') + 1;
  position.transaction = sortable(gtid.substr(number_at));
  if (const std::string_view id = field("server_id"); !id.empty() && id != "0")
    position.server = short_name(fmt::format("{} {}", id, gtid.substr(0, number_at)));
  position.time =
      std::string(std::ranges::all_of(field("ts_ms"), is_digit) ? field("ts_ms").substr(0, 18) : "");
  if (!field("table").empty())
    position.table =
        short_name(fmt::format("{} {} {} {}", field("name"), field("db"), field("schema"), field("table")));
  if (!field("commit_lsn").empty())
    position.place = replace_all(fmt::format("{}{}", field("commit_lsn"), field("change_lsn")), " ", "") +
                     sortable(field("event_serial_no"));
  if (!field("scn").empty()) {
    position.place = sortable(field("scn"));
    if (!is_snapshot) position.commit = field("commit_scn").empty() ? "?" : sortable(field("commit_scn"));
  }
  if (!position.place.empty())
    position.log =
        fmt::format("{:x}", hash_of(fmt::format("{} {} {}", field("connector"), field("name"), topic_id)));
  return position;
}

LogPosition LogPosition::from_text(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ' ');
  if (parts.size() < 4) return {};
  parts.resize(9);
  return {std::string(parts[0]),  std::string(parts[1]), std::string(parts[2]), parts[3].contains('r'),
          parts[3].contains('s'), std::string(parts[4]), std::string(parts[5]), std::string(parts[6]),
          std::string(parts[7]),  std::string(parts[8])};
}

std::string LogPosition::text() const {
  return fmt::format("{} {} {} -{}{} {} {} {} {} {}", log, commit, place, is_snapshot ? "r" : "",
                     was_followed_by_stale ? "s" : "", time, server, transaction, table, row);
}

bool LogPosition::is_of_another_row(const LogPosition& other) const {
  return !row.empty() && row != other.row && other.row.starts_with(row.substr(0, row.find(':') + 1));
}

bool LogPosition::seems_before(const LogPosition& other) const {
  const bool has_two_servers = !server.empty() && !other.server.empty() && server != other.server;
  return has_two_servers && !time.empty() && !other.time.empty() ? std::stoll(time) < std::stoll(other.time)
                                                                 : is_before(other);
}

bool LogPosition::is_before(const LogPosition& other) const {
  if (log.empty() || log != other.log) return false;
  const std::int64_t later_by =
      time.empty() || other.time.empty() ? 0 : std::stoll(time) - std::stoll(other.time);
  // Only clocks can be compared between two servers, and those may differ.
  constexpr std::int64_t clocks_differ_max = 300'000;
  if (!server.empty() && !other.server.empty() && server != other.server)
    return later_by < -clocks_differ_max;
  if (later_by > 0 || (!other.transaction.empty() && transaction > other.transaction)) return false;
  const auto is_known = [](const std::string& text) { return !text.empty() && text != "?"; };
  // A transaction that was open during the snapshot has rows before it, and commits after it.
  if (other.is_snapshot && !commit.empty())
    return is_known(commit) && commit < other.place && place < other.place;
  // A place that was kept with more parts is compared by those that both have.
  return is_known(commit) && is_known(other.commit) && commit != other.commit
             ? commit < other.commit
             : place.compare(0, other.place.size(), other.place, 0, place.size()) < 0;
}

}  // namespace elek::debezium
