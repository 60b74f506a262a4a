// What the first rows of a source's files show of their columns. The file furthest from the contract speaks
// for all.
#include <ranges>

#include "feeds/files/pending.h"
#include "ledger/tables/tables.h"
#include "read/record_decoder.h"

namespace elek {
namespace {

struct Head {
  Outline outline;
  std::vector<std::vector<std::string>> values;  // by column
};

std::optional<Head> read_head(const File& file, const std::string& name, const Input& input,
                              const Flattener& flattener, const Resources& resources) {
  const auto reader = open_reader({file, name, input.read, flattener.names(), resources});
  Chunk chunk;
  Flattener::Findings nested;
  const bool has_rows = reader->cut(chunk);
  if (has_rows) {
    reader->scan(chunk, 0);
    flattener.flatten(chunk, nested);
  }
  Head head{reader->outline()};
  if (!has_rows && !head.outline.has_header) return std::nullopt;
  flattener.amend(head.outline, nested);
  head.values.resize(flattener.names().size());
  for (std::size_t row = 0; has_rows && row < chunk.rows(); ++row)
    for (RecordCells cells = cells_of(chunk, row);
         const auto [cell, values] : std::views::zip(cells, head.values))
      if (cell.text) values.push_back(*std::move(cell.text));
  return head;
}

std::optional<SourceOutline> outline_of(const FileSettings& files, const std::string& name,
                                        const Input& input, const Resources& resources) {
  if (name.empty() || !files.folder->examine(name)) return std::nullopt;
  SourceOutline found{name};
  const File file = files.folder->open(found.shown);
  const std::optional<Head> head = read_head(file, found.shown, input, *input.flattener, resources);
  if (!head) return std::nullopt;
  if (head->outline.fault) throw Error(ErrorKind::input, *head->outline.fault, {found.shown});
  found.absent = SourceOutline::absent_from(head->outline, input);
  // Without a header, a column that some rows lack is merely null there.
  if (!head->outline.has_header)
    std::erase_if(found.absent, [&](std::size_t column) { return !input.sent.fields[column].required; });
  if (head->outline.unknown.empty()) return found;
  Flattener::Plan plan{.labels = input.labels};
  for (const std::string& name : head->outline.unknown) plan.labels.push_back({name});
  const std::optional<Head> wider = read_head(file, found.shown, input, Flattener(plan), resources);
  for (std::size_t column = input.labels.size(); wider && column < plan.labels.size(); ++column)
    found.unknown.push_back({.name = plan.labels[column][0], .values = wider->values[column]});
  return found;
}

}  // namespace

std::optional<SourceOutline> FileSource::inspect(const Inquiry& inquiry, const Resources& resources) const {
  // Some SFTP servers hand a file out only once.
  if (files.space.starts_with("sftp")) return std::nullopt;
  std::vector<PendingFile> pending = find_pending(inquiry, files, {});
  std::erase_if(pending, [&](const PendingFile& each) {
    return each.why != PendingFile::Why::may_be_new ||
           (each.position.stopped_id == 0 && !has_new_bytes(each, inquiry.table, files));
  });
  const Input& input = inquiry.table.input;
  std::optional<SourceOutline> found;
  if (pending.empty() && inquiry.table_id != 0) {
    found = outline_of(files, ledger::last_arrived(inquiry.ledger, inquiry.source_id).name, input, resources);
    if (found) found->is_loaded = true;
  }
  constexpr std::ptrdiff_t files_max = 30;
  if (std::ssize(pending) > files_max) pending.erase(pending.begin() + files_max - 1, pending.end() - 1);
  const auto distance = [&](const SourceOutline& outline) {
    return std::pair(
        std::ranges::any_of(outline.absent,
                            [&](std::size_t column) { return input.sent.fields[column].required; }),
        outline.absent.size() + outline.unknown.size());
  };
  for (const PendingFile& each : pending)
    if (auto outline = outline_of(files, each.file.name, input, resources);
        outline && (!found || distance(*outline) >= distance(*found)))
      found = std::move(outline);
  return found;
}

}  // namespace elek
