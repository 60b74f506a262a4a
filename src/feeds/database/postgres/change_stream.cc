#include "feeds/database/postgres/change_stream.h"

#include <fmt/format.h>

#include <thread>

#include <ranges>
#include "base/interrupt.h"

namespace elek::database {

void TableChanges::add_row(std::span<const LogMessage::Cell> cells, std::span<const LogMessage::Cell> before,
                           Extract::Op op) {
  using enum LogMessage::Cell::Kind;
  line_.clear();
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const bool is_in_old_row =
        cells[index].kind == unchanged && index < before.size() && before[index].kind == text;
    const LogMessage::Cell& cell = is_in_old_row ? before[index] : cells[index];
    if (cell.kind == null || (op != Extract::Op::put && !std::ranges::contains(table.key, index))) {
      line_.add_escaped(CellLine::null);
    } else {
      cell.kind == unchanged ? line_.add_escaped(CellLine::unchanged) : line_.add(cell.text);
    }
  }
  rows_->add(line_.view(), op);
}

void TableChanges::add_rows(std::span<const LogMessage::Cell> new_row,
                            std::span<const LogMessage::Cell> old_row) {
  if (new_row.empty()) return add_row(old_row, {}, Extract::Op::remove);
  const auto has_changed = [&](std::size_t column) {
    return column < std::min(new_row.size(), old_row.size()) &&
           new_row[column].kind != LogMessage::Cell::Kind::unchanged && new_row[column] != old_row[column];
  };
  if (std::ranges::any_of(table.key, has_changed)) add_row(old_row, {}, Extract::Op::move);
  add_row(new_row, old_row, Extract::Op::put);
}

void TableChanges::add(const LogMessage& change, const LogMessage& begin, std::string_view signature,
                       std::uint32_t described) {
  if (begin.lsn < looks_until) last_commit = {begin.lsn, begin.time};
  if (looks_until != 0 || begin.lsn < lsn || obstacle) return;
  if (transaction_.first != begin.lsn) {
    transaction_before_ = std::exchange(transaction_, {begin.lsn, begin.time});
    before_transaction_ = rows_->size();
    times_.emplace_back(before_transaction_.last_line + 1,
                        std::max(begin.time, times_.empty() ? time : times_.back().second));
  }
  const char* why = change.kind == LogMessage::Kind::truncate ? "was truncated"
                    : signature != table.signature            ? "has other columns"
                    : described != 0 && !std::ranges::contains(table.partitions, described)
                        ? "has had another partition"
                        : nullptr;
  if (why != nullptr) {
    obstacle = {begin.lsn, why};
    transaction_ = transaction_before_;
    times_.pop_back();
    return rows_->roll_back(before_transaction_);
  }
  if (table.withheld.empty()) return add_rows(change.new_row, change.old_row);
  const auto readable = [&](std::vector<LogMessage::Cell> cells) {
    for (const std::size_t place : std::views::reverse(table.withheld))
      if (place < cells.size()) cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(place));
    return cells;
  };
  add_rows(readable(change.new_row), readable(change.old_row));
}

Extracted TableChanges::take(std::int64_t reached) {
  lsn = std::max(lsn, obstacle ? obstacle->first : reached);
  if (!times_.empty()) {
    time = times_.back().second;
    last_commit = transaction_;
  }
  return {.rows = std::exchange(rows_, std::make_shared<Extract>(table.columns)),
          .times = std::exchange(times_, {})};
}

void TableChanges::drop_rows() {
  rows_->roll_back({});
  times_.clear();
  transaction_ = {};
  obstacle.reset();
}

void ChangeStream::join(const std::shared_ptr<TableChanges>& table) {
  if (is_streaming_ && table->lsn < reached_) close();
  std::erase_if(tables_, std::mem_fn(&std::weak_ptr<TableChanges>::expired));
  tables_.push_back(table);
}

void ChangeStream::connect() {
  if (session_) return;
  session_.emplace(address_, true);
  if (!reads_a_copy_) return;
  copy_ = "elek_copy_" + random_hex(6);
  session_->query(fmt::format("SELECT pg_copy_logical_replication_slot({}, {}, true)", quote_text(slot_),
                              quote_text(copy_)));
}

