#include "commands/answers/why.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "commands/answers/entry_keys.h"
#include "commands/answers/narrator.h"
#include "commands/answers/viewed_table.h"
#include "ledger/past/past_reader.h"

namespace elek {
namespace {

std::string why_it_is_missing(const Story::Event& last) {
  if (last.state == "open")
    return last.fate == "unverified" ? "it waits for the validator" : "it is in quarantine";
  if (last.state == "held" || last.state == "halted") return "its batch is " + last.state;
  if (last.state == "undone") return "its batch was undone";
  if (last.fate == "deleted") return "it was deleted";
  if (last.fate == "halted") return "its batch was set aside";
  return last.fate == "stale"                                    ? "it came too late"
         : last.fate == "quarantined" || last.fate == "conflict" ? "it was rejected"
                                                                 : "";
}

class Inquest {
 public:
  Inquest(Transaction& transaction, const LoadedTable& table, const SoughtKey& sought,
          const StoppedRows& stopped, const Resources& resources)
      : table_(table),
        sought_(sought),
        stopped_(stopped),
        log_(transaction, table.logged(), resources, 0),
        entries_(find_entries(transaction, table.settings, table.entry.id, sought)) {
    log_.chunks.only_reads = true;
  }

  // Of the first reading of the key that elek knows anything of.
  Story tell() {
    Story story;
    const bool is_forgotten =
        std::ranges::any_of(sought_.readings, std::bind_front(&Inquest::is_erased, this));
    if (sought_.readings.empty()) story = tell_of("", true);
    for (const std::string& key : sought_.readings) {
      if (story = tell_of(key, !is_forgotten); !story.events.empty() && is_erased(key) && story.row == "null")
        story = {};
      if (story.key != "null") break;
    }
    story.table = table_.settings.name();
    if (story.events.empty() && story.key == "null")
      story.summary =
          fmt::format("{} has no row with this key, and elek knows of none that came.", story.table);
    if (sought_.readings.empty())
      story.limits.push_back(fmt::format("No row can have it, as {}.", sought_.misfit));
    add_limits(story);
    return story;
  }

 private:
  bool is_erased(const std::string& key) const {
    Arena bytes;
    const std::string_view row = RowConverter({}, table_.layout).convert(key, "", bytes);
    return ForgottenValues::Tester(table_.forgotten)
        .duty_for(StoredCells(table_.input, table_.layout).of(row))
        .erases;
  }

  // Each snapshot counts as a time that the row came.
  std::set<std::int64_t> snapshots() {
    std::set<std::int64_t> ids;
    for (const Write& write : ledger::select_writes(log_.transaction, table_.entry.id, "is_table_wide = 1"))
      ids.insert(write.batch_id);
    return ids;
  }

  Story tell_of(const std::string& key, bool may_guess) {
    Story story;
    Narrator narrator(log_, table_);
    std::string origin;
    Arena bytes;
    if (!key.empty())
      reader_.read(std::array{bytes.keep(key)}, [&](Past& past) {
        narrator.tell(past);
        if (!past.now) return;
        story.row = table_.layout.to_json(past.now->packed, true);
        origin = narrator.place_of(*past.now);
        for (const auto [index, column] : std::views::enumerate(table_.settings.subject.columns)) {
          const Value value =
              table_.layout.value(past.now->packed, table_.layout.slot_of(static_cast<std::size_t>(index)));
          story.values.emplace_back(column.name,
                                    value.is_null() ? "null" : Listing::Cell::of(value, column).text);
        }
      });
    for (const auto& [id, own] : entries_)
      if (own == key || (own.empty() && may_guess)) narrator.tell_of_entry(id, !own.empty());
    for (const StoppedRows::Row& row : stopped_.rows)
      if (row.key == key || (row.key.empty() && may_guess)) narrator.tell(row);
    story.events = narrator.events();
    auto last = std::ranges::find_last(story.events, true, &Story::Event::is_sure);
    if (!last.empty() && last.front().state == "undone")
      if (const auto open = std::ranges::find_last_if(
              story.events, [](const Story::Event& event) { return event.is_sure && event.state == "open"; });
          !open.empty())
        last = open;
    story.summary = fmt::format("{} has no row with this key. A record whose key cannot be read may be it.",
                                table_.settings.name());
    if (origin.empty() && last.empty()) return story;
    const Listing::Cell described = describe_key(key, table_.layout);
    story.key = described.json;
    const std::string name = table_.input.masking ? "This row" : described.text;
    const std::string reason = origin.empty() ? why_it_is_missing(last.front()) : "";
    story.summary = !origin.empty()
                        ? fmt::format("{} is in {}, from {}.", name, table_.settings.name(), origin)
                        : fmt::format("{} is not in {}{}{}.", name, table_.settings.name(),
                                      reason.empty() ? "" : ": ", reason);
    return story;
  }

  void add_limits(Story& story) const {
    const Micros from = table_.entry.past_from;
    if (from != 0) story.since = timestamp_text(std::min(from, now()));
    story.limits.push_back(
        from == 0
            ? "elek can see back to the table's first batch."
            : fmt::format("{}, elek knows only where the stored row came from, and the quarantine.",
                          from == latest_moment ? "With undo_for: 0"
                                                : fmt::format("Before {} UTC", story.since.substr(0, 19))));
    if (const std::string at = ledger::last_accepted_at(log_.transaction, table_.entry.id); !at.empty())
      story.limits.push_back(fmt::format(
          "Something else changed the table before {} UTC, and may have changed or deleted the row unseen.",
          at.substr(0, 19)));
    if (ledger::has_purged_entries(log_.transaction, table_.entry.id))
      story.limits.emplace_back("It cannot look into rejected rows that have been purged, pruned or erased.");
    if (!stopped_.unread.empty())
      story.limits.push_back(fmt::format(
          "It could not look into {}{}, which {} not loaded.",
          fmt::join(std::views::take(stopped_.unread, 3), ", "),
          stopped_.unread.size() > 3 ? fmt::format(" and {} more", stopped_.unread.size() - 3) : "",
          stopped_.unread.size() == 1 ? "was" : "were"));
    if (stopped_.has_stopped_batches)
      story.limits.emplace_back("It has not read what waits behind a stopped batch.");
  }

  const LoadedTable& table_;
  const SoughtKey& sought_;
  const StoppedRows& stopped_;
  ledger::KeyLog log_;
  const EntriesWithKey entries_;
  std::unique_ptr<TableReader> rows_ =
      log_.transaction.read_rows(table_.settings.subject.target, table_.layout);
  ledger::PastReader reader_{log_, *rows_, snapshots()};
};

}  // namespace

void tell_why(const Pipeline& pipeline, const std::string& table, std::span<const std::string> key,
              Session& session) {
  const SoughtKey sought(pipeline.table(table), key);
  const ViewedTable viewed(pipeline, table, session);
  const StoppedRows stopped = find_stopped_rows(*viewed.store, *viewed.table, sought, session);
  session.report.story = viewed.store->with_enough_memory([&] {
    return Inquest(*viewed.store->read(), *viewed.table, sought, stopped, session.resources).tell();
  });
}

}  // namespace elek
