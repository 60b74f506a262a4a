// Tells from the samples whether files add rows, change them, or each have the whole table.
#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "base/text.h"
#include "commands/init/draft.h"

namespace elek {
namespace {

using Key = std::vector<std::size_t>;

// Likely keys, the likeliest first. That a column happens to be unique in a sample is not enough.
std::vector<Key> key_candidates(const Draft& draft) {
  static const RE2 identifier("(.*_)?(id|key|uuid|guid|code|sku|no|nr|number)");
  Key names;
  Key moments;
  Key words;
  for (std::size_t index = 0; index < draft.properties.size(); ++index) {
    const Draft::Property& property = draft.properties[index];
    const Kind kind = property.column.type.kind;
    const bool may_count_rows = kind == Kind::integer && property.column.name.starts_with("column_");
    if (!property.required || may_count_rows || !property.derived.empty()) continue;
    if (kind == Kind::date || kind == Kind::timestamp || property.column.name == "period") {
      moments.push_back(index);
    } else if ((kind == Kind::integer || kind == Kind::text) &&
               (RE2::FullMatch(property.column.name, identifier) || index == 0)) {
      names.push_back(index);
    } else if (!property.words.empty()) {
      words.push_back(index);
    }
  }
  std::vector<Key> keys;
  if (names.empty()) return keys;
  keys.push_back({names[0]});
  if (names.size() > 1) keys.insert(keys.end(), {{names[1]}, {names[0], names[1]}});
  if (!moments.empty()) keys.push_back({names[0], moments[0]});
  if (!moments.empty() && !words.empty()) keys.push_back({names[0], words[0], moments[0]});
  return keys;
}

// Each folder such as region=north may use the same ids.
std::vector<Key> with_partitions(const Draft& draft, std::vector<Key> keys) {
  for (std::size_t index = 0; index < draft.properties.size(); ++index)
    for (Key& key : keys)
      if (!draft.properties[index].derived.empty()) key.push_back(index);
  return keys;
}

// How the files meet under one key. Each is compared with the one before it.
struct Overlap {
  std::int64_t keys = 0;       // of each file, added up
  std::int64_t shared = 0;     // of those
  std::int64_t changed = 0;    // of those
  std::int64_t gone = 0;       // keys that the next file lacks
  bool keeps_most = true;      // each file has nearly all keys of the one before
  std::int64_t conflicts = 0;  // among all files
};

// Nothing unless it is a key within each file. A few rows sent twice are what a key is for; many mean it is
// none.
std::optional<Overlap> measure(const Draft& draft, Session& session, const Key& ignored = {}) {
  const std::span files = draft.samples.files;
  const auto counts_of = [&](std::span<const std::string> some) {
    return try_draft(draft, some, session, ignored).counts;
  };
  Overlap overlap;
  Counts before;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const Counts own = counts_of(files.subspan(index, 1));
    if (own[Fate::conflict] != 0 || 4 * own[Fate::duplicate] > own.received) return std::nullopt;
    overlap.keys += own[Fate::loaded];
    if (index != 0) {
      const Counts both = counts_of(files.subspan(index - 1, 2));
      const std::int64_t shared = before[Fate::loaded] + own[Fate::loaded] - both[Fate::loaded];
      const std::int64_t gone = before[Fate::loaded] - shared;
      overlap.shared += shared;
      overlap.changed += both[Fate::conflict];
      overlap.gone += gone;
      overlap.keeps_most &= shared > gone && (gone <= 2 || 10 * gone <= before[Fate::loaded]);
    }
    before = own;
  }
  overlap.conflicts = files.size() > 2 ? counts_of(files)[Fate::conflict] : overlap.changed;
  return overlap.keys != 0 ? std::optional(overlap) : std::nullopt;
}

// Whether a key stands for the same thing in each file, as far as its texts tell. Row numbers do not.
bool keeps_its_meaning(const Draft& draft, Session& session) {
  Key others;
  bool has_texts = false;
  for (std::size_t index = 0; index < draft.properties.size(); ++index) {
    if (std::ranges::contains(draft.key, index)) continue;
    if (draft.properties[index].column.type.kind == Kind::text && !std::exchange(has_texts, true)) continue;
    others.push_back(index);
  }
  if (!has_texts) return draft.samples.has_one_file_a_date;
  const auto overlap = measure(draft, session, others);
  return overlap && 2 * overlap->changed <= overlap->shared;
}

// Such as a sensor and a day: every row of a key is then a new fact, and no correction.
bool is_of_readings(const Draft& draft, const Key& key) {
  static const RE2 of_a_change(".*(updated|modified|changed|last|export|extract|load).*");
  const Column& last = draft.properties[key.back()].column;
  return key.size() > 1 && !RE2::FullMatch(last.name, of_a_change);
}

// Such as order_id in orders, of which few come again: those are corrections, whatever else has changed.
bool is_own_id(const Draft& draft, const Overlap& overlap) {
  const std::string& name = draft.properties[draft.key[0]].column.name;
  const bool is_named_so = name == "id" || (name.ends_with("_id") &&
                                            draft.samples.table.contains(name.substr(0, name.size() - 3)));
  return is_named_so && 10 * overlap.shared <= overlap.keys;
}

void choose_policy(Draft& draft, const Overlap& overlap) {
  // Old rows fall out of "the last 30 days", and must not be deleted.
  const bool is_a_window = overlap.gone != 0 &&
                           std::ranges::any_of(draft.properties, &Draft::Property::moves_on) &&
                           overlap.changed < overlap.shared;
  if (overlap.shared != 0 && overlap.keeps_most && draft.samples.has_one_file_a_date && !is_a_window) {
    draft.merge = {OnChange::update, Replace::table};
    draft.decisions.emplace_back(
        "replace: table", fmt::format("each file has nearly all keys of the one before, and {} changed",
                                      counted(overlap.changed, "row")));
    draft.doubts.emplace_back(
        "the files are taken for snapshots, so a row that the next one lacks is deleted; if they are not, "
        "remove replace, or derive a column from _date and add it to the key");
  } else if (overlap.conflicts != 0) {
    draft.merge = {OnChange::update};
    draft.decisions.emplace_back("on_change: update", fmt::format("later files have other values for {}",
                                                                  counted(overlap.conflicts, "row")));
    if (!draft.samples.dated())
      draft.doubts.emplace_back(
          "no {date} orders the files, so of two rows with one key, that in the file with the later name "
          "wins");
  }
}

}  // namespace

