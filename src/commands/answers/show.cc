#include "commands/answers/show.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"
#include "batch/gate/witness.h"
#include "batch/writing/source.h"
#include "commands/answers/moment.h"
#include "commands/answers/shown_files.h"
#include "commands/answers/viewed_table.h"
#include "merge/sort/key_groups.h"
#include "read/writer.h"
#include "store/table_sql.h"

namespace elek {
namespace {

// Takes each key's row in the earlier state and in the later one.
class ShownRows {
 public:
  ShownRows(const LoadedTable& table, const ShowJob& job)
      : layout_(table.layout), job_(job), columns_(table.settings.subject.columns) {
    for (std::size_t column = 0; column < columns_.size(); ++column)
      slots_.push_back(layout_.slot_of(column));
    if (!job.since.empty()) columns_.push_back({"_change"});
    for (const Column& column : columns_) listing_.columns.push_back(column.name);
    if (!job.out.empty()) writer_ = open_writer(job.out, columns_, Audience::programs);
  }

  void take(std::string_view earlier, std::string_view later) {
    if (job_.since.empty() ? later.empty() : earlier == later) return;
    const std::size_t change = earlier.empty() ? 0 : later.empty() ? 2 : 1;
    ++counts_[change];
    if (!writer_ && std::ssize(listing_.rows) >= job_.limit) return;
    layout_.unpack_row(later.empty() ? earlier : later, by_slot_);
    values_.clear();
    for (const std::size_t slot : slots_) values_.push_back(by_slot_[slot]);
    if (!job_.since.empty()) values_.push_back(Value::text(changes[change]));
    if (writer_) return writer_->write(values_);
    auto& cells = listing_.rows.emplace_back();
    std::ranges::transform(values_, columns_, std::back_inserter(cells), Listing::Cell::of);
  }

  void finish(const std::string& table, const Moment& since, const Moment& as_of, Report& report) {
    if (writer_) writer_->finish();
    const std::int64_t rows = counts_[0] + counts_[1] + counts_[2];
    std::string message =
        job_.since.empty()
            ? fmt::format("{} {} {} {}.", table, job_.as_of.empty() ? "has" : "had", counted(rows, "row"),
                          as_of.words)
            : fmt::format("From how {} was {} to {}{}: {} added, {} updated, {} deleted.", table, since.words,
                          job_.as_of.empty() ? "" : "how it was ", as_of.words, grouped(counts_[0]),
                          grouped(counts_[1]), grouped(counts_[2]));
    if (writer_) message += fmt::format(" Wrote {} to {}.", counted(rows, "row"), job_.out);
    if (!writer_ && rows > std::ssize(listing_.rows))
      message += fmt::format(" The first {} shown; --out writes all to a file.",
                             counted(std::ssize(listing_.rows), "is", "are"));
    report.messages.push_back(std::move(message));
    report.listings.push_back(std::move(listing_));
    Listing& totals = report.listings.emplace_back("shown", std::vector<std::string>{"table", "rows"});
    totals.rows = {{{"", Listing::Cell(table).json}, {"", std::to_string(rows)}}};
    for (const auto [name, count] :
         std::views::zip(changes, counts_) | std::views::take(job_.since.empty() ? 0 : 3)) {
      totals.columns.emplace_back(name);
      totals.rows[0].emplace_back("", std::to_string(count));
    }
  }

 private:
  static constexpr std::array<std::string_view, 3> changes{"added", "updated", "deleted"};

  const RowLayout& layout_;
  const ShowJob& job_;
  std::vector<Column> columns_;
  std::vector<std::size_t> slots_;  // of the table's
  std::unique_ptr<Writer> writer_;
  Listing listing_{"rows"};
  std::array<std::int64_t, 3> counts_{};
  std::vector<Value> by_slot_;
  std::vector<Value> values_;
};

class Showing {
 public:
  Showing(Transaction& transaction, const LoadedTable& table, Session& session)
      : transaction_(transaction),
        table_(table),
        session_(session),
        log_(transaction, table.logged(), session.resources, 0) {}

