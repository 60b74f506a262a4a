#include "batch/extract/unchanged_values.h"

#include <ranges>

#include "batch/extract/judged_rows.h"
#include "ledger/undone.h"
#include "merge/sort/key_groups.h"
#include "read/extract/cell_speller.h"
#include "types/packing.h"

namespace elek {
namespace {

// What stands for a cell that was left out, given the one of the key's last change. Nothing if that does not
// tell.
std::optional<std::string_view> value_for(std::string_view cell, std::optional<std::string_view> before) {
  const bool was_null = before == CellLine::null || before == CellLine::unchanged_if_any;
  if (cell == CellLine::unchanged_if_any && (was_null || !before)) return CellLine::null;
  if (cell == CellLine::null_or_unchanged && before) {
    // Lists of text are often set to null, and one this short is as good as never kept out of line.
    constexpr std::size_t short_list_max = 100;
    const bool was_a_list = before->starts_with('[') && *before != "[]" &&
                            (!before->contains('"') || before->size() > short_list_max);
    return was_null || !(was_a_list || before->starts_with('\\')) ? std::optional(CellLine::null)
                                                                  : std::nullopt;
  }
  return before && !before->starts_with(CellLine::unchanged) ? before : std::nullopt;
}

const char* complaint_about(std::string_view cell) {
  if (cell == CellLine::unchanged_if_any)
    return "was left out of this deletion, and elek does not have the value";
  return cell == CellLine::null_or_unchanged
             ? "is null, which Debezium also sends for a large list that has not changed; give the source "
               "table "
               "REPLICA IDENTITY FULL"
             : "was left out of this change, and elek does not have the value; give the source table REPLICA "
               "IDENTITY FULL";
}

// Three steps, each in bounded memory: rows are sorted by key, each learns where its predecessor is, and they
// are written again in their order.
class UnchangedValues {
 public:
  UnchangedValues(const Destination& to, const Extract& extract, ValuesFrom from)
      : to_(to), extract_(extract), is_from_table_(from == ValuesFrom::table) {}

  std::shared_ptr<const Extract> fill() {
    sort_by_key();
    {
      auto transaction = to_.store.read();
      const ledger::Table& table = to_.table.entry;
      if (const ledger::Batch skipped =
              ledger::read_batch(*transaction, ledger::skipped_batch(*transaction, table.id));
          skipped.state == "discarded" && !is_from_table_)
        discarded_ = skipped.id;
      std::optional<Gate> gate;
      // Changes that are neither in the table nor in quarantine are rare, and only the key log knows of them.
      if (!is_from_table_ && (!ledger::undone_batches(*transaction, table.id).empty() ||
                              ledger::has_purged_entries(*transaction, table.id))) {
        transaction.reset();
        gate.emplace(*(transaction = to_.write_current()), to_.table, to_.session.resources);
      }
      const auto rows = transaction->read_rows(to_.table.settings.subject.target, layout_);
      by_key_.read(
          0, [&](std::span<const ByKey::Group> groups) { link(groups, *rows, gate ? &gate->log : nullptr); });
      if (gate) {
        gate->log.finish();
        transaction->commit();
      }
    }
    return write();
  }

 private:
  using Place = RowPlace;
  // With the batch 0 for a row of the extract. An entry has its cells as its content.
  struct Change {
    Place place;
    bool needs_values;
  };
  using ByKey = KeyGroups<Change>;
  static constexpr std::uint64_t nowhere = ~std::uint64_t{0};

  void sort_by_key() {
    if (!is_from_table_) {
      const QuarantinedRows kept(*to_.store.read(), to_.table);
      judge_each(to_, kept.rows, {}, [&](const JudgedRow& row) {
        if (!row.key.empty()) by_key_.add({kept.place_of(row)}, row.key, row.cells);
      });
    }
    // A row that moves has no cells but its key, and the next one asks for its values.
    Buffer block;
    std::string_view rest;
    std::uint64_t offset = 0;
    judge_each(to_, extract_, {}, [&](const JudgedRow& row) {
      Extract::Row source{-1};
      while (source.line < row.line) {
        if (rest.empty() && extract_.read(offset, block, 64 * kibibyte, mebibyte)) rest = block.view();
        source = Extract::take(rest);
      }
      if (!row.key.empty())
        by_key_.add(
            {{0, row.line}, source.op == Extract::Op::move || row.cells.contains(CellLine::unchanged)},
            row.key);
    });
  }

