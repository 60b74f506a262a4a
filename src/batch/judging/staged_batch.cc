#include "batch/judging/staged_batch.h"

#include <algorithm>

#include "base/append.h"
#include "base/parallel.h"
#include "types/packing.h"

namespace elek {
namespace {

// Under `unnest`, the rows of one chunk can be far larger than the chunk.
constexpr std::size_t block_bytes_max = mebibyte;

struct RejectedHeader {
  std::int64_t line;
  std::size_t reasons_size;
  std::size_t raw_size;
  Fate fate;
  RecordKind kind;
  bool is_forgotten = false;
  bool lacks_key = false;
};

}  // namespace

StagedBatch::Held::Held(const Resources& resources)
    : sorter(resources.sixteenths(5), resources.workers()),
      raw(resources.sixteenths(1) / 2),
      rejected(resources.sixteenths(1) / 2) {}

StagedBatch::Plan StagedBatch::plan_for(const LoadedTable& table, Store& store, std::int64_t file_id) {
  const RowLayout& layout = table.layout;
  const Replace replace = table.settings.merge.replace;
  Plan plan{layout, table.may_reject_later(), replace != Replace::none && !layout.keyless()};
  plan.keeps_rejected_keys |= plan.keeps_empty_records = table.settings.replaces_records();
  if (table.settings.sequence) plan.numbered = &table.settings;
  if (!layout.keyless()) return plan;
  // Columns gained since the file was first loaded are no part of its rows' identity.
  std::int64_t generation = table.entry.generation;
  if (file_id != 0 && replace != Replace::table)
    generation = ledger::first_generation(*store.read(), file_id).value_or(generation);
  for (const RowLayout::Slot& slot : layout.compared())
    if (table.entry.columns[slot.source].added <= generation)
      plan.hashed.push_back(layout.slot_of(slot.source));
  return plan;
}

StagedBatch::StagedBatch(Plan plan, const Resources& resources)
    : plan_(std::move(plan)), resources_(resources), slots_(slots_for(resources.workers())) {
  if (plan_.numbered != nullptr) numbers_.emplace(*plan_.numbered, resources);
}

void StagedBatch::begin() {
  if (numbers_) numbers_->begin();
  held_.reset();
  held_ = std::make_unique<Held>(resources_);
}

std::int64_t StagedBatch::content_hash(const Chunk& chunk, std::size_t row, char* scratch) const {
  return hash_.of([&](std::size_t slot) {
    return std::string_view(scratch, chunk.pack(scratch, row, plan_.layout.slots().subspan(slot, 1)));
  });
}

void StagedBatch::stage_row(const Chunk& chunk, std::size_t row, Record::Header header,
                            RowSorter::Writer& writer) const {
  const RowLayout& layout = plan_.layout;
  char* start = writer.room(chunk.packed_size_max(row, layout.slots()));
  char* key_end = layout.keyless() ? pack_exact(start, content_hash(chunk, row, start))
                                   : chunk.pack(start, row, layout.key());
  header.key_size = static_cast<std::uint32_t>(key_end - start);
  header.row_size = static_cast<std::uint32_t>(
      chunk.pack(key_end, row, layout.slots().subspan(layout.key().size())) - start);
  writer.add(header);
}

bool StagedBatch::stage_key(const Chunk& chunk, std::size_t row, RowSorter::Writer& writer) const {
  const auto key = plan_.layout.key();
  if (std::ranges::any_of(
          key, [&](const RowLayout::Slot& slot) { return chunk.columns[slot.source].values[row].is_null(); }))
    return false;
  char* start = writer.room(chunk.packed_size_max(row, key));
  const auto size = static_cast<std::uint32_t>(chunk.pack(start, row, key) - start);
  writer.add({.row_size = size, .key_size = size, .line = chunk.origins[row].line, .key_only = true});
  return true;
}

void StagedBatch::work_on_empty_records(const Chunk& records, std::size_t worker) {
  for (std::size_t row = 0; plan_.keeps_empty_records && row < records.rows(); ++row)
    stage_row(records, row, {.line = records.origins[row].line, .key_only = true, .removal = true},
              held_->sorter.writer(worker));
}

std::vector<SpillBuffer::Extent> StagedBatch::keep_originals(const Chunk& chunk, const Verdict& verdict,
                                                             Buffer& block) const {
  std::vector<SpillBuffer::Extent> extents(chunk.rows());
  std::string spare;
  for (std::size_t row = 0; row < chunk.rows();) {
    const std::size_t first = row;
    for (block.clear(); row < chunk.rows() && block.size() < block_bytes_max; ++row) {
      if (verdict.rejected(row)) continue;
      const std::string_view bytes = chunk.raw(row, spare);
      extents[row] = {block.size(), bytes.size()};
      block.append(bytes);
    }
    const std::uint64_t start = held_->raw.append(block.view()).offset;
    for (SpillBuffer::Extent& extent : std::span(extents).subspan(first, row - first)) extent.offset += start;
  }
  return extents;
}

void StagedBatch::work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) {
  if (numbers_) numbers_->work(chunk, verdict, slot, worker);
  auto& [raw, rejected, rejected_blocks] = slots_[slot];
  rejected.clear();
  rejected_blocks.clear();
  std::string spare;
  const std::vector<SpillBuffer::Extent> originals =
      plan_.keeps_raw ? keep_originals(chunk, verdict, raw) : std::vector<SpillBuffer::Extent>();

  RowSorter::Writer& writer = held_->sorter.writer(worker);
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const std::int64_t line = chunk.origins[row].line;
    if (!verdict.rejected(row)) {
      const SpillBuffer::Extent original = plan_.keeps_raw ? originals[row] : SpillBuffer::Extent{};
      stage_row(chunk, row,
                {.line = line,
                 .raw_offset = original.offset,
                 .raw_size = static_cast<std::uint32_t>(original.size),
                 .repaired = verdict.repaired(row) && !std::ranges::binary_search(chunk.passed_before, row)},
                writer);
      continue;
    }
    if (verdict.removal(row)) {
      stage_row(chunk, row, {.line = line, .removal = true}, writer);
      continue;
    }
    if (verdict.forgotten(row) || verdict.passed_over(row)) {
      rejected.grow_to(
          store(rejected.room(sizeof(RejectedHeader)),
                RejectedHeader{line, 0, 0, Fate::stale, RecordKind::row, verdict.forgotten(row)}));
      continue;
    }
    const std::vector<Reason> found =
        verdict.deferred(row) ? std::vector<Reason>{{"", "unverified", "the validator has not judged it yet"}}
                              : verdict.reasons(row);
    const std::string reasons = to_json(found);
    const RecordKind kind = std::ranges::max(found, {}, &Reason::record).record;
    const bool lacks_key =
        plan_.keeps_rejected_keys && !stage_key(chunk, row, writer) && kind == RecordKind::row;
    const std::string_view bytes = chunk.raw(row, spare);
    rejected.grow_to(store(rejected.room(sizeof(RejectedHeader)),
                           RejectedHeader{line, reasons.size(), bytes.size(),
                                          verdict.deferred(row) ? Fate::unverified : Fate::quarantined, kind,
                                          false, lacks_key}));
    rejected.append(reasons);
    rejected.append(bytes);
    if (rejected.size() < block_bytes_max) continue;
    rejected_blocks.push_back(held_->rejected.append(rejected.view()));
    rejected.clear();
  }
}

