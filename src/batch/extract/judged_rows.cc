#include "batch/extract/judged_rows.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "batch/table/kept_records.h"
#include "types/line.h"

namespace elek {
namespace {

class RowVisitor final : public ChunkSink {
 public:
  RowVisitor(const Destination& to, JudgedParts parts, const std::function<void(const JudgedRow&)>& visit)
      : layout_(to.table.layout),
        parts_(parts),
        visit_(visit),
        slots_(slots_for(to.session.resources.workers())) {}

  void begin() override {}

  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t /*worker*/) override {
    auto& [bytes, rows] = slots_[slot];
    bytes.clear();
    rows.clear();
    std::string spare;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      if (verdict.forgotten(row) || verdict.passed_over(row)) continue;
      const auto packed = [&](std::span<const RowLayout::Slot> slots) {
        char* start = bytes.allocate(chunk.packed_size_max(row, slots) + 1);
        return std::string_view(start, chunk.pack(start, row, slots));
      };
      const bool has_key =
          !layout_.keyless() && std::ranges::none_of(layout_.key(), [&](const RowLayout::Slot& part) {
            return chunk.columns[part.source].values[row].is_null();
          });
      rows.push_back({chunk.origins[row].line, has_key ? packed(layout_.key()) : "",
                      parts_.content && !verdict.rejected(row) ? packed(layout_.compared()) : "",
                      chunk.origins[row].raw, parts_.raw_hash ? hash_of(chunk.raw(row, spare)) : 0,
                      verdict.quarantined(row)});
    }
  }

  void consume(std::size_t slot) override { std::ranges::for_each(slots_[slot].rows, std::cref(visit_)); }

 private:
  struct Slot {
    Arena bytes;
    std::vector<JudgedRow> rows;
  };

  const RowLayout& layout_;
  JudgedParts parts_;
  const std::function<void(const JudgedRow&)>& visit_;
  std::vector<Slot> slots_;
};

void add_cell(CellLine& line, const RecordCell& cell) {
  if (!cell.text) return line.add_escaped(CellLine::null);
  line.add(*cell.text, cell.form == CellForm::carried      ? CellLine::carried
                       : cell.form == CellForm::unreadable ? CellLine::unreadable
                                                           : "");
}

}  // namespace

void judge_each(const Destination& to, const Extract& extract, JudgedParts parts,
                const std::function<void(const JudgedRow&)>& visit) {
  if (extract.empty()) return;
  const std::string& name = to.table.settings.subject.name;
  RowVisitor visitor(to, parts, visit);
  BatchJudge(to.table.input, name, to.session, {}, &to.table.forgotten)
      .judge_rows(*open_extract(extract, to), name, extract.size().bytes, visitor);
}

QuarantinedRows::QuarantinedRows(LedgerPort& ledger, const LoadedTable& table) {
  for (const Field& field : table.input.sent.fields) rows.columns.push_back({field.column.name});
  CellLine line;
  for (const ledger::Batch& batch : ledger::batches_with_entries(ledger, table.entry.id)) {
    if (batch.source_id != table.entry.source_id) continue;
    KeptRecords records(table.input, batch);
    ledger::select_entries(ledger, batch.id, {.state = ""}, [&](const ledger::Entry& entry) {
      const bool waits = entry.state == "open" || entry.state == "discarded";
      if (entry.raw.empty() || entry.kind != RecordKind::row || (!waits && entry.fixed.empty())) return;
      raw_hashes.push_back(hash_of(records.raw_of(entry)));
      const auto cells = waits ? records.cells_of(entry) : std::nullopt;
      if (!cells) return;
      line.clear();
      for (const RecordCell& cell : *cells) add_cell(line, cell);
      rows.add(line.view());
      places.push_back({batch.id, entry.line});
    });
  }
  std::ranges::sort(raw_hashes);
}

RowPlace QuarantinedRows::place_of(const JudgedRow& row) const {
  return places[static_cast<std::size_t>(record_line(row.line) - 1)];
}

}  // namespace elek
