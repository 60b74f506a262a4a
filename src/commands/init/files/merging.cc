// A key overwrites or drops rows, so it takes more than a column that happens to be distinct: a name that
// makes it the table's own id, or files that show what it stands for. Of two readings, the one that keeps all
// rows wins.
#include "commands/init/files/merging.h"

#include <fmt/format.h>

#include <ranges>

#include "base/append.h"
#include "base/text.h"
#include "commands/init/draft/meanings.h"
#include "commands/init/draft/trial.h"
#include "commands/init/files/overlap.h"

namespace elek {
namespace {

using Key = std::vector<std::size_t>;
using meaning::Id;

Key joined(Key key, const Key& more) {
  append_all(key, more);
  return key;
}

class KeyFinder {
 public:
  KeyFinder(Draft& draft, const GivenMerging& given, Session& session)
      : draft_(draft), given_(given), session_(session) {
    for (std::size_t index = 0; index < draft.properties.size(); ++index) sort_column(index);
  }

  // For a key that the user has named.
  void choose_policy_for_given() {
    const Key key = draft_.key;
    if (const auto overlap = measure(key, true)) take_own_id(key, *overlap);
    draft_.key = key;
  }

  void find() {
    if (given_.on_change == "update" || given_.replace == "table") return find_for_overwriting();
    if (!find_own_id() && !find_by_subject() && !find_by_moment()) go_without();
  }

 private:
  [[nodiscard]] const Column& column(std::size_t index) const { return draft_.properties[index].column; }
  [[nodiscard]] Id id_kind(std::size_t index) const {
    return meaning::id_kind(column(index).name, draft_.samples.table);
  }

  void sort_column(std::size_t index) {
    const Draft::Property& property = draft_.properties[index];
    const std::string& name = property.column.name;
    const Kind kind = property.column.type.kind;
    has_events_ = has_events_ || (property.column.type.is_numeric() && meaning::is_of_an_event(name));
    has_money_ = has_money_ || (kind == Kind::decimal && meaning::is_of_an_event(name));
    describes_things_ = describes_things_ || meaning::describes_a_thing(name);
    if (!property.is_always_filled) return;
    if (!property.derived.empty()) {
      partitions_.push_back(index);
    } else if (kind == Kind::date || kind == Kind::timestamp || meaning::is_a_period(name)) {
      if (!moment_ && !meaning::is_a_stamp(name)) moment_ = index;
    } else if (kind != Kind::integer && kind != Kind::text) {
      return;
    } else if (!ids_.empty() && meaning::is_a_line_number(name) && id_kind(index) != Id::of_the_table) {
      line_ = line_.value_or(index);
    } else if (id_kind(index) != Id::none ||
               (index == 0 && kind == Kind::text && !name.starts_with("column_"))) {
      ids_.push_back(index);
    }
  }

  // Nothing unless it is a key within each file. With `may_repeat`, a few rows may have been sent twice.
  std::optional<Overlap> measure(const Key& key, bool may_repeat) {
    draft_.key = key;
    const std::span files = draft_.samples.files;
    std::int64_t rows = 0;
    for (std::size_t index = 0; index < files.size(); ++index) {
      const Counts counts = check_samples(draft_, files.subspan(index, 1), session_);
      if (counts[Fate::conflict] != 0 || counts[Fate::duplicate] > (may_repeat ? counts.received / 4 : 0))
        return std::nullopt;
      rows += counts[Fate::loaded];
    }
    return rows != 0 ? std::optional(measure_overlap(draft_, rows, session_)) : std::nullopt;
  }

  std::int64_t count_distinct(const Key& key) {
    draft_.key = key;
    return check_samples(draft_, draft_.samples.files, session_)[Fate::loaded];
  }

  bool take(const Key& key, const std::string& why) {
    draft_.key = key;
    draft_.decisions.emplace_back("key: " + draft_.names_of(key), why);
    return true;
  }

  [[nodiscard]] std::string flags_for(const Key& key, const char* policy) const {
    return fmt::format("--key {} {}", replace_all(draft_.names_of(key), " ", ""), policy);
  }

