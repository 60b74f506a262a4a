#include "load/judged_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/hash.h"
#include "base/text.h"
#include "base/unicode.h"
#include "load/breaker.h"
#include "load/totals.h"

namespace elek {

namespace {

std::optional<Hold> compare(const Manifest& claimed, const Manifest& found, const Totals& totals,
                            const TableContract& contract, const std::string& name) {
  const std::vector<std::string> faults = disagreements(claimed, found, contract);
  if (faults.empty()) return std::nullopt;
  Hold hold{Cause::manifest, fmt::format("against its manifest, it has {}", fmt::join(faults, ", and ")),
            name};
  hold.lost = std::max<std::int64_t>(claimed.rows.value_or(0) - *found.rows, 0);
  if (totals.repeats() != 0)
    hold.message += fmt::format("; {} not counted (see manifest_counts)",
                                counted(totals.repeats(), "repeat is", "repeats are"));
  if (totals.unreadable() != 0)
    hold.message += fmt::format("; {} could not be added", counted(totals.unreadable(), "unreadable value"));
  return hold;
}
}  // namespace

JudgedFile::JudgedFile(const LoadedTable& table, Intake::Plan plan, const Sifter& sifter, const File* file,
                       const std::string& name, const Screen& screen, const Resources& resources)
    : JudgedBatch(table, std::move(plan), resources), scales(table.settings, resources) {
  const TableSettings& settings = table.settings;
  std::optional<Manifest> claimed;
  std::optional<Hold> against_manifest;
  try {
    if (settings.files.manifests) claimed = settings.files.manifests->read(name, settings.input.contract);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    against_manifest = {Cause::manifest, "its manifest cannot be used: " + error.describe(), name};
  }
  if (file == nullptr) {
    intake.begin();
    lost = claimed ? claimed->rows.value_or(0) : 0;
    sifted = {.hold = Hold{.cause = Cause::manifest,
                           .message = "its manifest has come, but the file has not",
                           .batch = name,
                           .lost = lost},
              .readable = false};
    return;
  }

  std::optional<Totals> totals;
  if (claimed)
    totals.emplace(table.layout, claimed->sums, settings.files.manifests->counts_repeats(), resources);
  ChunkSinks sinks({&intake, &scales, totals ? &*totals : nullptr});
  sifted = sifter.sift(*file, name, sinks, screen);
  if (totals && sifted.readable) {
    Manifest found = totals->finish();
    if (!claimed->sha256.empty()) found.sha256 = sha256(*file);
    against_manifest = compare(*claimed, found, *totals, settings.input.contract, name);
  }
  if (against_manifest) lost = against_manifest->lost;
  if (!sifted.hold) sifted.hold = against_manifest;
  // A file of no bytes may be the one that lost all its rows.
  if (claimed && file->size() == 0) sifted.hold->lost = lost = claimed->rows.value_or(0);

  // Conflicts can only add to the rejects, so this needs no store.
  Counts so_far{.received = sifted.received};
  so_far[Fate::quarantined] = sifted.quarantined;
  if (!sifted.hold) sifted.hold = trip_breaker(settings, name, so_far, sifted.reasons, 0);
}

}  // namespace elek
