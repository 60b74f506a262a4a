#include "merge/fold.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <ranges>

#include "merge/history.h"
#include "types/packing.h"
#include "unit/chance.h"

namespace elek {
namespace {

// One line with the key. Two values stand for no row.
struct Sent {
  std::int64_t value;
  std::int64_t version = 0;
};
constexpr std::int64_t deletes = 0;
constexpr std::int64_t is_bad = -1;

// A batch of the file of some day. Under `replace`, one without lines lacks the key.
struct Delivery {
  std::int64_t day;
  std::vector<Sent> lines;
  Write::Kind kind = Write::Kind::load;
  bool is_undone = false;
};

// The past of one key, whose other columns are a value and a version.
class KeyPast {
 public:
  KeyPast(MergePolicy policy, const std::vector<Delivery>& deliveries)
      : fold_(layout_, {}, policy, [this](std::int64_t id) -> const Origin& { return origins_.at(id); }) {
    past_.first.key = layout_.prefix(pack({}), 1);
    for (const Delivery& delivery : deliveries) add(delivery);
    past_.now = fold_.run(past_).row;
  }

  [[nodiscard]] std::int64_t value() const {
    return past_.now ? layout_.value(past_.now->packed, 1).integer() : 0;
  }

  [[nodiscard]] std::string fates() const {
    std::vector<std::string_view> names;
    for (const Event& event : past_.events)
      if (event.outcome.fate) names.push_back(name_of(*event.outcome.fate));
    return fmt::format("{}", fmt::join(names, " "));
  }

  // Folds again, as if the deliveries from this one on were a reload's.
  void reorder_from(std::int64_t first) {
    Write reordering;
    reordering.id = std::ssize(writes_) + 1;
    reordering.first_refolded = first;
    fold_.reorder(past_.events, reordering);
    past_.now = fold_.run(past_).row;
  }

  // As in "10:1-3 11:3-", by value and days.
  std::string versions() {
    const std::optional<Window> no_window;
    std::vector<std::string> texts;
    for (const Version& version : History(fold_, no_window, 0).versions_of(past_))
      texts.push_back(fmt::format("{}:{}-{}", layout_.value(version.row.packed, 1).integer(), version.from,
                                  version.to ? std::to_string(*version.to) : ""));
    return fmt::format("{}", fmt::join(texts, " "));
  }

 private:
  std::string_view pack(const Sent& sent) {
    Buffer& packed = bytes_.emplace_back();
    for (const std::int64_t number : {1L, sent.value, sent.version})
      append_packed(packed, Value::exact(number), Storage::exact);
    return packed.view();
  }

  void add(const Delivery& delivery) {
    using enum Event::Kind;
    const std::int64_t id = std::ssize(writes_) + 1;
    origins_[id] = {.id = id,
                    .file_id = delivery.day,
                    .date = delivery.day,
                    .version = ++versions_[delivery.day],
                    .arrival = delivery.day};
    const Write& write = writes_.emplace_back(id, id, fold_.policy, delivery.kind);
    auto standing = Event::Standing::counts;
    if (fold_.policy.replace == Replace::table && delivery.day < last_day_)
      standing = Event::Standing::outdated;
    if (delivery.is_undone) standing = Event::Standing::undone;
    if (!delivery.is_undone) last_day_ = std::max(last_day_, delivery.day);
    if (delivery.lines.empty() && fold_.policy.replace != Replace::none)
      past_.events.push_back({absence, &write, {"", id, 0}, delivery.day, standing});
    for (const auto [line, sent] : std::views::enumerate(delivery.lines)) {
      const Event::Kind no_row = sent.value == deletes ? deletion : rejected;
      past_.events.push_back({sent.value > 0 ? put : no_row,
                              &write,
                              {sent.value > 0 ? pack(sent) : "", id, line + 1},
                              delivery.day,
                              standing});
    }
  }