  [[nodiscard]] std::vector<Key> own_ids() const {
    std::vector<Key> keys;
    for (const Id kind : {Id::of_the_table, Id::plain})
      for (const std::size_t id : ids_)
        if (id_kind(id) == kind) keys.push_back({id});
    if (ids_.empty()) return keys;
    const Id first = id_kind(ids_[0]);
    // Beside a line's number, the id is that of several rows.
    if (line_ && first != Id::none && (first != Id::of_a_subject || keys.empty())) {
      if (!draft_.samples.unnest.empty() || first != Id::plain) std::erase(keys, Key{ids_[0]});
      keys.push_back({ids_[0], *line_});
      return keys;
    }
    if (!draft_.samples.unnest.empty()) return {};
    const auto record = std::ranges::find(ids_, Id::of_a_record, [&](std::size_t id) { return id_kind(id); });
    if (record != ids_.end()) keys.push_back({*record});
    if (first == Id::of_a_subject && ids_[0] == 0 && describes_things_ && !has_events_ &&
        meaning::may_list_things(draft_.samples.table))
      keys.push_back({ids_[0]});
    return keys;
  }

  // The user has said that rows come again, so the likeliest id will do.
  void find_for_overwriting() {
    std::vector<Key> keys = own_ids();
    if (!ids_.empty()) keys.push_back({ids_[0]});
    const auto key =
        std::ranges::find_if(keys, [&](const Key& each) { return measure(each, true).has_value(); });
    key != keys.end() ? take(*key, "no file has it for two different rows") : go_without();
  }

  bool find_own_id() {
    for (Key key : own_ids()) {
      auto overlap = measure(key, true);
      if (!overlap) continue;
      // Each folder such as region=north may use the same ids, unless several show that they do not.
      if (!partitions_.empty() && (overlap->shared != 0 || draft_.samples.files.size() == 1))
        overlap = measure(key = joined(key, partitions_), true);
      if (!overlap) continue;
      if (!are_corrections(key, *overlap)) return keep_each_day(key, *overlap) || go_without();
      take(key, "it is the table's own id, and no file has it for two different rows");
      take_own_id(key, *overlap);
      return true;
    }
    return false;
  }

  // Whether rows that come again with other values can only be the same things, and no new facts.
  [[nodiscard]] bool are_corrections(const Key& key, const Overlap& overlap) const {
    if (overlap.keeps_most && overlap.has_gaps && overlap.has_returns && id_kind(key[0]) == Id::of_a_subject)
      return false;
    if (overlap.changed == 0) return true;
    if (!draft_.samples.are_a_series || (overlap.has_other_facts && 2 * overlap.changed > overlap.shared))
      return false;
    const bool is_named_so = id_kind(key[0]) == Id::of_the_table;
    if (2 * overlap.changed <= overlap.shared)
      return !overlap.keeps_most || !overlap.has_changed_events || overlap.keeps_its_meaning || is_named_so ||
             10 * overlap.changed <= overlap.shared;
    // A customer's name stays the same in each of their payments too.
    if (overlap.keeps_most || id_kind(key[0]) == Id::of_a_subject) return false;
    return overlap.keeps_its_meaning ||
           (!overlap.starts_anew && (is_named_so || (id_kind(key[0]) == Id::plain && draft_.samples.dated() &&
                                                     10 * overlap.shared <= overlap.keys)));
  }

  void take_own_id(const Key& key, const Overlap& overlap) {
    const bool may_be_snapshots = overlap.keeps_most && given_.replace.empty();
    if (given_.replace == "table" || !given_.on_change.empty()) return;
    if (may_be_snapshots && overlap.has_gaps && !overlap.has_returns && draft_.samples.dated() &&
        draft_.samples.are_a_series) {
      draft_.merge = {OnChange::update, Replace::table};
      draft_.decisions.emplace_back("replace: table",
                                    "each file has all keys of the one before, but for a few from its midst");
      draft_.doubts.emplace_back(
          "the files are taken for snapshots, so a row that the next one lacks is deleted; if it is to stay, "
          "give --replace none");
      return;
    }
    if (may_be_snapshots)
      draft_.doubts.push_back(
          fmt::format("the files may be snapshots, but a row that the next one lacks stays; if it is to be "
                      "deleted, give {}",
                      flags_for(key, "--replace table")));
    if (overlap.shared == 0) return;
    const std::int64_t changed = check_samples(draft_, draft_.samples.files, session_)[Fate::conflict];
    if (changed == 0 && !overlap.keeps_most) return;
    draft_.merge = {OnChange::update};
    draft_.decisions.emplace_back(
        "on_change: update", changed == 0 ? "each file has the rows of the one before"
                                          : "later files have other values for " + counted(changed, "row"));
    if (!overlap.keeps_most && given_.key.empty())
      draft_.doubts.push_back(fmt::format(
          "a later row with the same {} replaces the earlier one; if both are to stay, give --key none",
          draft_.names_of(key)));
    if (!draft_.samples.dated())
      draft_.doubts.emplace_back(
          "no {date} orders the files, so of two rows with one key, that in the file with the later name "
          "wins");
  }

