#pragma once

#include <deque>
#include "batch/extract/kept_extract.h"
#include "feeds/database/pgoutput.h"
#include "feeds/database/postgres/session.h"

namespace elek::database {

// What the log has brought for one table, in whole transactions.
class TableChanges {
 public:
  struct Table {
    std::uint32_t oid;
    std::string signature;
    std::vector<Extract::Column> columns;
    std::vector<std::size_t> key;
    std::vector<std::size_t> withheld;
    std::vector<std::uint32_t> partitions;
    Micros server_start;  // its position means nothing on another server
  };
  // Where and when a transaction committed. No other history of the server has the same.
  using Commit = std::pair<std::int64_t, Micros>;

  // It takes the transactions that commit from `lsn` on. None of them counts as earlier than `time`.
  TableChanges(Table table, std::int64_t lsn, Micros time) : table(std::move(table)), lsn(lsn), time(time) {}

  // `described` is the table or partition that the log has described just before the change; or else 0.
  void add(const LogMessage& change, const LogMessage& begin, std::string_view signature,
           std::uint32_t described);
  // Hands out what it has, which is all up to `reached`.
  Extracted take(std::int64_t reached);
  void drop_rows();
  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(rows_->size().rows); }

  [[nodiscard]] const Extract& pending() const { return *rows_; }

  const Table table;
  Commit last_commit;            // of the rows that it has handed out
  std::int64_t looks_until = 0;  // if set, it takes no rows, and only finds the last commit before this
  std::int64_t lsn;
  Micros time;
  // The transaction that the log cannot take the table through, and why. It takes no more.
  std::optional<std::pair<std::int64_t, std::string>> obstacle;

 private:
  void add_row(std::span<const LogMessage::Cell> cells, std::span<const LogMessage::Cell> before,
               Extract::Op op);
  void add_rows(std::span<const LogMessage::Cell> new_row, std::span<const LogMessage::Cell> old_row);

  std::shared_ptr<Extract> rows_ = std::make_shared<Extract>(table.columns);
  std::vector<std::pair<std::int64_t, Micros>> times_;
  Commit transaction_;
  Commit transaction_before_;
  Extract::Size before_transaction_;
  CellLine line_;
};

// Reads a slot once for all the tables that share it.
class ChangeStream {
 public:
  // With `reads_a_copy`, the slot itself is neither taken nor moved.
  ChangeStream(const Address& address, std::string slot, bool reads_a_copy)
      : address_(address), slot_(std::move(slot)), reads_a_copy_(reads_a_copy) {}
  ChangeStream(const ChangeStream&) = delete;
  ChangeStream& operator=(const ChangeStream&) = delete;
  ~ChangeStream() { close(); }

  // Until the table's changes are let go of.
  void join(const std::shared_ptr<TableChanges>& table);
  // A copy is made here, or else by the first `read`.
  void connect();
  // Reads whole transactions up to `target`, or without one what has come by now. It stops sooner if the
  // table that asks has enough rows, or an obstacle.
  void read(const TableChanges& asking, std::optional<std::int64_t> target, std::size_t rows_max);
  [[nodiscard]] std::int64_t reached() const { return reached_; }
  // Lets the source forget all before this.
  void confirm(std::int64_t lsn);
  // The tables lose what they have not handed out, which is then read again.
  void close();

 private:
  void start();
  void pump(const TableChanges& asking, std::optional<std::int64_t> target, std::size_t rows_max);
  void take(std::string_view bytes);
  void decode_cells();

  const Address& address_;
  std::string slot_;
  bool reads_a_copy_;
  std::string copy_;
  std::vector<std::weak_ptr<TableChanges>> tables_;
  std::optional<PostgresSession> session_;
  bool is_streaming_ = false;
  bool is_within_ = false;  // a transaction, some of whose changes are taken
  std::int64_t reached_ = 0;
  std::int64_t received_ = 0;
  LogMessage message_;
  LogMessage begin_;
  std::uint32_t described_ = 0;
  std::deque<std::string> decoded_;
  std::unordered_map<std::uint32_t, std::string> signatures_;
};

}  // namespace elek::database