  RowLayout layout_{
      std::vector<Column>{{"k", {Kind::integer}}, {"v", {Kind::integer}}, {"n", {Kind::integer}}},
      std::array{0UZ},
      {}};
  std::map<std::int64_t, Origin> origins_;
  std::map<std::int64_t, std::int64_t> versions_;  // by day
  std::int64_t last_day_ = 0;
  std::deque<Buffer> bytes_;
  std::deque<Write> writes_;
  Fold fold_;
  Past past_;
};

constexpr MergePolicy conflicts{};
constexpr MergePolicy updates{OnChange::update};
constexpr MergePolicy versions{OnChange::update, Replace::none, 2};
constexpr MergePolicy snapshots{OnChange::conflict, Replace::table};
constexpr MergePolicy mended_conflicts{OnChange::conflict, Replace::file};
constexpr MergePolicy mended_updates{OnChange::update, Replace::file};
constexpr MergePolicy mended_versions{OnChange::update, Replace::file, 2};

TEST(Fold, GivesEachEventItsFateAndTheKeyItsVersions) {
  struct Case {
    const char* name;
    MergePolicy policy;
    std::vector<Delivery> deliveries;
    const char* fates;
    const char* versions;
  };
  // Each case follows the file of day 5, which has the value 10 and the version 3.
  const std::vector<Case> cases{
      {"the same row", conflicts, {{6, {{10, 3}}}}, "duplicate", "10:5-"},
      {"another row", conflicts, {{6, {{11, 3}}}}, "conflict", "10:5-"},
      {"a later batch", updates, {{6, {{11}, {12}}}}, "updated updated", "10:5-6 12:6-"},
      {"an earlier batch", updates, {{4, {{11}}}}, "stale", "11:4-5 10:5-"},
      {"a late row between equal ones",
       updates,
       {{7, {{10, 3}}}, {6, {{11}}}},
       "duplicate stale",
       "10:5-6 11:6-7 10:7-"},
      {"a lower version, though later", versions, {{6, {{11, 2}}}}, "stale", "10:5-"},
      {"equal versions go by arrival", versions, {{6, {{11, 3}}}}, "updated", "10:5-6 11:6-"},
      {"a deletion", updates, {{6, {{deletes}, {deletes}}}}, "updated duplicate", "10:5-6"},
      {"an earlier deletion", updates, {{4, {{deletes}}}}, "stale", "10:5-"},
      {"a row after a deletion", updates, {{6, {{deletes}}}, {7, {{11}}}}, "updated loaded", "10:5-6 11:7-"},
      {"a row that was kept back until after a deletion",
       updates,
       {{7, {{deletes}}}, {6, {{11}}, Write::Kind::retry}},
       "updated stale",
       "10:5-6 11:6-7"},
      {"a snapshot replaces a row once", snapshots, {{6, {{11}, {12}}}}, "updated conflict", "10:5-6 11:6-"},
      {"a snapshot without the key", snapshots, {{6, {}}}, "", "10:5-6"},
      {"a bad line deletes nothing", snapshots, {{6, {{is_bad}}}}, "", "10:5-"},
      {"an outdated snapshot", snapshots, {{4, {{11}}}}, "stale", "11:4-5 10:5-"},
      {"the same file again", mended_conflicts, {{5, {{11}}}}, "updated", "11:5-"},
      {"another file", mended_conflicts, {{6, {{11}}}}, "conflict", "10:5-"},
      {"a row that two files have outlasts one",
       mended_conflicts,
       {{6, {{10, 3}}}, {5, {}}},
       "duplicate",
       "10:6-"},
      {"a mended file gives the key back", mended_updates, {{6, {{11}}}, {6, {}}}, "updated", "10:5-"},
      {"a mended file lowers its version",
       mended_versions,
       {{6, {{11, 4}}}, {6, {{11, 2}}}},
       "updated updated",
       "10:5-"},
      {"an undone batch",
       updates,
       {{6, {{11}}, Write::Kind::load, true}, {7, {{11}}}},
       "updated",
       "10:5-7 11:7-"},
  };
  for (Case each : cases) {
    each.deliveries.insert(each.deliveries.begin(), {5, {{10, 3}}});
    KeyPast past(each.policy, each.deliveries);
    EXPECT_EQ(past.fates(), std::string("loaded") + (*each.fates != '\0' ? " " : "") + each.fates)
        << each.name;
    EXPECT_EQ(past.versions(), each.versions) << each.name;
  }
}

TEST(Fold, LetsAConflictWinIfAPersonSaysSo) {
  EXPECT_EQ(KeyPast(conflicts, {{5, {{10}}}, {6, {{11}}, Write::Kind::overwrite}}).value(), 11);
}

TEST(Fold, PutsAReloadedBatchInThePlaceOfItsFirstReading) {
  KeyPast past(conflicts, {{5, {{10}}, Write::Kind::load, true}, {6, {{11}}}, {5, {{12}}}});
  ASSERT_EQ(past.value(), 11);
  past.reorder_from(3);
  EXPECT_EQ(past.value(), 12);
  EXPECT_EQ(past.fates(), "loaded conflict");
}

// The plain twin: lines are taken one by one, as they come.
Fate merge_plainly(std::optional<Sent>& stored, const Sent& sent, MergePolicy policy) {
  if (sent.value == deletes) return std::exchange(stored, std::nullopt) ? Fate::updated : Fate::duplicate;
  if (stored && stored->value == sent.value && stored->version == sent.version) return Fate::duplicate;
  if (stored && policy.on_change == OnChange::conflict) return Fate::conflict;
  if (stored && policy.version && sent.version < stored->version) return Fate::stale;
  return std::exchange(stored, sent) ? Fate::updated : Fate::loaded;
}

std::vector<Sent> draw_lines(Chance& chance, bool may_delete) {
  std::vector<Sent> lines(chance.below(3));
  for (Sent& sent : lines)
    sent = {may_delete && chance.one_in(4) ? deletes : chance.pick({1, 2}), chance.pick({0, 0, 1, 2})};
  return lines;
}

TEST(Fold, AgreesWithAPlainModel) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Chance chance(seed);
    const MergePolicy policy = chance.pick({conflicts, updates, versions});
    std::vector<Delivery> deliveries;
    std::optional<Sent> stored;
    std::vector<std::string_view> fates;
    for (std::int64_t day = 1; day < 8; ++day) {
      deliveries.push_back({.day = day, .lines = draw_lines(chance, true), .is_undone = chance.one_in(5)});
      if (deliveries.back().is_undone) continue;
      for (const Sent& sent : deliveries.back().lines)
        fates.push_back(name_of(merge_plainly(stored, sent, policy)));
    }
    const KeyPast past(policy, deliveries);
    ASSERT_EQ(past.fates(), fmt::format("{}", fmt::join(fates, " "))) << "seed " << seed;
    ASSERT_EQ(past.value(), stored.value_or(Sent{}).value) << "seed " << seed;
  }
}