void StagedBatch::consume(std::size_t slot) {
  if (numbers_) numbers_->consume(slot);
  append_all(held_->rejected_blocks, slots_[slot].rejected_blocks);
  if (slots_[slot].rejected.size() != 0)
    held_->rejected_blocks.push_back(held_->rejected.append(slots_[slot].rejected.view()));
}

void StagedBatch::shrink() {
  slots_.clear();
  if (!held_) return;
  held_->sorter.shrink();
  held_->raw.shrink();
  held_->rejected.shrink();
}

std::string_view StagedBatch::raw_of(const Record& record, std::string& spare) const {
  invariant(plan_.keeps_raw, "the original bytes were kept");
  return held_->raw.view({record.header.raw_offset, record.header.raw_size}, spare);
}

void StagedBatch::for_each_rejected(const std::function<void(const Rejected&)>& visit) const {
  std::string spare;
  for (const SpillBuffer::Extent extent : held_->rejected_blocks) {
    for (std::string_view block = held_->rejected.view(extent, spare); !block.empty();) {
      const auto header = load<RejectedHeader>(block.begin());
      block.remove_prefix(sizeof header);
      visit({header.line, block.substr(0, header.reasons_size),
             block.substr(header.reasons_size, header.raw_size), header.fate, header.kind,
             header.is_forgotten, header.lacks_key});
      block.remove_prefix(header.reasons_size + header.raw_size);
    }
  }
}

}  // namespace elek