void draft_merging(Draft& draft, Session& session) {
  // A key under which nearly every row changes is taken only if none is found that keeps them all.
  std::optional<std::pair<Key, Overlap>> chosen;
  bool restarts = false;
  for (const Key& key : with_partitions(draft, key_candidates(draft))) {
    if (chosen && (key[0] != chosen->first[0] || !is_of_readings(draft, key))) continue;
    draft.key = key;
    const auto overlap = measure(draft, session);
    if (!overlap) continue;
    if (overlap->conflicts == 0 || 10 * overlap->changed < 9 * overlap->shared ||
        is_own_id(draft, *overlap)) {
      chosen = {key, *overlap};
      break;
    }
    if (!chosen && keeps_its_meaning(draft, session)) chosen = {key, *overlap};
    restarts = true;
  }
  draft.key = chosen ? chosen->first : Key();
  if (!chosen) {
    draft.doubts.push_back(
        fmt::format("{}, so there is no key, and a row that another file sends again is stored again; if you "
                    "know a key, set it",
                    restarts ? "the same id has other values in each file" : "no column identifies a row"));
    return;
  }
  draft.decisions.emplace_back("key: " + draft.names_of(draft.key),
                               "no file has two different rows with one key");
  if (restarts && draft.key.size() > 1)
    draft.doubts.push_back(
        fmt::format("{0} comes again in later files with other values, and is stored again; if those are "
                    "corrections, make {0} alone the key, and set on_change: update",
                    draft.names_of({draft.key[0]})));
  choose_policy(draft, chosen->second);
}

}  // namespace elek