  // For ids that come again with other values, as a meter's do: their row of each day is kept.
  bool keep_each_day(const Key& id, const Overlap& overlap) {
    draft_.doubts.push_back(fmt::format(
        "{} comes again in later files, and each row is kept; if {}, give {}", draft_.names_of(id),
        overlap.keeps_most ? "each file is the whole table" : "the later row is to win",
        flags_for(id, overlap.keeps_most ? "--replace table" : "--on-change update")));
    has_named_the_flags_ = true;
    if (!overlap.keeps_most) return false;
    const char* why = "each file has one row for each ";
    // A date such as a due day differs only by chance.
    const bool has_its_day =
        moment_ && std::cmp_less_equal(count_distinct({*moment_}), draft_.samples.files.size());
    for (const Key& more : {has_its_day ? Key{*moment_} : Key{}, partitions_}) {
      if (more.empty() || std::ranges::contains(id, more[0])) continue;
      if (const auto apart = measure(joined(id, more), true); apart && apart->shared == 0)
        return take(joined(id, more), why + draft_.names_of(id));
    }
    if (!draft_.samples.has_one_file_a_date || draft_.find("file_date") || draft_.samples.are_hourly)
      return false;
    draft_.properties.push_back(
        {.column = {"file_date", {Kind::date}}, .derived = "_date", .is_always_filled = true});
    draft_.decisions.emplace_back("derive: file_date", "only the files' names tell their rows apart");
    return take(joined(id, {draft_.properties.size() - 1}), why + draft_.names_of(id));
  }

  [[nodiscard]] bool are_sent_again(const Overlap& overlap) const {
    return (overlap.changed == 0 || draft_.samples.are_a_series) && overlap.shared >= 5 &&
           5 * overlap.changed <= overlap.shared;
  }

  // For an id such as customer_id or sensor_id, which many rows may have.
  bool find_by_subject() {
    if (ids_.empty()) return false;
    const Key id{ids_[0]};
    const auto alone = draft_.samples.files.size() > 1 ? measure(id, false) : std::nullopt;
    if (alone && alone->keeps_most && are_sent_again(*alone) && !has_events_ && partitions_.empty() &&
        are_corrections(id, *alone)) {
      take(id, "each file has it once, for much the same row");
      take_own_id(id, *alone);
      return true;
    }
    const Key key = joined(id, moment_ ? Key{*moment_} : Key{});
    const auto overlap = moment_ && partitions_.empty() ? measure(key, false) : std::nullopt;
    if (overlap && are_sent_again(*overlap)) {
      take(key, "later files repeat rows under it");
      take_own_id(key, *overlap);
      return true;
    }
    if (alone && alone->shared != 0 && keep_each_day(id, *alone)) return true;
    if (!overlap || overlap->shared != 0 || has_money_ || id_kind(id[0]) == Id::none || !is_a_grid(key))
      return false;
    return take(key, fmt::format("each {} has one row for each {}", column(id[0]).name, column(key[1]).name));
  }

  bool is_a_grid(const Key& key) {
    const std::int64_t moments = count_distinct({key[1]});
    return moments > 1 && 10 * count_distinct(key) >= 9 * moments * count_distinct({key[0]});
  }

  // For a series, of which each file has the last few weeks.
  bool find_by_moment() {
    if (!moment_ || !partitions_.empty() || draft_.samples.files.size() < 2) return false;
    const auto overlap = measure({*moment_}, false);
    if (!overlap || !are_sent_again(*overlap)) return false;
    take({*moment_}, "later files repeat rows under it");
    take_own_id({*moment_}, *overlap);
    return true;
  }

  bool go_without() {
    draft_.key.clear();
    if (!has_named_the_flags_)
      draft_.doubts.emplace_back(
          "no column identifies a row beyond doubt, so there is no key, and a row that another file sends "
          "again is stored again; if you know a key, give --key");
    return true;
  }

  Draft& draft_;
  const GivenMerging& given_;
  Session& session_;
  Key ids_;
  Key partitions_;
  std::optional<std::size_t> moment_;
  std::optional<std::size_t> line_;
  bool has_events_ = false;
  bool has_money_ = false;
  bool describes_things_ = false;
  bool has_named_the_flags_ = false;
};

}  // namespace

void draft_merging(Draft& draft, const GivenMerging& given, Session& session) {
  if (!given.key.empty()) take_given_key(draft, given.key);
  KeyFinder finder(draft, given, session);
  if (!draft.key.empty()) finder.choose_policy_for_given();
  if (given.key.empty()) finder.find();
  take_given_merging(draft, given);
}

}  // namespace elek
