#include "commands/embed/shards.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "batch/breaker/breaker.h"
#include "batch/judging/batch_judge.h"
#include "judge/protect.h"
#include "types/line.h"
#include "types/packing.h"
#include "types/spelling/conversion.h"

namespace elek {
namespace {

// Within a key, a stored row comes first.
enum class Note : std::uint8_t { stored, good, rejected, candidate, count };

constexpr const char* batch_name = "data";

std::string metric_label(std::size_t index) { return fmt::format("#{}", index); }

class Notes {
 public:
  explicit Notes(Data& target)
      : writer_(module<ArrowModule>().open_data_writer(target, {{"kind", {Kind::integer}},
                                                                {"key"},
                                                                {"row"},
                                                                {"count", {Kind::integer}},
                                                                {"reasons"},
                                                                {"index", {Kind::integer}}})) {}

  void add(Note kind, std::string_view key, std::string_view row, std::int64_t count, Value index = {},
           Value reasons = {}) {
    writer_->write(std::array{Value::exact(std::to_underlying(kind)), Value::text(key), Value::text(row),
                              Value::exact(count), reasons, index});
  }
  void count(const std::string& label, std::int64_t count) {
    if (count != 0) add(Note::count, label, label, count);
  }
  void finish() { writer_->finish(); }

 private:
  std::unique_ptr<Writer> writer_;
};

void count_findings(const Verdict& verdict, const Flattener::Findings& nested, Notes& notes) {
  for (std::size_t index = 0; index < verdict.tolerated.size(); ++index)
    notes.count(metric_label(index), verdict.tolerated[index]);
  notes.count("#comma", verdict.marks.comma ? 1 : 0);
  notes.count("#unsure", verdict.marks.unsure_point ? 1 : 0);
  notes.count("#unsure dots", verdict.marks.unsure_dots ? 1 : 0);
  notes.count("#usual dots", verdict.marks.usual_dots);
  notes.count("#other dots", verdict.marks.other_dots);
  notes.count("#empty", nested.empty_records);
  for (const std::size_t column : nested.present) notes.count(fmt::format("#has {}", column), 1);
  for (const std::string& path : nested.unknown) notes.count("#unknown " + path, 1);
  notes.count("#elements", nested.elements);
}

}  // namespace

Shards::Shards(const Contract& contract, const Setting& table, Doubts doubts)
    : table_(read_table(table, contract, warnings_)),

      row_judge_(table_.input, doubts),
      write_{.batch_id = 1, .policy = {table_.merge.on_change, Replace::none, table_.merge.version}} {
  if (table_.on_error == OnError::halt)
    table.at("on_error").fail("rows on many machines cannot halt", "use breaker or quarantine");
  std::vector<std::string_view> keys{"files"};
  keys.insert(keys.end(), input_keys().begin(), input_keys().end());
  table.at("source").allow_only(keys);
  table_.input.shaping.require_batches(false, false);
}

Data Shards::judge(const Data& rows, bool stored) {
  Data result;
  Notes notes(result);
  const auto key = layout_.keyless() ? std::span<const RowLayout::Slot>() : layout_.key();
  const auto rest = layout_.slots().subspan(layout_.key().size());
  const auto reader = module<ArrowModule>().open_data(rows, flattener_.names());
  // A table of nothing but text is a CSV file, where a number in a string is no repair.
  const bool is_plain =
      std::ranges::all_of(module<ArrowModule>().columns_of(*rows), [](const Column& column) {
        return column.type.kind == Kind::text || column.name.starts_with("_elek_");
      });
  Verdict verdict;
  Buffer packed;
  std::string spare;
  for (Chunk chunk; reader->cut(chunk);) {
    reader->scan(chunk, 0);
    if (is_plain)
      for (Cells& cells : chunk.columns) cells.forms.clear();
    Flattener::Findings nested;
    chunk.has_stored_rows = stored;
    if (stored) {
      chunk.columns.resize(flattener_.column_count());
      for (const std::size_t column : table_.input.protection.hashed)
        spell_cells(chunk.columns[column], chunk.arena);
    } else {
      flattener_.flatten(chunk, nested);
    }
    row_judge_.judge(chunk, verdict);
    metrics_.work(chunk, verdict, 0);
    protect(table_.input, chunk);
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      const Value index = Value::exact(record_line(chunk.origins[row].line) - 1);
      if (verdict.rejected(row) && !stored) {
        const std::string_view raw = chunk.raw(row, spare);
        notes.add(Note::rejected, std::to_string(hash_of(raw)), table_.input.protection ? "" : raw, 1, index,
                  Value::text(to_json(verdict.reasons(row))));
        continue;
      }
      char* start = packed.room(chunk.packed_size_max(row, key) + chunk.packed_size_max(row, rest));
      char* key_end = chunk.pack(start, row, key);
      notes.add(stored ? Note::stored : Note::good, {start, key_end},
                {key_end, chunk.pack(key_end, row, rest)}, verdict.repaired(row) ? 1 : 0, index);
    }
    if (stored) continue;
    count_findings(verdict, nested, notes);
    for (const RepeatFinder::Entry& value : metrics_.candidates(0))
      notes.add(Note::candidate, fmt::format("{:016x}{:016x}", value.key_high, value.key_low),
                metric_label(verdict.tolerated.size() + value.label), 1);
  }
  notes.finish();
  return result;
}