  void compare(std::array<const Moment*, 2> moments, bool wants_all, ShownRows& shown) {
    if (!moments[0]->in_history && !moments[1]->in_history)
      return read_log({moments[0]->state, moments[1]->state}, wants_all,
                      std::bind_front(&ShownRows::take, &shown));
    KeyGroups<bool> rows(session_.resources.sixteenths(4));  // true for the later
    if (moments[0] != moments[1]) gather(*moments[0], false, rows);
    gather(*moments[1], true, rows);
    const RowLayout& layout = table_.layout;
    const std::size_t compared = layout.key().size() + layout.compared().size();
    rows.read(0, [&](auto groups) {
      for (const auto& group : groups) {
        std::array<std::string_view, 2> sides;
        for (const auto& [is_later, row] : group.items) sides[is_later ? 1 : 0] = row;
        // A history has no version for a change in an ignored column.
        if (group.items.size() == 1 || layout.prefix(sides[0], compared) != layout.prefix(sides[1], compared))
          shown.take(sides[0], sides[1]);
      }
    });
  }

 private:
  void progress(std::uint64_t done, std::uint64_t total) const {
    session_.observer.progress("reading", table_.settings.name(), done, total);
  }

  void read_log(std::array<std::int64_t, 2> states, bool wants_all,
                const std::function<void(std::string_view, std::string_view)>& visit) {
    ledger::read_states(log_, *transaction_.read_rows(table_.settings.subject.target, table_.layout),
                        {states, wants_all, std::bind_front(&Showing::progress, this)}, visit);
  }

  void gather(const Moment& moment, bool is_later, KeyGroups<bool>& rows) {
    const auto add = [&](std::string_view row) {
      const std::string_view key = row.empty() ? "" : table_.layout.prefix(row, table_.layout.key().size());
      if (!row.empty()) rows.add(is_later, key, row.substr(key.size()));
    };
    if (!moment.in_history)
      return read_log({moment.state, moment.state}, true,
                      [&](std::string_view row, std::string_view) { add(row); });
    const Dialect& dialect = transaction_.dialect();
    const auto total = static_cast<std::uint64_t>(
        ledger::read_subject(transaction_, table_.settings.subject.target).fingerprint.rows);
    std::uint64_t done = 0;
    scan_rows(transaction_,
              fmt::format("{0} WHERE valid_from <= {1} AND (valid_to IS NULL OR valid_to > {1})",
                          dialect.table(table_.settings.history->target),
                          dialect.literal(Value::exact(*moment.in_history), {Kind::timestamp})),
              table_.layout, [&](const StoredRow& row, std::string_view) {
                add(row.packed);
                if (++done % 65'536 != 0) return;
                stop_if_interrupted();
                progress(done, total);
              });
  }

  Transaction& transaction_;
  const LoadedTable& table_;
  Session& session_;
  ledger::KeyLog log_;
};

// It would overwrite a sender's file, or be loaded as one.
void refuse_source_files(const Pipeline& pipeline, const std::string& out) {
  const std::filesystem::path path = std::filesystem::absolute(out).lexically_normal();
  const std::filesystem::path home =
      std::filesystem::absolute(pipeline.folder / "x").lexically_normal().parent_path();
  for (const TableSettings* sender : pipeline.senders())
    if (sender->source->would_read(path) || sender->source->would_read(path.lexically_relative(home)))
      throw Error(ErrorKind::usage, sender->label() + " loads files of this name", {out},
                  "write to another folder");
}

}  // namespace

void show(const Pipeline& pipeline, const ShowJob& job, Session& session) {
  if (!job.out.empty()) refuse_source_files(pipeline, job.out);
  const ViewedTable viewed(pipeline, job.table, session);
  const LoadedTable& table = *viewed.table;
  viewed.store->with_enough_memory([&] {
    const auto transaction = viewed.store->read();
    const Moment as_of = find_moment(*transaction, table, job.as_of, job.sender, OfDay::end);
    const Moment since = find_moment(*transaction, table, job.since, job.sender, OfDay::start);
    if (!job.since.empty() && !since.in_history && !as_of.in_history && since.state > as_of.state)
      throw Error(ErrorKind::usage, "--since is later than --as-of", {}, "swap them");
    // A past is read backwards from the table's rows.
    if (!job.as_of.empty() || !job.since.empty()) require_witness(*transaction, table);
    ShownRows shown(table, job);
    Showing(*transaction, table, session)
        .compare({job.since.empty() ? &as_of : &since, &as_of}, job.since.empty(), shown);
    shown.finish(table.settings.name(), since, as_of, session.report);
  });
  if (!job.out.empty()) note_shown_file(pipeline, job.out);
}

}  // namespace elek