  // Whether another column is computed from the value as it was sent, which the table does not have.
  [[nodiscard]] bool is_needed_as_sent(std::size_t column) const {
    const auto reads_it = [&](const ComputedColumn& other) {
      return other.column != column && std::ranges::contains(other.value.columns(), column);
    };
    return std::ranges::any_of(input_.shaping.cleaned, reads_it) ||
           (input_.protection.covers(column) && std::ranges::any_of(input_.shaping.derived, reads_it));
  }

  void add_stored_cell(std::size_t column, std::span<const Value> values) {
    const auto slot = std::ranges::find(layout_.slots(), column, [&](const RowLayout::Slot& each) {
      return input_.protection.in_contract(each.source);
    });
    const Value value = slot != layout_.slots().end()
                            ? values[static_cast<std::size_t>(slot - layout_.slots().begin())]
                            : Value{};
    const bool has_changed = input_.protection.covers(column) ||
                             std::ranges::contains(input_.shaping.cleaned, column, &ComputedColumn::column);
    if (value.is_null() && to_.table.forgotten.may_blank(column)) return line_.add_escaped(CellLine::null);
    if (value.is_null() && !input_.protection.drops(column))
      return line_.add_escaped(CellLine::unchanged_if_any);
    if (has_changed && is_needed_as_sent(column)) return line_.add_escaped(CellLine::unchanged);
    if (value.is_null()) return line_.add("", CellLine::carried);
    const Type type = slot->column.type;
    line_.add(to_text(value, type),
              has_changed || type.is_numeric() || type.is_temporal() ? CellLine::carried : "");
  }

  // Each keeps a predecessor that is not in the extract, with the extract's columns.
  std::uint64_t keep_stored(std::string_view packed) {
    layout_.unpack_row(packed, values_);
    line_.clear();
    for (const std::size_t target : speller_.targets)
      target == ColumnNames::none ? line_.add_escaped(CellLine::null) : add_stored_cell(target, values_);
    return earlier_.add({earlier_.size().last_line + 1, Extract::Op::put, line_.view()});
  }

  std::uint64_t keep_unknown() {
    line_.clear();
    for (std::size_t index = 0; index < speller_.targets.size(); ++index)
      line_.add_escaped(CellLine::unchanged);
    return earlier_.add({earlier_.size().last_line + 1, Extract::Op::put, line_.view()});
  }

  std::uint64_t keep_entry(std::string_view cells) {
    CellLine::split(cells, cells_);
    line_.clear();
    for (const std::size_t target : speller_.targets)
      line_.add_escaped(target == ColumnNames::none ? CellLine::null
                        : target < cells_.size()    ? cells_[target]
                                                    : CellLine::unchanged);
    return earlier_.add({earlier_.size().last_line + 1, Extract::Op::put, line_.view()});
  }

  // For each line, `links_` has its predecessor and then where the row was written. One in `earlier_` is
  // twice its offset there, and one in the extract twice its line plus 1.
  [[nodiscard]] std::uint64_t link_at(std::int64_t line) const {
    return static_cast<std::uint64_t>(line - extract_.size().first_line) * sizeof(std::uint64_t);
  }
  void set_link(std::int64_t line, std::uint64_t link) {
    link = ~link;  // so that what was never set reads as nowhere
    links_.write(link_at(line), {reinterpret_cast<const char*>(&link), sizeof link});
  }
  [[nodiscard]] std::uint64_t link_of(std::int64_t line) const {
    std::array<char, sizeof(std::uint64_t)> bytes{};
    std::ignore = links_.read(link_at(line), bytes);
    return ~load<std::uint64_t>(bytes.data());
  }

  // Of the changes that the table has not taken, or has given back, the last. It has no bytes if they are not
  // known.
  static std::optional<StoredRow> last_left_out(const Past& past) {
    std::optional<StoredRow> last =
        past.left_out.transform([](RowPlace place) { return StoredRow{{}, place.batch, place.line}; });
    for (const Event& event : past.events)
      if ((event.kind == Event::Kind::rejected || event.standing == Event::Standing::undone) &&
          (!last || event.place() > RowPlace{last->batch, last->line}))
        last = event.row;
    return last;
  }