void Shards::emit(Writer& out, const Holder& row, bool accepted, const std::vector<Reason>& reasons) const {
  std::vector<Value> cells(table_.subject.columns.size());
  const char* next = row.row.view().begin();
  for (const RowLayout::Slot& slot : layout_.slots())
    if (slot.source != RowLayout::made_up) next = unpack(next, slot.storage, cells[slot.source]);
  std::string raw;
  if (!reasons.empty()) append_json(raw, cells, table_.subject.columns);
  const std::string why = reasons.empty() ? "" : to_json(reasons);
  cells.insert(cells.end(),
               {Value::text(name_of(*row.fate)), Value::exact(1), Value::exact(row.repaired ? 1 : 0),
                Value::exact(accepted ? 1 : 0), reasons.empty() ? Value{} : Value::text(why),
                reasons.empty() ? Value{} : Value::text(raw)});
  out.write(cells);
}

void Shards::emit_count(Writer& out, std::string_view fate, std::int64_t count, Value reasons,
                        Value raw) const {
  std::vector<Value> cells(table_.subject.columns.size());
  cells.insert(cells.end(),
               {Value::text(fate), Value::exact(count), Value::exact(0), Value::exact(0), reasons, raw});
  out.write(cells);
}

void Shards::release_holder(Writer& out) {
  if (holder_ && holder_->fate) emit(out, *holder_, holder_->changed);
  holder_.reset();
}

void Shards::settle_row(Writer& out, Holder incoming) {
  const auto key_of = [](const Holder& row) { return row.row.view().substr(0, row.key_size); };
  if (holder_ && (layout_.keyless() || key_of(*holder_) != key_of(incoming))) release_holder(out);
  if (!incoming.fate) {
    holder_ = std::move(incoming);
    return;
  }
  // Rows come in their order, so whatever holds the key counts as an earlier line.
  KeyState state{key_of(incoming)};
  if (holder_) state.row = {holder_->row.view(), write_.batch_id, 0};
  const Event event{Event::Kind::put, &write_, {incoming.row.view(), write_.batch_id, 1}};
  const Event::Outcome outcome = fold_.decide(state, event);
  incoming.fate = outcome.fate;
  if (!outcome.writes)
    return emit(out, incoming, false,
                outcome.fate == Fate::conflict ? fold_.differences(state, event) : std::vector<Reason>());
  incoming.changed = incoming.fate != Fate::duplicate || holder_->changed;
  if (holder_) holder_->changed = false;
  release_holder(out);
  holder_ = std::move(incoming);
}

Data Shards::settle(const Data& notes, bool is_last) {
  std::vector<Column> columns = table_.subject.columns;
  columns.insert(columns.end(), {{"_elek_fate"},
                                 {"_elek_count", {Kind::integer}},
                                 {"_elek_repaired", {Kind::boolean}},
                                 {"_elek_accepted", {Kind::boolean}},
                                 {"_elek_reasons"},
                                 {"_elek_raw"}});
  Data result;
  const auto out = module<ArrowModule>().open_data_writer(result, std::move(columns));
  static const ColumnNames note_names({{"kind"}, {"key"}, {"row"}, {"count"}, {"reasons"}});
  const auto reader = module<ArrowModule>().open_data(notes, note_names);
  for (Chunk chunk; reader->cut(chunk);) {
    reader->scan(chunk, 0);
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      const auto cell = [&](std::size_t column) { return chunk.columns[column].values[row]; };
      const auto kind = static_cast<Note>(cell(0).integer());
      if (kind == Note::rejected) {
        emit_count(*out, name_of(Fate::quarantined), 1, cell(4), cell(2));
      } else if (kind == Note::count) {
        emit_count(*out, cell(2).text(), cell(3).integer());
      } else if (kind == Note::candidate) {
        candidate_count_ =
            std::exchange(last_candidate_, cell(1).text()) == cell(1).text() ? candidate_count_ + 1 : 1;
        if (candidate_count_ == 2) emit_count(*out, cell(2).text(), 1);
      } else {
        Holder incoming{{},
                        cell(1).text().size(),
                        kind == Note::good ? std::optional(Fate::loaded) : std::nullopt,
                        cell(3).integer() != 0};
        incoming.row.append(cell(1).text());
        incoming.row.append(cell(2).text());
        settle_row(*out, std::move(incoming));
      }
    }
  }
  if (is_last) release_holder(*out);
  out->finish();
  return result;
}

