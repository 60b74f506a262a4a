// A sender's way with decimal marks and dates.
#include <fmt/format.h>

#include "batch/profile/signs_of_change.h"

namespace elek {
namespace {

bool has_month_first(const Inspection::Batch& batch) {
  return batch.table.input.spelling.date_order == DateOrder::month_first;
}

// As if the sender's earlier values stood in one batch.
MarksSeen marks_so_far(const Inspection::Batch& batch, const Profile::Habits& habits) {
  MarksSeen marks{.comma = !habits.commas.empty(),
                  .point = habits.has_points,
                  .usual_dots = habits.day_first,
                  .other_dots = habits.month_first};
  if (has_month_first(batch)) std::swap(marks.usual_dots, marks.other_dots);
  return marks;
}

void note_batch(std::vector<std::int64_t>& batches, std::int64_t id) {
  constexpr std::size_t batches_max = 8;
  if (batches.size() == batches_max) batches.erase(batches.begin());
  batches.push_back(id);
}

}  // namespace

// What the batch itself shows counts for more than its sender's past.
Doubts doubts_of(const Inspection::Batch& batch, const Profile::Habits& habits) {
  const MarksSeen& own = batch.judgement.marks;
  const Doubts usual = marks_so_far(batch, habits).doubts();
  return own.doubts() | Doubts{usual.points && !own.point, usual.dots && own.usual_dots == 0};
}

std::optional<Surprise> find_new_spelling(const Inspection::Batch& batch, Profile::Habits& habits,
                                          LedgerPort& ledger) {
  const MarksSeen& own = batch.judgement.marks;
  const MarksSeen before = marks_so_far(batch, habits);
  std::optional<Surprise> found;
  // Nothing spoke against the earlier reading then, and nothing spoke for it.
  if (own.comma && !own.point && !before.comma && !before.point && !habits.unsure_points.empty())
    found = {
        Sign::new_spelling,
        fmt::format("it has decimal commas, so numbers such as 2.500 in {} may be thousands, and were read "
                    "as fractions; if so, set decimal_mark to \",\", undo that batch, and add an empty line "
                    "to its file to have it read again",
                    ledger::read_batch(ledger, habits.unsure_points.back()).name),
        "numbers"};
  if (own.other_dots != 0 && own.usual_dots + before.usual_dots + before.other_dots == 0 &&
      !habits.unsure_dots.empty())
    found = {Sign::new_spelling,
             fmt::format("its dates with dots have day and month in another order than was taken for those "
                         "in {}; if that was wrong, set date_order, undo that batch, and add an empty line "
                         "to its file to have it read again",
                         ledger::read_batch(ledger, habits.unsure_dots.back()).name),
             "dates"};
  if (own.comma) note_batch(habits.commas, batch.entry.id);
  if (own.unsure_point) note_batch(habits.unsure_points, batch.entry.id);
  if (own.unsure_dots) note_batch(habits.unsure_dots, batch.entry.id);
  habits.has_points = habits.has_points || own.point;
  (has_month_first(batch) ? habits.month_first : habits.day_first) += own.usual_dots;
  (has_month_first(batch) ? habits.day_first : habits.month_first) += own.other_dots;
  return found;
}

}  // namespace elek