  void link(std::span<const ByKey::Group> groups, TableReader& rows, ledger::KeyLog* log) {
    struct Sought {
      std::int64_t line;
      const ByKey::Item* entry;
      Place place = entry != nullptr ? entry->label.place : Place{-1, 0};  // of the last change that is known
    };
    std::vector<Sought> sought;
    std::vector<std::string_view> keys;
    for (const auto& [key, items] : groups) {
      const ByKey::Item* before = nullptr;
      for (const ByKey::Item& item : items) {
        const ByKey::Item* last = std::exchange(before, &item);
        if (!item.label.needs_values) continue;
        if (last != nullptr && last->label.place.batch == 0) {
          set_link(item.label.place.line, (2 * static_cast<std::uint64_t>(last->label.place.line)) + 1);
        } else {
          sought.push_back({item.label.place.line, last});
          keys.push_back(key);
        }
      }
    }
    const auto offer = [&](Sought& each, const StoredRow& row) {
      if (Place{row.batch, row.line} <= each.place) return;
      each = {each.line, nullptr, {row.batch, row.line}};
      set_link(each.line,
               2 * (row.packed.empty() || row.batch < discarded_ ? keep_unknown() : keep_stored(row.packed)));
    };
    rows.lookup(keys, [&](std::size_t index, const StoredRow& row) { offer(sought[index], row); });
    if (log != nullptr)
      ledger::PastReader(*log, rows).read(keys, [&, next = sought.begin()](Past& past) mutable {
        if (const auto last = last_left_out(past)) offer(*next, *last);
        ++next;
      });
    for (const auto [each, key] : std::views::zip(sought, keys))
      if (each.entry != nullptr && each.place.batch >= discarded_)
        set_link(each.line, 2 * keep_entry(each.entry->row.substr(key.size())));
  }

  // Empty if there is none.
  std::string predecessor_of(std::int64_t line, const Extract& filled) {
    const std::uint64_t link = link_of(line);
    if (link == nowhere) return "";
    const Extract::Row row = link % 2 == 0 ? earlier_.at(link / 2, spare_)
                                           : filled.at(link_of(static_cast<std::int64_t>(link / 2)), spare_);
    return std::string(row.op == Extract::Op::put ? row.cells : "");
  }

  void fill_line(std::string_view cells, std::string_view predecessor) {
    std::vector<std::string_view> known;
    if (!predecessor.empty()) CellLine::split(predecessor, known);
    CellLine::split(cells, cells_);
    line_.clear();
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const std::string_view cell = cells_[index];
      const auto value =
          !cell.starts_with(CellLine::unchanged)
              ? cell
              : value_for(cell, index < known.size() ? std::optional(known[index]) : std::nullopt);
      value ? line_.add_escaped(*value) : line_.add(complaint_about(cell), CellLine::unreadable);
    }
  }

  std::shared_ptr<const Extract> write() {
    const auto filled = std::make_shared<Extract>(extract_.columns);
    std::optional<std::string> moved;
    extract_.for_each([&](Extract::Row row) {
      const std::optional<std::string> before_the_move = std::exchange(moved, std::nullopt);
      if (row.op == Extract::Op::move) moved = predecessor_of(row.line, *filled);
      if (row.op == Extract::Op::put && row.cells.contains(CellLine::unchanged)) {
        fill_line(row.cells, before_the_move ? *before_the_move : predecessor_of(row.line, *filled));
        row.cells = line_.view();
      }
      set_link(row.line, filled->add(row));
    });
    return filled;
  }

  const Destination& to_;
  const Extract& extract_;
  bool is_from_table_;
  const Input& input_ = to_.table.input;
  const RowLayout& layout_ = to_.table.layout;
  CellSpeller speller_{extract_.columns, *input_.flattener, input_.sent.columns()};
  ByKey by_key_{to_.session.resources.sixteenths(4)};
  std::int64_t discarded_ = 0;  // a batch that may have changed any row before it
  Extract earlier_;
  File links_ = File::temporary();

  // Kept only for their memory.
  CellLine line_;
  std::vector<std::string_view> cells_;
  std::vector<Value> values_;
  Buffer spare_;
};

}  // namespace

std::shared_ptr<const Extract> fill_unchanged_values(const Destination& to,
                                                     std::shared_ptr<const Extract> extract,
                                                     ValuesFrom from) {
  return extract->size().lacks_values ? UnchangedValues(to, *extract, from).fill() : std::move(extract);
}

}  // namespace elek
