#include "ledger/past/key_log.h"

#include "ledger/subjects.h"

namespace elek::ledger {

KeyLog::KeyLog(Transaction& transaction, LoggedTable table, const Resources& resources, std::int64_t last_id)
    : transaction(transaction),
      table(std::move(table)),
      resources(resources),
      last_id(last_id),
      saved_id_(last_id) {}

const std::map<std::int64_t, PastLayout>& KeyLog::layouts() {
  if (!layouts_) layouts_ = read_layouts(transaction, table.entry.id, table.layout);
  return *layouts_;
}

std::string_view KeyLog::row_in(const LogEntry& entry, const LogEntry::Content& content,
                                std::string_view after, Arena& bytes) {
  if (!content) return after;
  return *content == LogEntry::erased
             ? ""
             : layouts().at(entry.layout_id).converter.convert(entry.key, *content, bytes);
}

const Write& KeyLog::begin(Write write) {
  write_ = write;
  write_.id = ++last_id;
  write_.policy = table.policy;
  write_.layout_id = table.entry.layout_id;
  write_.logged_at = now();
  if (table.keeps_writes) insert_write(transaction, table.entry.id, write_);
  batch_ = &batches[write.batch_id];
  entry_.sequence = 0;
  return write_;
}

bool KeyLog::needs_no_entry(const std::optional<StoredRow>& before, const std::optional<StoredRow>& after,
                            const Event& event) {
  if (event.kind == Event::Kind::repeat && before == after) return true;
  if (!event.is_row() || !after || event.arrival != batch_->arrival) return false;
  if (!before) return write_.into_empty_table;
  if (event.row.packed != before->packed || write_.kind != Write::Kind::load || before->batch == 0 ||
      batches[before->batch].lines_repeat)
    return false;
  const RowPlace earlier{before->batch, before->line};
  return event.outcome.writes ? echoes.add(event.place(), {write_.id, earlier})
                              : echoes.add(earlier, {write_.id, event.place()});
}

void KeyLog::append(std::string_view key, const std::optional<StoredRow>& before,
                    const std::optional<StoredRow>& after, std::span<const Event> events, bool is_alone) {
  if (!table.keeps_writes && std::ranges::all_of(events, &Event::is_row)) return;
  if (table.keeps_writes && is_alone && needs_no_entry(before, after, events[0])) return;
  entry_.key = key;
  entry_.write = write_.id;
  entry_.layout_id = write_.layout_id;
  entry_.set_before(before, after);
  entry_.lines.clear();
  for (const Event& event : events) entry_.add_line(event, event.arrival - batch_->arrival, after);
  if (table.keeps_writes || reduce_to_marks(entry_, *batch_)) chunks.append(entry_);
}

void KeyLog::flush() {
  chunks.flush();
  echoes.flush();
}

void KeyLog::finish() {
  flush();
  if (std::exchange(saved_id_, last_id) != last_id) write_last_log_id(transaction, table.target, last_id);
}

std::int64_t KeyLog::erase_keys(const std::function<bool(std::string_view)>& is_erased) {
  std::int64_t count = 0;
  chunks.rewrite("true", [&](const LogEntry& entry) {
    const bool goes = is_erased(entry.key);
    count += goes ? 1 : 0;
    return !goes;
  });
  return count;
}

std::int64_t KeyLog::erase_rows(const std::function<bool(std::string_view, std::string_view)>& is_erased,
                                std::span<const std::string> columns) {
  const auto& all = layouts();
  std::int64_t count = 0;
  Arena bytes;
  chunks.rewrite("true", [&](LogEntry& entry) {
    bytes.clear();
    const auto look_at = [&](LogEntry::Content& content) {
      if (!content || *content == LogEntry::erased) return;
      const PastLayout& layout = all.at(entry.layout_id);
      if (!is_erased(entry.key, layout.converter.convert(entry.key, *content, bytes))) return;
      const std::string_view rest =
          columns.empty() ? LogEntry::erased : bytes.keep(with_nulls(*content, layout.columns, columns));
      count += std::exchange(content, rest) != rest ? 1 : 0;
    };
    look_at(entry.before_content);
    for (LogEntry::Line& line : entry.lines) look_at(line.content);
    return true;
  });
  return count;
}

void KeyLog::scan_rows(const std::function<void(std::string_view, std::string_view)>& visit) {
  const auto& all = layouts();
  const RowConverter only_key({}, table.layout);
  Arena bytes;
  LogEntry entry;
  std::size_t count = 0;
  chunks.scan("true", [&](std::string_view key, std::string_view body) {
    const auto look_at = [&](const LogEntry::Content& content) {
      if (content && *content != LogEntry::erased)
        visit(key, all.at(entry.layout_id).converter.convert(key, *content, bytes));
    };
    entry.read(body);
    visit(key, only_key.convert(key, "", bytes));
    look_at(entry.before_content);
    for (const LogEntry::Line& line : entry.lines) look_at(line.content);
    if (++count % 64 == 0) bytes.clear();
  });
}

std::set<std::int64_t> KeyLog::batches_in_use() {
  std::set<std::int64_t> ids =
      transaction.integers("SELECT DISTINCT batch_id FROM _elek_writes WHERE table_id = ?", {table.entry.id});
  ids.merge(echoes.batches());
  LogEntry entry;
  chunks.scan("true", [&](std::string_view, std::string_view body) {
    entry.read(body);
    if (entry.before == LogEntry::Before::row) ids.insert(entry.before_place.batch);
    for (const LogEntry::Line& line : entry.lines) ids.insert(line.place.batch);
  });
  return ids;
}

bool KeyLog::reduce_to_marks(LogEntry& entry, const Batch& batch) const {
  if (batch.state == "superseded") entry.lines.clear();
  for (LogEntry::Line& line : entry.lines)
    line = {batch.is_undone() ? Event::Kind::rejected : line.kind, {batch.id, line.place.line}};
  const bool omits_values =
      batch.in_loading_order || (table.may_omit_values && batch.kind == BatchKind::extract);
  std::erase_if(entry.lines, [&](const LogEntry::Line& line) {
    return line.kind != Event::Kind::deletion && (line.kind != Event::Kind::rejected || !omits_values);
  });
  entry.write = entry.sequence = 0;
  entry.set_before({}, {});
  return !entry.lines.empty();
}

}  // namespace elek::ledger
