#include "batch/extract/forgotten_rows.h"

#include <mutex>
#include <ranges>

#include "base/append.h"
#include "base/json.h"
#include "base/text.h"
#include "batch/judging/batch_judge.h"
#include "read/extract/extract_reader.h"
#include "read/json/json_members.h"
#include "types/line.h"

namespace elek {

struct ForgottenRows::Sink final : ChunkSink {
  Sink(ForgottenRows& found, const RowLayout& layout) : found(found), layout(layout) {}

  void begin() override {}
  void consume(std::size_t /*slot*/) override {}
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t /*slot*/,
            std::size_t /*worker*/) override {
    const std::scoped_lock lock(mutex);
    const auto is_forgotten = [&](std::size_t row) { return verdict.forgotten(row); };
    const auto line_of = [&](std::size_t row) { return record_line(chunk.origins[row].line); };
    for (const auto rows :
         std::views::iota(0UZ, chunk.rows()) |
             std::views::chunk_by([&](std::size_t a, std::size_t b) { return line_of(a) == line_of(b); }))
      if (found.shared_ == SharedRecords::go ? std::ranges::any_of(rows, is_forgotten)
                                             : std::ranges::all_of(rows, is_forgotten))
        found.duties_[line_of(rows.front())].erases = true;
    for (const auto& [row, blanked] : chunk.blanked) {
      append_all(found.duties_[line_of(row)].blanked, blanked.columns);
      if (layout.keyless() || verdict.rejected(row)) continue;
      std::string key(chunk.packed_size_max(row, layout.key()), '\0');
      key.resize(static_cast<std::size_t>(chunk.pack(key.data(), row, layout.key()) - key.data()));
      found.blanked_keys.insert(std::move(key));
    }
  }

  ForgottenRows& found;
  const RowLayout& layout;
  std::mutex mutex;
};

ForgottenRows::ForgottenRows(const LoadedTable& table, const ForgottenValues& values, const Extract& extract,
                             Session& session, SharedRecords shared)
    : input_(table.input), extract_(extract), shared_(shared) {
  if (values.empty() || extract.empty()) return;
  Sink sink(*this, table.layout);
  const std::string& name = table.settings.subject.name;
  BatchJudge(input_, name, session, {}, &values)
      .judge_rows(*open_extract(extract, *input_.flattener, input_.sent.columns(), session.resources), name,
                  extract.size().bytes, sink);
}

std::string ForgottenRows::json_without(std::span<const std::size_t> columns, const std::string& path,
                                        std::string_view json) const {
  const std::string list = input_.flattener->unnest() + '.';
  const std::string_view label = std::string_view(path).substr(path.starts_with(list) ? list.size() : 0);
  for (const std::size_t column : columns)
    if (!path.empty() && (input_.flattener->names().find(label) == column ||
                          std::ranges::any_of(input_.labels[column], [&](const std::string& known) {
                            return equal_ignoring_case(known, path) || equal_ignoring_case(known, label);
                          })))
      return "null";
  Chunk texts;
  std::vector<JsonMember> members;
  const bool is_object = trim(json).starts_with('{');
  if ((!is_object && !trim(json).starts_with('[')) || !split_json(json, texts, members))
    return std::string(json);
  std::string result;
  for (const JsonMember& member : members) {
    result += result.empty() ? "" : ",";
    if (is_object) append_json_string(result, member.key);
    result += is_object ? ':' + json_without(columns, path.empty() ? member.key : path + '.' + member.key,
                                             member.json)
                        : json_without(columns, path, member.json);
  }
  return is_object ? '{' + result + '}' : '[' + result + ']';
}

std::string ForgottenRows::without(std::span<const std::size_t> columns, std::string_view cells) const {
  if (extract_.columns.empty()) return json_without(columns, "", cells);
  std::vector<std::string_view> escaped;
  CellLine::split(cells, escaped);
  CellLine line;
  Arena arena;
  for (const auto [column, cell] : std::views::zip(extract_.columns, escaped)) {
    const bool is_json = column.spelling == Extract::Spelling::json && !cell.starts_with('\\');
    const std::string rest =
        json_without(columns, column.name, is_json ? CellLine::unescape(cell, arena) : "");
    if (rest == "null") {
      line.add_escaped(CellLine::null);
    } else {
      is_json ? line.add(rest) : line.add_escaped(cell);
    }
  }
  return std::string(line.view());
}

std::int64_t ForgottenRows::erase_from(Buffer& block) const {
  if (duties_.empty()) return 0;
  std::int64_t count = 0;
  const Buffer before = std::exchange(block, {});
  for (std::string_view rest = before.view(); !rest.empty();) {
    Extract::Row row = Extract::take(rest);
    std::string cells;
    if (const auto duty = duties_.find(row.line); duty != duties_.end()) {
      if (!duty->second.erases) cells = without(duty->second.blanked, row.cells);
      count += cells != row.cells ? 1 : 0;
      row = {row.line, duty->second.erases ? Extract::Op::passed_over : row.op, cells};
    }
    Extract::append(block, row);
  }
  return count;
}

}  // namespace elek
