#include "feeds/kafka/debezium/log_position.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "base/text.h"

namespace elek::debezium {
namespace {

std::string sortable(std::string_view number) {
  return number.empty() ? "" : fmt::format("{:0>20}", number.substr(0, number.find(' ')));
}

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
  if (const std::string_view file = field("file"); !file.empty())
    position.place =
        sortable(file.substr(file.rfind('.') + 1)) + sortable(field("pos")) + sortable(field("row"));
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
  const std::vector<std::string_view> parts = split(text, ' ');
  if (parts.size() != 4) return {};
  return {std::string(parts[0]), std::string(parts[1]), std::string(parts[2]), parts[3].contains('r'),
          parts[3].contains('s')};
}

std::string LogPosition::text() const {
  return fmt::format("{} {} {} -{}{}", log, commit, place, is_snapshot ? "r" : "",
                     was_followed_by_stale ? "s" : "");
}

bool LogPosition::is_before(const LogPosition& other) const {
  if (log.empty() || log != other.log) return false;
  const auto is_known = [](const std::string& text) { return !text.empty() && text != "?"; };
  // A transaction that was open during the snapshot has rows before it, and commits after it.
  if (other.is_snapshot && !commit.empty())
    return is_known(commit) && commit < other.place && place < other.place;
  return is_known(commit) && is_known(other.commit) && commit != other.commit ? commit < other.commit
                                                                              : place < other.place;
}

}  // namespace elek::debezium
