#include "batch/loading/known_senders.h"

#include <fmt/format.h>

#include <ranges>

#include "base/hash.h"
#include "batch/loading/reading.h"
#include "batch/writing/source.h"

namespace elek {
namespace {

void refuse_renamed_key(const TableSettings& sender, const ledger::SourceEntry& source) {
  const Input& input = sender.input;
  if (source.name.empty() || source.name == sender.sender) return;
  for (const std::size_t column : input.sent.key)
    if (const ComputedColumn* derived = input.shaping.derivation_of(column);
        derived != nullptr && derived->reads_sender)
      throw Error(
          ErrorKind::usage,
          fmt::format(
              "the sender {} was called {}, and its name is part of the key, so its rows would count twice",
              sender.sender, source.name),
          sender.place, "give it its name back, or set into to a new table");
}

}  // namespace

std::string place_of_sender(const TableSettings& sender) {
  if (!sender.source) return "";
  const Source::About about = sender.source->about();
  return fmt::format("{:016x}", hash_of(about.space + '\n' + about.name));
}

std::vector<const ledger::SourceEntry*> match_senders(LedgerPort& transaction, const TableSettings& table,
                                                      std::span<const ledger::SourceEntry> known) {
  const std::vector<const TableSettings*> senders = senders_of(table);
  std::vector<const ledger::SourceEntry*> matches(senders.size());
  const auto is_taken = [&](const ledger::SourceEntry& source) {
    return std::ranges::contains(matches, &source);
  };
  std::vector<std::string> places(senders.size());
  std::ranges::transform(senders, places.begin(),
                         [](const TableSettings* each) { return place_of_sender(*each); });
  const auto match = [&](const ledger::SourceEntry& source, const auto& fits) {
    for (const auto [sender, place, found] : std::views::zip(senders, places, matches))
      if (found == nullptr && fits(*sender, place) && !is_taken(source)) found = &source;
  };
  // A name counts for most, unless another sender now reads its place, as when two have swapped names.
  for (const ledger::SourceEntry& source : known)
    match(source, [&](const TableSettings& sender, const std::string& place) {
      return sender.sender == source.name &&
             (place == source.origin || !std::ranges::contains(places, source.origin));
    });
  for (const ledger::SourceEntry& source : known)
    match(source, [&](const TableSettings&, const std::string& place) { return place == source.origin; });
  for (const ledger::SourceEntry& source : known)
    match(source,
          [&](const TableSettings& sender, const std::string&) { return sender.sender == source.name; });
  for (const auto [sender, source] : std::views::zip(senders, matches))
    if (source != nullptr) refuse_renamed_key(*sender, *source);
  if (known.size() != 1 || is_taken(known[0]) || !(known[0].name.empty() || table.sender.empty()))
    return matches;

  const ledger::SourceEntry& only = known[0];
  const ledger::Batch last = ledger::last_committed(transaction, only.id);
  match(only, [&](const TableSettings& sender, const std::string&) {
    return last.id == 0 || (senders.size() == 1 && only.origin.empty()) ||
           sender.source->would_read(last.name);
  });
  if (is_taken(only)) return matches;
  throw Error(
      ErrorKind::usage,
      fmt::format("{} has rows of one source, and none of its senders is that, so they could be loaded twice",
                  table.name()),
      table.place,
      "run once with that source as one of the senders, just as it was; afterwards it may change or go");
}

std::vector<ledger::SourceId> enter_senders(LedgerPort& transaction, const TableSettings& table,
                                            std::int64_t table_id, const ledger::StoredColumns& stored) {
  const std::vector<ledger::SourceEntry> known = ledger::sources_of(transaction, table_id);
  std::vector<ledger::SourceId> ids;
  for (const auto [sender, source] :
       std::views::zip(senders_of(table), match_senders(transaction, table, known))) {
    const std::string place = place_of_sender(*sender);
    if (source != nullptr && (source->name != sender->sender || source->origin != place))
      ledger::rename_source(transaction, *source, sender->sender, place);
    ids.push_back(source != nullptr ? source->id
                                    : ledger::add_source(transaction, table_id, sender->sender, place));
    note_reading(transaction, *sender, source != nullptr ? *source : ledger::SourceEntry{ids.back()}, stored);
  }
  return ids;
}

}  // namespace elek