void ChangeStream::start() {
  connect();
  std::optional<std::int64_t> slowest;
  for (const auto& joined : tables_) {
    const auto table = joined.lock();
    if (!table) continue;
    if (table->table.server_start != session_->server_start)
      throw Error(ErrorKind::unavailable, "the source has restarted, or another server has taken its place",
                  {address_.name}, "run again");
    slowest = std::min(table->lsn, slowest.value_or(table->lsn));
  }
  // The server takes a moment to notice that an earlier reader is gone.
  for (const Micros deadline = steady_now() + (3 * second); !is_streaming_; stop_if_interrupted()) {
    try {
      session_->start_stream(fmt::format(
          "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
          quote_name(reads_a_copy_ ? copy_ : slot_), lsn_text(slowest.value_or(0)), quote_text(slot_)));
      is_streaming_ = true;
    } catch (const ServerError& error) {
      if (error.state != "55006" || steady_now() > deadline) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
  begin_ = {};
  described_ = 0;
  reached_ = slowest.value_or(0);
}

void ChangeStream::close() {
  if (is_streaming_) session_->end_stream();
  session_.reset();
  is_streaming_ = is_within_ = false;
  reached_ = received_ = 0;
  for (const auto& joined : tables_)
    if (const auto table = joined.lock()) table->drop_rows();
}

void ChangeStream::decode_cells() {
  decoded_.clear();
  const auto decoded = [&](std::string_view bytes) {
    return session_->code_page->decode(bytes, decoded_.emplace_back());
  };
  if (message_.kind == LogMessage::Kind::relation)
    message_.signature = std::string(decoded(message_.signature));
  for (std::vector<LogMessage::Cell>* row : {&message_.old_row, &message_.new_row})
    for (LogMessage::Cell& cell : *row) cell.text = decoded(cell.text);
}

void ChangeStream::take(std::string_view bytes) {
  using enum LogMessage::Kind;
  message_.read(bytes);
  if (session_->code_page) decode_cells();
  switch (message_.kind) {
    case other: return;
    case relation: signatures_[described_ = message_.relations[0]] = message_.signature; return;
    case keepalive:
      received_ = std::max(received_, message_.lsn);
      if (begin_.kind != begin) reached_ = std::max(reached_, message_.lsn);
      if (message_.wants_reply) session_->send(status_message(received_, 0, false));
      return;
    case begin:
    case commit:
      begin_ = message_;
      is_within_ = false;
      reached_ = std::max(reached_, message_.lsn);
      return;
    default:
      is_within_ = true;
      for (const auto& joined : tables_)
        if (const auto table = joined.lock();
            table && std::ranges::contains(message_.relations, table->table.oid))
          table->add(message_, begin_, signatures_[table->table.oid], described_);
      described_ = 0;
  }
}

void ChangeStream::pump(const TableChanges& asking, std::optional<std::int64_t> target,
                        std::size_t rows_max) {
  constexpr Micros silence_max = 10 * minute;
  const Micros deadline = steady_now() + (second / 5);
  for (Micros silence = 0;;) {
    if (!is_within_ && (asking.obstacle || asking.rows() >= rows_max ||
                        (target ? reached_ >= *target : steady_now() > deadline)))
      return;
    const Micros patience = target || is_within_ ? second / 10 : 0;
    if (const auto bytes = session_->receive(patience)) {
      take(*bytes);
      silence = 0;
      continue;
    }
    if (patience == 0) return;
    silence += patience;
    if (silence > silence_max)
      throw Error(ErrorKind::unavailable, "the source has stopped sending its log", {address_.name},
                  "run again");
    session_->send(status_message(received_, 0, true));
  }
}

void ChangeStream::read(const TableChanges& asking, std::optional<std::int64_t> target,
                        std::size_t rows_max) {
  // The server cuts a reader off that was silent during a long commit.
  for (bool may_retry = is_streaming_ && !reads_a_copy_;; may_retry = false) {
    try {
      if (!is_streaming_) start();
      return pump(asking, target, rows_max);
    } catch (const Error& error) {
      close();
      if (!may_retry || error.kind() != ErrorKind::unavailable) throw;
    }
  }
}

void ChangeStream::confirm(std::int64_t lsn) {
  if (reads_a_copy_) return;
  try {
    if (!is_streaming_) start();
    session_->send(status_message(std::max(received_, lsn), lsn, false));
    // A server that shuts down waits until all that it has sent is confirmed, unless we confirm nothing.
    session_->send(status_message(received_, 0, false));
  } catch (const Error& error) {
    // The next time will do.
    close();
    if (error.kind() != ErrorKind::unavailable) throw;
  }
}

}  // namespace elek::database
