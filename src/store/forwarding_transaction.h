#pragma once

#include "store/store.h"

namespace elek {

// Passes each call on to another transaction, which must outlive it.
class ForwardingTransaction : public Transaction {
 public:
  explicit ForwardingTransaction(Transaction& inner) : inner_(inner) {}

  std::unique_ptr<TableRows> write_rows(std::string_view table, const RowLayout& layout) override {
    return flushed().write_rows(table, layout);
  }
  void insert(std::string_view table, std::span<const std::string_view> columns, SqlRow values) override {
    flushed().insert(table, columns, values);
  }
  [[nodiscard]] const Dialect& dialect() const override { return inner_.dialect(); }
  void run(std::string_view sql, SqlRow parameters, const OnRow& on_row) override {
    flushed().run(sql, parameters, on_row);
  }
  std::vector<std::string> outlines(std::span<const std::string> tables) override {
    return inner_.outlines(tables);
  }
  void verify_layout(std::string_view table, const RowLayout& layout,
                     std::span<const std::string> widened) override {
    inner_.verify_layout(table, layout, widened);
  }
  TableShape describe(std::string_view table) override { return inner_.describe(table); }
  void create_table(std::string_view table, const RowLayout& layout) override {
    flushed().create_table(table, layout);
  }
  void rebuild_table(std::string_view table, const RowLayout& layout) override {
    flushed().rebuild_table(table, layout);
  }
  void widen_column(std::string_view table, const Column& column) override {
    flushed().widen_column(table, column);
  }
  void rename_column(std::string_view table, std::string_view from, std::string_view to) override {
    flushed().rename_column(table, from, to);
  }
  void create_index(std::string_view table, std::span<const Column> columns) override {
    flushed().create_index(table, columns);
  }
  bool has_table(std::string_view table) override { return inner_.has_table(table); }
  std::vector<std::int64_t> reserve_ids(std::string_view table, std::size_t count) override {
    return flushed().reserve_ids(table, count);
  }
  void allow_updates(std::string_view table) override { flushed().allow_updates(table); }
  void lock_ledger() override { inner_.lock_ledger(); }
  bool try_lock_exports() override { return inner_.try_lock_exports(); }
  std::expected<void, std::string> run_guarded(std::string_view sql, Micros time_limit,
                                               const OnRow& on_row) override {
    return flushed().run_guarded(sql, time_limit, on_row);
  }
  std::vector<StagedQuery::Tally> insert_counted(const std::string& table,
                                                 const StagedQuery& query) override {
    return flushed().insert_counted(table, query);
  }
  std::vector<Column> materialize(std::string_view name, std::string_view sql) override {
    return flushed().materialize(name, sql);
  }
  void reset_model(std::string_view table, std::span<const Column> columns) override {
    flushed().reset_model(table, columns);
  }
  void commit() override { flushed().commit(); }

 protected:
  // The inner one, for a statement that must see all that was written before.
  virtual Transaction& flushed() { return inner_; }

  Transaction& inner_;
};

// Makes one transaction of all that is done with it. Whoever gives up a write must give up the outer one too.
class StoreWithin final : public Store {
 public:
  explicit StoreWithin(Transaction& outer) : outer_(outer) {}

  std::unique_ptr<Transaction> write() override { return std::make_unique<Part>(outer_); }
  std::unique_ptr<Transaction> read() override { return write(); }

 private:
  struct Part final : ForwardingTransaction {
    using ForwardingTransaction::ForwardingTransaction;
    void commit() override {}
  };

  Transaction& outer_;
};

}  // namespace elek
