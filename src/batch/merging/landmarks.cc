#include "batch/merging/landmarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/hash.h"
#include "base/text.h"
#include "store/table_sql.h"
#include "types/line.h"

namespace elek {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Landmarks, first, last, unkeyed, unkeyed_rows)

namespace {

constexpr std::size_t keys_at_an_end = 8;
constexpr std::int64_t lines_at_an_end = 32;  // as a row may have several
constexpr std::size_t unkeyed_rows_max = 200;

std::uint32_t short_hash(std::string_view bytes) { return static_cast<std::uint32_t>(hash_of(bytes)); }

// It keeps their order.
std::uint32_t high_half(std::int64_t hash) {
  return static_cast<std::uint32_t>((static_cast<std::uint64_t>(hash) >> 32U) ^ 0x8000'0000U);
}

// A file's trailer has another count or date each time.
std::uint32_t hash_of_reject(std::string_view raw, bool is_at_the_end) {
  std::string text(raw);
  if (is_at_the_end && std::ranges::any_of(text, is_letter)) std::erase_if(text, is_digit);
  return short_hash(text);
}

// For a batch that was loaded without any, the table tells.
Landmarks landmarks_of(Transaction& transaction, const LoadedTable& table, const ledger::Batch& batch) {
  if (!batch.extras.landmarks.empty()) return nlohmann::json::parse(batch.extras.landmarks);
  Landmarks found{.unkeyed = batch.counts[Fate::quarantined]};
  for (const auto& [keys, order] : {std::pair(&found.first, "ASC"), std::pair(&found.last, "DESC")})
    scan_keys(transaction,
              fmt::format("{} WHERE _elek_batch = {} ORDER BY _elek_line {} LIMIT {}",
                          transaction.dialect().table(table.settings.subject.target), batch.id, order,
                          keys_at_an_end),
              table.layout, [&](std::string_view key) { keys->push_back(short_hash(key)); });
  return found;
}

}  // namespace

std::vector<std::uint32_t> sample_of_file(Transaction& transaction, const LoadedTable& table,
                                          std::int64_t file_id) {
  std::vector<std::uint32_t> sample;
  transaction.select(
      fmt::format("SELECT _elek_hash FROM {} WHERE _elek_file = {} AND _elek_rank = 0 ORDER BY 1 LIMIT {}",
                  transaction.dialect().table(table.settings.subject.target), file_id,
                  LandmarkFinder::sample_size),
      std::array{Type{Kind::integer}},
      [&](std::span<const Value> row) { sample.push_back(high_half(row[0].integer())); });
  return sample;
}

LandmarkFinder::LandmarkFinder(Transaction& transaction, const LoadedTable& table,
                               const ledger::Batch& replaced, const Judgement& judgement)
    : layout_(table.layout),
      first_lines_(judgement.first_line + lines_at_an_end),
      last_lines_(judgement.last_line - lines_at_an_end),
      found_{.replaced = replaced.name} {
  if (replaced.id != 0) before_ = landmarks_of(transaction, table, replaced);
}

void LandmarkFinder::note_at_an_end(const Record& record) {
  if (!record.header.key_only) at_the_ends_.emplace_back(record.header.line, short_hash(record.key()));
}

// Such a key is a file, a hash and a rank, so rows come in the order of their hashes.
void LandmarkFinder::sample(const Record& record) {
  const char* next = record.key().begin();
  std::array<Value, 3> key;
  for (Value& part : key) next = unpack(next, Storage::exact, part);
  if (key[2].integer() == 0 && std::cmp_less(found_.distinct_rows++, sample_size))
    found_.sample.push_back(high_half(key[1].integer()));
}

void LandmarkFinder::note_deleted(std::string_view key) {
  const std::uint32_t hash = short_hash(key);
  if (std::ranges::contains(before_.first, hash) || std::ranges::contains(before_.last, hash))
    deleted_.insert(hash);
}

LandmarkFindings LandmarkFinder::finish(const StagedBatch& staged) {
  const auto is_kept = [&](std::uint32_t key) { return !deleted_.contains(key); };
  found_.lost_from_start = std::ranges::find_if(before_.first, is_kept) - before_.first.begin();
  found_.lost_from_end = std::ranges::find_if(before_.last, is_kept) - before_.last.begin();

  Landmarks own;
  std::ranges::sort(at_the_ends_);
  for (std::size_t index = 0; index < std::min(keys_at_an_end, at_the_ends_.size()); ++index) {
    own.first.push_back(at_the_ends_[index].second);
    own.last.push_back(at_the_ends_[at_the_ends_.size() - 1 - index].second);
  }
  const bool knows_all = std::cmp_equal(before_.unkeyed_rows.size(), before_.unkeyed);
  staged.for_each_rejected([&](const StagedBatch::Rejected& row) {
    if (!row.lacks_key) return;
    const std::uint32_t hash = hash_of_reject(row.raw, row.line + 3 > last_lines_ + lines_at_an_end);
    if (own.unkeyed_rows.size() < unkeyed_rows_max) own.unkeyed_rows.push_back(hash);
    ++own.unkeyed;
    if (found_.new_unkeyed_line == 0 &&
        (knows_all ? !std::ranges::contains(before_.unkeyed_rows, hash) : own.unkeyed > before_.unkeyed))
      found_.new_unkeyed_line = record_line(row.line);
  });
  found_.text = nlohmann::json(own).dump();
  return std::move(found_);
}

}  // namespace elek
