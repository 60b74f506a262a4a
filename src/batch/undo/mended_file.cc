#include "batch/undo/mended_file.h"

#include "batch/apply/change_writer.h"
#include "batch/apply/column_lookup.h"
#include "batch/undo/remerger.h"
#include "ledger/past/undone.h"

namespace elek {
namespace {

// A row that comes back must not break the rules that need the store.
class Admission {
 public:
  Admission(TablePort& transaction, const LoadedTable& table) {
    const Subject& subject = table.settings.subject;
    for (const std::size_t column : table.unique_columns())
      unique_.emplace_back(
          transaction, table.layout, std::vector{column},
          ColumnLookup::Target{subject.target, {&subject.columns[column], 1}, table.layout.key()});
    for (const Parent& parent : table.settings.parents)
      parents_.emplace_back(transaction, table.layout, parent.from,
                            ColumnLookup::Target{parent.target, parent.to, {}});
  }

  [[nodiscard]] bool depends_on_other_rows() const { return !unique_.empty(); }

  bool admits(std::string_view key, std::string_view row) {
    const Record record{{static_cast<std::uint32_t>(row.size()), static_cast<std::uint32_t>(key.size())},
                        row.begin()};
    const auto answer = [&](ColumnLookup& lookup) { return lookup.find({&record, 1})[0]; };
    return std::ranges::all_of(
               unique_, [&](ColumnLookup& lookup) { return answer(lookup).found.value_or(key) == key; }) &&
           std::ranges::all_of(parents_, [&](ColumnLookup& lookup) {
             const auto found = answer(lookup);
             return found.sought.empty() || found.found;
           });
  }

 private:
  std::vector<ColumnLookup> unique_;
  std::vector<ColumnLookup> parents_;
};

}  // namespace

void MendedFile::restore(ledger::JournalWriter* journal, Merged& merged) {
  // Under `conflict`, other files can only have had equal rows, and their claims tell of those.
  const bool may_have_lost_rows = table_.settings.merge.on_change == OnChange::update;
  if (journal == nullptr) merged.unrestored = may_have_lost_rows ? merged.counts.deleted : 0;
  if (journal == nullptr || timelines_.empty()) return;
  Journal past(transaction_, table_, &batch_);
  const auto oldest = std::ranges::find_if(past.steps, &Step::is_first);
  const bool has_a_gap = may_have_lost_rows &&
                         ledger::has_other_files(transaction_, batch_,
                                                 oldest != past.steps.end() ? oldest->batch_id : batch_.id);
  Remerger remerger(past, ledger::undone_batches(transaction_));
  ChangeWriter writer(transaction_, table_);
  Admission admission(transaction_, table_);
  std::vector<Change> changes;
  const auto write = [&] {
    for (const Change& change : changes) journal->add(change, JournalEntry::Kind::inherited);
    writer.apply(std::exchange(changes, {}));
  };
  timelines_.read(past, 0, writer.rows(), [&](std::span<const Timeline> timelines) {
    remerger.prepare(timelines);
    for (const Timeline& timeline : timelines) {
      const std::optional<StoredRow> heir = remerger.merge(timeline).row;
      merged.unrestored += !heir && !timeline.now && timeline.first && has_a_gap ? 1 : 0;
      if (!heir || heir == timeline.now || !admission.admits(timeline.key, heir->packed)) continue;
      merged.counts.deleted -= timeline.now ? 0 : 1;
      changes.push_back(Change::between(timeline.key, timeline.now, heir));
      if (admission.depends_on_other_rows()) write();
    }
    write();
  });
  writer.finish();
  journal->flush();
}

}  // namespace elek
