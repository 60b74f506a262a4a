#include "batch/gate/table_copy.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/gate/fingerprint.h"
#include "batch/gate/model_gate.h"
#include "ledger/tables/columns.h"
#include "merge/sort/key_groups.h"
#include "store/table_sql.h"
#include "types/packing.h"

namespace elek {
namespace {

// With the columns that have left the contract, in the table's own order.
RowLayout layout_in_store(Transaction& transaction, const ledger::KnownSubject& subject) {
  ledger::StoredColumns known = ledger::read_columns(transaction, subject.table_id);
  const auto key_size =
      std::ranges::count_if(known, [](const auto& entry) { return entry.second.key_position.has_value(); });
  if (subject.kind == ledger::KnownSubject::Kind::history) {
    known["valid_from"] = {Type{Kind::timestamp}.name(), key_size};
    known["valid_to"] = {Type{Kind::timestamp}.name()};
  }
  std::vector<Column> columns;
  std::map<std::int64_t, std::size_t> key;
  for (const TableShape::Column& column : transaction.describe(subject.target).columns) {
    const auto found = known.find(to_lower(column.name));
    if (found == known.end() && column.name.starts_with("_elek_")) continue;
    if (found == known.end())
      throw Error(ErrorKind::usage,
                  fmt::format("the table {} has the column {}, which is not elek's, so nothing was moved",
                              subject.target, column.name),
                  {}, "add it to the contract and run, or drop it");
    if (found->second.key_position) key[*found->second.key_position] = columns.size();
    columns.push_back({column.name, Type::named(found->second.type).value()});
  }
  const auto places = std::views::values(key);
  return {columns, std::vector(places.begin(), places.end()), {}};
}

// Takes rows in any order, as a store takes them only by rising keys.
class SortedCopy {
 public:
  SortedCopy(const RowLayout& layout, std::string name, std::int64_t rows, Session& session)
      : layout_(layout),
        name_(std::move(name)),
        total_(3 * static_cast<std::uint64_t>(rows)),
        session_(session) {}

  void add(const StoredRow& row, std::string_view key) {
    sent = {sent.rows + 1, sent.sum + row_hash(row)};
    rows_.add({row.batch, row.line}, key, row.packed.substr(key.size()));
    tick();
  }

  // For a row without its key, which is the next number.
  void add_numbered(std::string_view row) {
    sent = {sent.rows + 1, sent.sum + row_hash({row})};
    std::array<char, packed_overhead_max> key{};
    rows_.add({}, {key.data(), pack_exact(key.data(), sent.rows)}, row);
    tick();
  }

  void write(Transaction& to, const std::string& target) {
    to.create_table(target, layout_);
    const std::unique_ptr<TableRows> table = to.write_rows(target, layout_);
    std::vector<StoredRow> block;
    rows_.read(table->block_bytes(), [&](auto groups) {
      block.clear();
      for (const auto& [key, items] : groups) {
        if (items.size() > 1)
          throw Error(ErrorKind::input, name_ + " has a key twice, so nothing was moved", {},
                      "see elek verify");
        block.push_back({items[0].row, items[0].label.batch, items[0].label.line});
        tick();
      }
      table->append(block);
    });
  }

  void read_back(const StoredRow& row) {
    found_ = {found_.rows + 1, found_.sum + row_hash(row)};
    tick();
  }

  void require_same() const {
    if (found_ != sent)
      throw Error(ErrorKind::usage,
                  "the new store gives " + name_ + " back with other values, so nothing was moved", {},
                  "move to another kind of store");
  }

  ledger::Fingerprint sent;

 private:
  void tick() {
    if (++done_ % 16'384 != 0) return;
    stop_if_interrupted();
    session_.observer.progress("moving", name_, done_, total_);
  }

  const RowLayout& layout_;
  std::string name_;
  std::uint64_t total_;  // each row is read, written and read back
  Session& session_;
  KeyGroups<RowPlace> rows_{session_.resources.sixteenths(3)};
  ledger::Fingerprint found_;
  std::uint64_t done_ = 0;
};

}  // namespace

std::int64_t copy_table(Transaction& from, Transaction& to, const ledger::KnownSubject& subject,
                        Session& session) {
  const RowLayout layout = layout_in_store(from, subject);
  SortedCopy copy(layout, subject.target, ledger::read_subject(from, subject.target).fingerprint.rows,
                  session);
  bool has_foreign_rows = false;
  scan_rows(from, from.dialect().table(subject.target), layout,
            [&](const StoredRow& row, std::string_view key) {
              has_foreign_rows = has_foreign_rows || row.batch == 0;
              copy.add(row, key);
            });
  copy.write(to, subject.target);
  const std::string table = to.dialect().table(subject.target);
  if (has_foreign_rows)
    to.execute("UPDATE " + table +
               " SET _elek_batch = NULL, _elek_line = NULL WHERE _elek_batch = 0 AND _elek_line = 0");
  scan_rows(to, table, layout, [&](const StoredRow& row, std::string_view) { copy.read_back(row); });
  copy.require_same();
  return copy.sent.rows;
}

// A model has no key, so its rows pass through a table that numbers them, which also keeps their order.
std::optional<std::int64_t> copy_model(Transaction& from, Transaction& to, const std::string& name,
                                       Session& session) {
  std::vector<Column> columns;
  std::vector<Column> numbered{{"place", {Kind::integer}}};
  for (const TableShape::Column& column : from.describe(name).columns) {
    const std::optional<Type> type = ModelGate(from, name).type_of(column.name);
    if (!type) return std::nullopt;
    columns.push_back({column.name, *type});
    numbered.push_back({fmt::format("c{}", columns.size()), *type});
  }
  const RowLayout layout(numbered, std::array{0UZ}, {});
  const Slots content = layout.slots().subspan(1);
  SortedCopy copy(layout, name, from.integer("SELECT count(*) FROM " + from.dialect().table(name)), session);
  Buffer packed;
  const auto scan = [&](Transaction& store, const std::function<void(std::string_view)>& visit) {
    store.query(fmt::format("SELECT {} FROM {}", quote_names(columns), store.dialect().table(name)), {},
                [&](SqlRow row) {
                  pack_row(packed, row, content);
                  visit(packed.view());
                });
  };
  scan(from, [&](std::string_view row) { copy.add_numbered(row); });
  const std::string staging = "_elek_moving";
  copy.write(to, staging);
  to.reset_model(name, columns);
  to.execute(fmt::format("INSERT INTO {} SELECT {} FROM {} ORDER BY place", to.dialect().table(name),
                         names_of(content), to.dialect().table(staging)));
  to.execute("DROP TABLE " + to.dialect().table(staging));
  scan(to, [&](std::string_view row) { copy.read_back({row}); });
  copy.require_same();
  // A query's result is known by a digest of how its store spells it.
  if (ledger::read_subject(from, name).fingerprint == digest_rows(from, from.dialect().table(name)))
    ledger::write_subject(to, name, {.fingerprint = digest_rows(to, to.dialect().table(name))});
  return copy.sent.rows;
}

}  // namespace elek
