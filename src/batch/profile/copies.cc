// Without a key, a file that repeats another would count its rows twice.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <bitset>
#include "base/unicode.h"
#include "batch/profile/signs_of_change.h"

namespace elek {
namespace {

bool adds_up_files(const Inspection::Batch& batch) {
  return batch.table.layout.keyless() && batch.table.settings.merge.replace != Replace::table &&
         batch.entry.file_id != 0;
}

// Each sample has all of its file's hashes up to its last, so up to the lower of those two they can be
// compared.
bool is_mostly_shared(std::span<const std::uint32_t> own, std::span<const std::uint32_t> other,
                      std::ptrdiff_t shared) {
  const auto reach = [](std::span<const std::uint32_t> hashes) {
    return hashes.size() < LandmarkFinder::sample_size ? ~std::uint32_t{0} : hashes.back();
  };
  const auto within = [limit = std::min(reach(own), reach(other))](std::span<const std::uint32_t> hashes) {
    return std::ranges::upper_bound(hashes, limit) - hashes.begin();
  };
  return shared >= 5 && 4 * shared >= 3 * std::min(within(own), within(other));
}

}  // namespace

std::optional<Surprise> find_exact_copy(const Inspection::Batch& batch, LedgerPort& ledger) {
  const auto twin = adds_up_files(batch) ? ledger::file_with_digest(ledger, batch.entry) : std::nullopt;
  if (!twin) return std::nullopt;
  return Surprise{Sign::copy,
                  fmt::format("it has the same bytes as {}, and without a key its rows would count twice; if "
                              "it is a copy, discard it, and if its rows are new, release it",
                              printable(*twin)),
                  batch.entry.digest};
}

std::optional<Surprise> find_near_copy(const Inspection::Batch& batch, const Merged& merged, Profile& profile,
                                       LedgerPort& ledger) {
  constexpr std::size_t samples_max = 100;
  const std::vector<std::uint32_t>& own = merged.landmarks.sample;
  // Rows that repeat within a file may as well repeat between files.
  if (!adds_up_files(batch) || own.size() < 5 ||
      10 * merged.landmarks.distinct_rows < 9 * (batch.judgement.received - batch.judgement.quarantined))
    return std::nullopt;
  std::erase_if(profile.samples,
                [&](const Profile::Sample& sample) { return sample.file == batch.entry.file_id; });
  // Likewise a row that several files have.
  std::vector<std::vector<const Profile::Sample*>> holders(own.size());
  std::bitset<1024> may_be_own;
  for (const std::uint32_t hash : own) may_be_own[hash % may_be_own.size()] = true;
  for (const Profile::Sample& sample : profile.samples)
    for (const std::uint32_t hash : sample.hashes)
      if (may_be_own[hash % may_be_own.size()])
        if (const auto ours = std::ranges::find(own, hash); ours != own.end())
          holders[static_cast<std::size_t>(ours - own.begin())].push_back(&sample);
  std::map<const Profile::Sample*, std::ptrdiff_t> shared;
  for (const auto& samples : holders)
    if (samples.size() == 1) ++shared[samples[0]];
  std::optional<Surprise> found;
  for (const auto [sample, count] : shared) {
    if (!is_mostly_shared(own, sample->hashes, count)) continue;
    const ledger::Batch other = ledger::read_batch(ledger, sample->batch);
    if (other.digest != batch.entry.digest)
      found = {
          Sign::copy,
          fmt::format("it nearly repeats {0}, and without a key those rows would count twice; if it takes "
                      "that file's place, undo {0}, and if each file is the whole table, set replace: table "
                      "and release it",
                      printable(other.name))};
  }
  if (profile.samples.size() == samples_max) profile.samples.erase(profile.samples.begin());
  profile.samples.push_back({batch.entry.file_id, batch.entry.id, own});
  return found;
}

}  // namespace elek