Outline Shards::outline_of(const Data& sample, const Totals& totals) const {
  Flattener::Findings nested;
  for (const auto& [label, count] : totals.counts) {
    const std::string rest = label.substr(label.find(' ') + 1);
    if (label.starts_with("#has ")) nested.present.insert(std::stoul(rest));
    if (label.starts_with("#unknown ")) nested.unknown.insert(rest);
    if (label == "#elements") nested.elements = count;
  }
  Outline outline = module<ArrowModule>().open_data(sample, flattener_.names())->outline();
  flattener_.amend(outline, nested);
  return outline;
}

std::int64_t Shards::Totals::of(std::string_view label) const {
  const auto found = counts.find(std::string(label));
  return found != counts.end() ? found->second : 0;
}

Doubts Shards::doubts_in(const Totals& totals) {
  const MarksSeen marks{.comma = totals.of("#comma") != 0,
                        .unsure_point = totals.of("#unsure") != 0,
                        .unsure_dots = totals.of("#unsure dots") != 0,
                        .usual_dots = totals.of("#usual dots"),
                        .other_dots = totals.of("#other dots")};
  return marks.has_taken(marks.doubts()) ? marks.doubts() : Doubts();
}

void Shards::conclude(const Data& sample, const Totals& totals, Session& session) const {
  const TableContract& contract = table_.input.contract;
  TableReport result{
      .name = contract.name, .reasons = totals.reasons, .not_enforced = table_.input.not_enforced()};
  const auto leave_out = [&](const std::string& column, const std::string& rule) {
    result.not_enforced.push_back({{}, column, rule, false, "it needs the whole table in one store"});
  };
  for (const std::size_t column : contract.unique)
    if (contract.key != std::vector{column}) leave_out(contract.fields[column].column.name, "unique");
  for (const Relationship& link : contract.relationships)
    leave_out(contract.names_of(link.from), "relationship");
  for (const TableCheck& check : contract.checks) leave_out("", check.expectation.name);
  for (const std::size_t column : table_.breaker.scale)
    leave_out(contract.fields[column].column.name, "scale");

  Counts& counts = result.counts;
  for (std::size_t fate = 0; fate < fate_names.size(); ++fate)
    counts.received += counts.fates[fate] = totals.of(fate_names[fate]);
  counts.repaired = totals.of("repaired");
  std::vector<std::int64_t> measured(row_judge_.tolerances().size() + table_.input.sent.repeat_checks.size());
  for (std::size_t index = 0; index < measured.size(); ++index)
    measured[index] = totals.of(metric_label(index));

  std::vector<std::string> warnings;
  if (totals.of("#empty") != 0)
    warnings.push_back(empty_records_warning(table_.input, batch_name, totals.of("#empty")));
  std::optional<Hold> hold = BatchJudge(table_.input, contract.name, session)
                                 .judge_outline(outline_of(sample, totals), batch_name, warnings);
  if (!hold)
    session.report.checks = metrics_.results(measured, contract.name, batch_name, counts.received, nullptr);
  if (!hold) hold = hold_for_checks(session.report.checks, batch_name, totals.reasons);
  if (!hold) hold = trip_breaker(table_, batch_name, counts, totals.reasons, 0);
  ++(hold ? result.batches.held : result.batches.committed);
  if (hold) {
    counts = Counts::all_halted(counts.received);
    result.holds.push_back(std::move(*hold));
  }
  session.report.warn_of(warnings);
  session.report.warn_of(warnings_);
  session.report.tables.push_back(std::move(result));
}

}  // namespace elek
