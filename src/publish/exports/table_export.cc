#include "publish/exports/table_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/hash.h"
#include "base/interrupt.h"
#include "batch/gate/fingerprint.h"
#include "ledger/publishing/exports.h"

namespace elek::lake {
namespace {

// Without partitions, this many rows are a file, or several if one batch has more.
constexpr std::int64_t extent_rows = 4'000'000;

class TableExport {
 public:
  TableExport(Transaction& transaction, const Exportable& source, Table& table, const Request& request)
      : transaction_(transaction), source_(source), table_(table), request_(request) {}

  std::optional<std::int64_t> run() {
    const bool is_held = source_.has_unpublished_rows();
    if (is_held && before_.version == 0) return 0;
    require_known_past();
    State state{request_.owner, is_held ? before_.version : source_.version, shape(), "", before_.last_batch};
    const bool is_like_before = table_.contents().is_usable && !source_.is_spoilt &&
                                request_.is_own(before_.owner) && before_.shape == state.shape;
    const SliceSet changed = is_like_before
                                 ? ledger::slices_after(transaction_, subject_.target, before_.version)
                                 : SliceSet::everything();
    if (changed.empty()) return leave_rows();
    if (source_.kind == Exportable::Kind::query) {
      state.digest = fmt::format("{:x}", digest_rows(transaction_, relation_).sum);
      if (is_like_before && state.digest == before_.digest) return leave_rows();
    }
    if (is_held) batch_max_ = before_.last_batch;

    std::set<std::string> dropped;
    if (changed.all()) {
      for (const DataFile& file : table_.contents().files) dropped.insert(file.path);
      state.last_batch = write_all();
    } else {
      Rewrite rewrite = plan_rewrite(table_.contents().files, changed.some());
      dropped = std::move(rewrite.dropped);
      state.last_batch = std::max(state.last_batch, write_extents(rewrite.extents));
    }
    stop_if_interrupted();
    return table_.commit(dropped, state, false) ? std::optional(written_) : std::nullopt;
  }

  std::int64_t merge() {
    if (before_.version != source_.version || !table_.contents().is_usable) return 0;
    const Rewrite rewrite = plan_merge(table_.contents().files);
    write_extents(rewrite.extents);
    return !rewrite.extents.empty() && table_.commit(rewrite.dropped, before_, true) ? written_ : 0;
  }

  Audited audit() {
    Audited found{subject_.name, Audited::Part::exported};
    require_known_past();
    if (before_.version != 0 && before_.shape != shape()) {
      found.state = Audited::State::behind;
    } else if (!table_.contents().is_usable || !table_.has_rows_of(transaction_, relation_)) {
      found = {subject_.name, Audited::Part::exported, "its files do not have the rows of the table"};
    }
    return found;
  }

 private:
  std::optional<std::int64_t> leave_rows() {
    State state = before_;
    const bool is_handed_over = std::exchange(state.owner, request_.owner) != request_.owner;
    return !(table_.contents().wants_a_commit || is_handed_over) || table_.commit({}, state, true)
               ? std::optional(0)
               : std::nullopt;
  }

  // The export may have the only copy of some rows, or lack a person whom the backup still has.
  void require_known_past() {
    if (request_.settings.adopt || before_.version == 0 || !request_.is_own(before_.owner) ||
        !ledger::is_lost_version(transaction_, subject_.target, before_.version))
      return;
    if (before_.shape == shape() && table_.contents().is_usable &&
        table_.has_rows_of(transaction_, relation_))
      return;
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "{} there is from {} UTC, and this store has lost that state, as after a restore from a backup",
            subject_.name, timestamp_text(before_.version / second * second)),
        {},
        "load again what came after the backup, and repeat each forget and undo since; unless the rows are "
        "then "
        "the same, run once with adopt: true to replace those of the export");
  }

  [[nodiscard]] bool has_batches() const { return source_.kind == Exportable::Kind::loaded; }

  [[nodiscard]] std::string shape() const {
    std::string text = request_.settings.time_as_text ? "time as text" : "";
    for (const Column& column : subject_.columns)
      text += fmt::format(" {} {}", quote_name(column.name), column.type.name());
    if (window_)
      text += fmt::format(" by {} {}", window_->column, std::to_underlying(partition_period(*window_)));
    return fmt::format("{:x}", hash_of(text));
  }

  // Each returns the last batch that it has covered.
  std::int64_t write_all() {
    std::int64_t last = 0;
    if (has_batches())
      last = std::min(transaction_.integer("SELECT max(_elek_batch) FROM " + relation_), batch_max_);
    // A model that could not be computed may be empty, and lack its columns.
    if (transaction_.integer(fmt::format("SELECT 1 FROM {} LIMIT 1", relation_)) != 0)
      write_range(0, last, {});
    return last;
  }