TEST(Fold, UnderUpdateOnlyWhatEachFileSaysLastMatters) {
  constexpr MergePolicy updating_snapshots{OnChange::update, Replace::table};
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Chance chance(seed);
    const MergePolicy policy =
        chance.pick({updates, versions, mended_updates, mended_versions, updating_snapshots});
    std::vector<Delivery> on_time;
    for (std::int64_t day = 1; day < 6; ++day) on_time.push_back({day, draw_lines(chance, false)});
    std::vector<Delivery> troubled = on_time;
    std::ranges::shuffle(troubled, std::mt19937_64(seed));
    // Before some files comes a wrong version, which is undone unless the right one replaces it.
    for (std::int64_t day = 1; day < 6; day += chance.pick({1, 2})) {
      const auto right = std::ranges::find(troubled, day, &Delivery::day) - troubled.begin();
      troubled.insert(
          troubled.begin() + static_cast<std::ptrdiff_t>(chance.below(static_cast<std::size_t>(right) + 1)),
          {.day = day,
           .lines = draw_lines(chance, false),
           .is_undone = policy.replace == Replace::none || chance.one_in(3)});
    }
    KeyPast expected(policy, on_time);
    KeyPast found(policy, troubled);
    ASSERT_EQ(found.value(), expected.value()) << "seed " << seed;
    ASSERT_EQ(found.versions(), expected.versions()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace elek
