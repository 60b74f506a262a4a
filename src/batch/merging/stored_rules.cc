#include "batch/merging/stored_rules.h"
#include <fmt/format.h>

namespace elek {

StoredRules::StoredRules(TablePort& transaction, const LoadedTable& table, const Resources& resources)
    : table_(table) {
  const Subject& subject = table.settings.subject;
  for (const std::size_t column : table.unique_columns())
    unique_.emplace_back(
        transaction, table.layout, std::vector{column},
        ColumnLookup::Target{subject.target, {&subject.columns[column], 1}, table.layout.key()});
  for (const Parent& parent : table.settings.parents)
    parents_.emplace_back(transaction, table.layout, parent.from,
                          ColumnLookup::Target{parent.target, parent.to, {}});
  if (needs_survey()) repeats_.emplace(resources.sixteenths(2));
}

void StoredRules::contest(std::uint64_t line) {
  contested_[static_cast<std::int64_t>(line) / page_lines][line % page_lines] = true;
}

void StoredRules::survey(std::span<const Record> records) {
  std::vector<RepeatFinder::Entry> entries;
  for (std::size_t rule = 0; rule < unique_.size(); ++rule) {
    const auto answers = unique_[rule].find(records);
    for (std::size_t index = 0; index < records.size(); ++index) {
      const auto& [sought, holder] = answers[index];
      const auto line = static_cast<std::uint64_t>(records[index].header.line);
      if (sought.empty()) continue;
      if (holder && *holder != records[index].key()) contest(line);
      entries.push_back(RepeatFinder::Entry::of(sought, records[index].key(), line));
      entries.back().key_low += rule;  // equal values of different columns are no repeat
    }
  }
  repeats_->add(entries);
}

void StoredRules::finish_survey() {
  repeats_->find(1, {}, [&](std::size_t, const RepeatFinder::Repeat& repeat) {
    if (repeat.entry.content == repeat.first.content) return;
    contest(repeat.entry.label);
    contest(repeat.first.label);
  });
  repeats_.reset();
}

void StoredRules::examine(std::span<const Record> records) {
  parents_found_.clear();
  for (ColumnLookup& lookup : parents_) parents_found_.push_back(lookup.find(records));
}

bool StoredRules::admits(std::string_view key, std::string_view row) {
  const Record record{{static_cast<std::uint32_t>(row.size()), static_cast<std::uint32_t>(key.size())},
                      row.begin()};
  examine({&record, 1});
  return violations(record, 0).empty() && std::ranges::all_of(unique_, [&](ColumnLookup& lookup) {
           return lookup.find({&record, 1})[0].found.value_or(key) == key;
         });
}

bool StoredRules::has_its_parents(std::size_t index) const {
  return std::ranges::all_of(parents_found_, [&](std::span<const ColumnLookup::Answer> answers) {
    return answers[index].sought.empty() || answers[index].found;
  });
}

std::vector<Reason> StoredRules::violations(const Record& record, std::size_t index, bool needs_parents) {
  std::vector<Reason> reasons;
  if (const auto& lines = table_.only_lines_to_need_parents)
    needs_parents = needs_parents && std::ranges::binary_search(*lines, record.header.line);
  for (std::size_t rule = 0; needs_parents && rule < parents_.size(); ++rule)
    if (const ColumnLookup::Answer& answer = parents_found_[rule][index];
        !answer.sought.empty() && !answer.found)
      reasons.push_back({parents_[rule].names(), "relationship",
                         fmt::format("{} is not in {}", parents_[rule].values(record),
                                     table_.settings.parents[rule].name)});
  if (!contested(record.header.line)) return reasons;
  for (ColumnLookup& lookup : unique_)
    if (const auto holder = lookup.find({&record, 1})[0].found; holder && *holder != record.key())
      reasons.push_back({lookup.names(), "unique", lookup.values(record) + " is in another row already"});
  return reasons;
}

}  // namespace elek
