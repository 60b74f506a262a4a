#include "feeds/tap/soft_deletes.h"

#include <ranges>

#include "base/hash.h"
#include "base/json.h"
#include "batch/extract/judged_rows.h"
#include "batch/extract/unchanged_values.h"
#include "read/extract/cell_speller.h"
#include "read/record_decoder.h"

namespace elek::tap {
namespace {

using Op = Extract::Op;

class SoftDeletes {
 public:
  SoftDeletes(const Destination& to, const Extract& rows) : to_(to), rows_(rows) {
    rows.for_each([&](const Extract::Row& row) {
      if (row.op == Op::remove) earlier_line_[row.line] = 0;
    });
  }

  [[nodiscard]] bool empty() const { return earlier_line_.empty(); }

  std::shared_ptr<const Extract> complete() {
    find_earlier_records();
    const std::shared_ptr<const Extract> stored = stored_values();
    const CellSpeller speller(stored->columns, *input_.flattener, input_.sent.columns());
    const auto whole = std::make_shared<Extract>();
    std::uint64_t offset = 0;
    Buffer block;
    rows_.for_each([&](const Extract::Row& row) {
      if (const auto earlier = offsets_.find(row.line); earlier != offsets_.end())
        return void(earlier->second = whole->add(row));
      if (row.op != Op::remove) return void(whole->add(row));
      const std::int64_t line = earlier_line_.at(row.line);
      std::string before;
      if (line > 0) {
        before = whole->at(offsets_.at(line), block).cells;
      } else if (line == 0 && stored->read(offset, block, kibibyte, 1)) {
        std::string_view bytes = block.view();
        speller.render(Extract::take(bytes), before);
      }
      whole->add({row.line, line == 0 ? Op::carrying : Op::put,
                  line < 0 ? row.cells : filled(row.cells, before, line == 0)});
    });
    return whole;
  }

 private:
  void find_earlier_records() {
    std::unordered_map<std::uint64_t, std::int64_t> last_of_key;  // for the keys that are deleted
    Extract deletions;
    rows_.for_each([&](const Extract::Row& row) {
      if (row.op == Op::remove) deletions.add(row);
    });
    judge_each(to_, deletions, {}, [&](const JudgedRow& row) { last_of_key[hash_of(row.key)] = 0; });
    judge_each(to_, rows_, {}, [&](const JudgedRow& row) {
      const auto last = last_of_key.find(hash_of(row.key));
      if (row.key.empty() || last == last_of_key.end()) return;
      if (!earlier_line_.contains(row.line)) {
        if (!row.is_bad) last->second = row.line;
      } else if (last->second != 0) {
        earlier_line_[row.line] = last->second;
        offsets_[last->second] = 0;
      }
    });
  }

  // A row for each deletion that follows no record, in their order.
  std::shared_ptr<const Extract> stored_values() {
    const auto asked = std::make_shared<Extract>();
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < input_.sent.fields.size(); ++column) {
      if (input_.shaping.derivation_of(column) != nullptr) continue;
      columns.push_back(column);
      asked->columns.push_back({input_.sent.fields[column].column.name});
    }
    RecordDecoder decoder(*input_.flattener, "", {});
    CellLine line;
    rows_.for_each([&](const Extract::Row& row) {
      if (row.op != Op::remove || earlier_line_[row.line] != 0) return;
      const std::optional<RecordCells> cells = decoder.decode(row.cells);
      if (!cells) return void(earlier_line_[row.line] = -1);
      line.clear();
      for (const auto [column, spelt] : std::views::zip(columns, asked->columns)) {
        const RecordCell& cell = (*cells)[column];
        if (cell.form == CellForm::number) spelt.spelling = Extract::Spelling::number;
        if (input_.sent.fields[column].column.type.kind == Kind::boolean)
          spelt.spelling = Extract::Spelling::boolean;
        cell.text ? line.add(*cell.text) : line.add_escaped(CellLine::unchanged_if_any);
      }
      asked->add(line.view());
    });
    return fill_unchanged_values(to_, asked, ValuesFrom::table);
  }

  // The deletion's members that have a value, and for the other columns those of `before`.
  [[nodiscard]] std::string filled(std::string_view deletion, std::string_view before, bool is_stored) const {
    Chunk texts;
    std::vector<JsonMember> own;
    std::vector<JsonMember> others;
    if (!split_json(deletion, texts, own) || !split_json(before, texts, others)) return std::string(deletion);
    const ColumnNames& names = input_.flattener->names();
    std::set<std::size_t> taken;
    std::string json;
    for (const std::vector<JsonMember>* members : {&own, &others}) {
      for (const JsonMember& member : *members) {
        const std::size_t column = names.find(member.key);
        if (member.value.is_null() ||
            (column != ColumnNames::none ? !taken.insert(column).second : members == &others))
          continue;
        append_json_string(json += json.empty() ? "" : ",", member.key);
        json += ':';
        // A stored object comes as text.
        const bool is_object = is_stored && members == &others && member.form == CellForm::string &&
                               input_.sent.fields[column].column.type.kind == Kind::json;
        json += is_object ? member.value.text() : member.json;
      }
    }
    return '{' + json + '}';
  }

  const Destination& to_;
  const Extract& rows_;
  const Input& input_ = to_.table.input;
  // By a deletion's line: that of its key's last good record; 0 if none has come, and -1 if it cannot be
  // read.
  std::unordered_map<std::int64_t, std::int64_t> earlier_line_;
  std::unordered_map<std::int64_t, std::uint64_t> offsets_;  // of those records
};

}  // namespace

std::shared_ptr<const Extract> complete_soft_deletes(const Destination& to,
                                                     std::shared_ptr<const Extract> rows) {
  SoftDeletes deletes(to, *rows);
  return deletes.empty() ? std::move(rows) : deletes.complete();
}

}  // namespace elek::tap