  std::int64_t write_extents(std::span<const Extent> extents) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Micros>> by_batches;
    std::int64_t last = 0;
    for (const Extent& extent : extents) {
      if (extent.first > batch_max_) continue;
      by_batches[{extent.first, std::min(extent.last, batch_max_)}].push_back(extent.partition);
      last = std::max(last, std::min(extent.last, batch_max_));
    }
    for (const auto& [range, partitions] : by_batches)
      for (const auto some : std::views::chunk(partitions, 200)) write_range(range.first, range.second, some);
    return last;
  }

  // Without `partitions`, all of them.
  void write_range(std::int64_t first, std::int64_t last, std::span<const Micros> partitions) {
    if (window_) {
      const std::string time = "l." + quote_name(subject_.columns[window_->column].name);
      return write({fmt::format("{} WHERE {}{}{}", relation_, in_batches(first, last),
                                partitions.empty() ? "" : " AND " + in_partitions(time, partitions),
                                partitions.size() == 1 ? "" : " ORDER BY " + time),
                    first, last});
    }
    for (const std::int64_t end : cuts(first, last)) {
      write({fmt::format("{} WHERE {}", relation_, in_batches(first, end)), first, end});
      first = end + 1;
    }
  }

  void write(const RowQuery& query) { written_ += table_.write(transaction_, query); }

  // The last batch of each extent, so that a later change has little to rewrite.
  std::vector<std::int64_t> cuts(std::int64_t first, std::int64_t last) {
    std::vector<std::int64_t> ends;
    std::int64_t rows = 0;
    if (first < last)
      transaction_.query(
          fmt::format("SELECT _elek_batch, count(*) FROM {} WHERE _elek_batch BETWEEN {} AND {} "
                      "GROUP BY 1 ORDER BY 1",
                      relation_, first, last),
          {}, [&](SqlRow row) {
            if (rows != 0 && rows + row[1].integer() > extent_rows) {
              ends.push_back(row[0].integer() - 1);
              rows = 0;
            }
            rows += row[1].integer();
          });
    ends.push_back(last);
    return ends;
  }

  // The rows that an adopted table came with have no batch.
  [[nodiscard]] std::string in_batches(std::int64_t first, std::int64_t last) const {
    if (!has_batches()) return "true";
    return first == 0 ? fmt::format("coalesce(_elek_batch, 0) <= {}", last)
                      : fmt::format("_elek_batch BETWEEN {} AND {}", first, last);
  }

  [[nodiscard]] std::string in_partitions(const std::string& time, std::span<const Micros> partitions) const {
    WindowSet set;
    for (const Micros partition : partitions) set.add(partition);
    const auto literal = [&](Micros moment) {
      return transaction_.dialect().literal(Value::exact(window_->kind == Kind::date ? moment / day : moment),
                                            {window_->kind});
    };
    std::vector<std::string> parts;
    if (set.contains(Window::none)) parts.push_back(time + " IS NULL");
    for (const auto& [start, end] : set.ranges(partition_period(*window_)))
      parts.push_back(fmt::format("{} >= {}", time, literal(start)) +
                      (end <= latest_moment ? fmt::format(" AND {} < {}", time, literal(end)) : ""));
    return fmt::format("({})", fmt::join(parts, " OR "));
  }

  Transaction& transaction_;
  const Exportable& source_;
  Table& table_;
  const Request& request_;
  const Subject& subject_ = source_.subject;
  const std::optional<Window>& window_ = subject_.window;
  const State before_ = table_.contents().state;
  const std::string relation_ = transaction_.dialect().table(subject_.target) + " AS l";
  std::int64_t batch_max_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t written_ = 0;
};

}  // namespace

std::optional<std::int64_t> export_table(Transaction& transaction, const Exportable& source, Table& table,
                                         const Request& request) {
  return TableExport(transaction, source, table, request).run();
}

std::int64_t merge_small_files(Transaction& transaction, const Exportable& source, Table& table,
                               const Request& request) {
  return TableExport(transaction, source, table, request).merge();
}

Audited audit_export(Transaction& transaction, const Exportable& source, Table& table,
                     const Request& request) {
  return TableExport(transaction, source, table, request).audit();
}

void Request::require_own(const std::string& found, const Subject& subject) const {
  if (!found.empty() && !is_own(found) && !settings.adopt)
    throw Error(ErrorKind::usage,
                fmt::format("{} was exported there by another store, or by this one from another place",
                            subject.name),
                {}, "export to a place of its own, or run once with adopt: true to replace those rows");
}

}  // namespace elek::lake
