#pragma once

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
  };

  // It takes the transactions that commit from `lsn` on. None of them counts as earlier than `time`.
  TableChanges(Table table, std::int64_t lsn, Micros time) : table(std::move(table)), lsn(lsn), time(time) {}

  void add(const LogMessage& change, const LogMessage& begin, std::string_view signature);
  // Hands out what it has, which is all up to `reached`.
  Extracted take(std::int64_t reached);
  void drop_rows();
  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(rows_->size().rows); }

  const Table table;
  std::int64_t lsn;
  Micros time;
  // The transaction that the log cannot take the table through, and why. It takes no more.
  std::optional<std::pair<std::int64_t, std::string>> obstacle;

 private:
  void add_row(std::span<const LogMessage::Cell> cells, std::span<const LogMessage::Cell> before,
               Extract::Op op);

  std::shared_ptr<Extract> rows_ = std::make_shared<Extract>(table.columns);
  std::vector<std::pair<std::int64_t, Micros>> times_;
  std::int64_t transaction_ = 0;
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
  std::unordered_map<std::uint32_t, std::string> signatures_;
};

}  // namespace elek::database
