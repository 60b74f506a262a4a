#include "feeds/tap/soft_deletes.h"

#include <ranges>
#include <unordered_set>

#include "base/hash.h"
#include "batch/extract/judged_rows.h"
#include "read/record_decoder.h"

namespace elek::tap {
namespace {

// The lines of the deletions that another record of their key follows.
std::unordered_set<std::int64_t> stale_deletions(const Destination& to, const Extract& rows) {
  std::unordered_set<std::int64_t> deletions;
  rows.for_each([&](const Extract::Row& row) {
    if (row.op == Extract::Op::remove) deletions.insert(row.line);
  });
  std::unordered_set<std::int64_t> stale;
  if (deletions.empty()) return stale;
  std::unordered_map<std::uint64_t, std::int64_t> last_of_key;
  judge_each(to, rows, {}, [&](const JudgedRow& row) {
    if (row.key.empty()) return;
    if (const auto earlier = last_of_key.extract(hash_of(row.key))) stale.insert(earlier.mapped());
    if (deletions.contains(row.line)) last_of_key[hash_of(row.key)] = row.line;
  });
  return stale;
}

}  // namespace

SoftDeletes split_soft_deletes(const Destination& to, const Extract& rows) {
  const Input& input = to.table.input;
  const auto records = std::make_shared<Extract>();
  const auto deletes = std::make_shared<Extract>();
  std::vector<std::size_t> sent_columns;
  for (std::size_t column = 0; column < input.sent.fields.size(); ++column) {
    if (input.shaping.derivation_of(column) != nullptr) continue;
    sent_columns.push_back(column);
    deletes->columns.push_back({input.sent.fields[column].column.name});
  }
  const std::unordered_set<std::int64_t> stale = stale_deletions(to, rows);
  RecordDecoder decoder(*input.flattener, "", {});
  CellLine line;
  rows.for_each([&](const Extract::Row& row) {
    if (row.op != Extract::Op::remove) return records->add(row.cells, row.op);
    if (stale.contains(row.line)) return records->add("", Extract::Op::passed_over);
    const std::optional<RecordCells> cells = decoder.decode(row.cells);
    if (!cells) return records->add(row.cells);
    line.clear();
    for (const auto [column, spelt] : std::views::zip(sent_columns, deletes->columns)) {
      const RecordCell& cell = (*cells)[column];
      if (cell.form == CellForm::number) spelt.spelling = Extract::Spelling::number;
      cell.text ? line.add(*cell.text) : line.add_escaped(CellLine::unchanged_if_any);
    }
    deletes->add(line.view());
  });
  return {records, deletes};
}

}  // namespace elek::tap
