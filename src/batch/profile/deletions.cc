// Deletions that are few enough for the breaker, and still look like an accident.
#include <fmt/format.h>

#include "base/text.h"
#include "batch/profile/signs_of_change.h"

namespace elek {
namespace {

// That so many rows at one end would be among those that are deleted, if any row were as likely as another.
double chance_of_run(std::int64_t run, const Merged& merged) {
  double chance = 1;
  for (std::int64_t row = 0; row < run; ++row)
    chance *=
        static_cast<double>(merged.counts.deleted - row) / static_cast<double>(merged.replaceable - row);
  return chance;
}

bool lacks_its_end(const Judgement& judgement, const Merged& merged) {
  const Counts& counts = merged.counts;
  const std::int64_t run = merged.landmarks.lost_from_end;
  // New rows at its end show that it has one.
  if (run < 2 || merged.last_new_line == judgement.last_line) return false;
  const bool is_all = counts[Fate::loaded] + counts[Fate::updated] == 0 && counts.deleted == run && run > 2;
  return chance_of_run(run, merged) < (is_all ? 3e-3 : 1e-5);
}

// Whether old rows leave at its end while new ones come at its top, as they may in this source.
bool rolls_on(const Judgement& judgement, const Merged& merged, Profile::Rolling& rolling) {
  using enum Profile::Rolling;
  if (merged.first_new_line != judgement.first_line) return false;
  if (rolling == unknown && merged.landmarks.lost_from_end == 0) rolling = no;
  if (rolling == unknown && merged.counts.deleted <= 3 * merged.counts[Fate::loaded]) rolling = yes;
  return rolling == yes;
}

// A name such as latest.csv may stand for other rows each time.
std::optional<Surprise> find_other_rows(const Inspection::Batch& batch, const Merged& merged) {
  const TableSettings& table = batch.table.settings;
  if (!batch.table.layout.keyless() || table.replace_is_given || table.merge.replace != Replace::file ||
      batch.entry.file_date)
    return std::nullopt;
  const Counts& counts = merged.counts;
  const std::string answer =
      "; if each version adds rows, set replace: none, and if it is the whole truth, set replace: file and "
      "breaker: {max_deleted: 100%}";
  if (counts[Fate::duplicate] + counts[Fate::updated] == 0 && counts[Fate::loaded] != 0)
    return Surprise{Sign::other_rows,
                    fmt::format("it shares no row with its last version, whose {} it would delete{}",
                                counted(counts.deleted, "row"), answer)};
  // The first row that was mended, or taken out, is no such thing.
  const std::int64_t run = merged.landmarks.lost_from_start;
  if (run >= std::min<std::int64_t>(counts.deleted, 8) && merged.first_new_line > merged.last_known_line &&
      (run > 1 || counts[Fate::loaded] != 0))
    return Surprise{
        Sign::lost_start,
        fmt::format(
            "it lacks the first {} of its last version, as a rolling window would, and would delete them{}",
            counted(counts.deleted, "row"), answer)};
  return std::nullopt;
}

}  // namespace

std::optional<Surprise> find_doubtful_deletion(const Inspection::Batch& batch, const Merged& merged,
                                               Profile& profile) {
  const std::int64_t deleted = merged.counts.deleted;
  if (merged.replaceable == 0) return std::nullopt;
  const bool rolls = rolls_on(batch.judgement, merged, profile.rolling);
  if (deleted == 0) return std::nullopt;
  if (auto other = find_other_rows(batch, merged)) return other;
  if (batch.table.settings.breaker.max_deleted >= 1) return std::nullopt;
  const std::string rows = counted(deleted, "row");
  if (merged.landmarks.new_unkeyed_line != 0)
    return Surprise{
        Sign::unreadable_key,
        fmt::format("it would delete {}, while {} {} is rejected with no readable key, and may be one of "
                    "them; mend that row, or if it is none of them, release the batch",
                    rows, traits_of(batch.entry.kind).row_place, merged.landmarks.new_unkeyed_line)};
  if (batch.judgement.received == 0 && !merged.landmarks.text.empty())
    return Surprise{Sign::no_rows, fmt::format("it has no rows, and would delete all {} that the last one "
                                               "had; if there are none now, release the batch",
                                               rows)};
  if (!batch.table.reads_a_database && !rolls && lacks_its_end(batch.judgement, merged))
    return Surprise{
        Sign::lost_end,
        fmt::format("it lacks the end of {}, as if it were cut short, and would delete {} of {}; have it "
                    "sent again, or if they are really gone, release the batch",
                    merged.landmarks.replaced, grouped(deleted), counted(merged.replaceable, "row"))};
  return std::nullopt;
}

}  // namespace elek
