// How the key log lays its entries out: in compressed chunks of rising keys. Chunks whose keys go on rising
// are a run, so a key is found by reading one chunk of each run. Runs are merged only once someone seeks
// keys. Until then, the chunks of a short run have a Bloom filter, as there may be thousands of such runs.
#pragma once

#include "ledger/past/log_entry.h"
#include "store/store.h"

namespace elek::ledger {

class Chunks {
 public:
  // The entry lives as long as the call.
  using Visit = std::function<void(std::string_view key, std::string_view body)>;

  // `last_id` counts the table's writes and chunks.
  Chunks(LedgerPort& transaction, std::int64_t table_id, std::int64_t& last_id, const Resources& resources)
      : transaction_(transaction), table_id_(table_id), last_id_(last_id), resources_(resources) {}

  // In any order, but rising keys are cheapest.
  void append(const LogEntry& entry);
  // The calls below see what was appended even without this.
  void flush();

  // `which` is a condition on the chunks.
  void scan(const std::string& which, const Visit& visit);
  // Calls `visit` with the index of a key. The keys must rise. It may write.
  void seek(std::span<const std::string_view> keys,
            const std::function<void(std::size_t, std::string_view body)>& visit);
  // `edit` may change an entry, and returns whether it stays.
  void rewrite(const std::string& which, const std::function<bool(LogEntry&)>& edit);
  void remove(const std::string& which);
  [[nodiscard]] bool has(const std::string& which, std::int64_t more_than = 0);

  bool only_reads = false;  // so that `seek` merges no runs, and finds each key by itself

 private:
  struct Pending {
    std::string_view key;
    std::string_view body;
    std::int64_t write;
    bool has_marks;
  };
  struct Listed {
    std::int64_t id;
    std::int64_t size;
    std::string first_key;
    std::string last_key;
  };

  void add(const LogEntry& entry, std::vector<Pending>& list, Arena& bytes);
  void write_pending();
  void write(std::span<const Pending> entries, std::int64_t run);
  void read(std::span<const std::int64_t> ids, const Visit& visit);
  void merge_runs();
  void find(std::string_view key, const std::function<void(std::string_view body)>& visit);

  LedgerPort& transaction_;
  std::int64_t table_id_;
  std::int64_t& last_id_;
  const Resources& resources_;
  std::vector<Pending> pending_;
  Arena pending_bytes_;
  std::size_t pending_size_ = 0;
  std::string_view pending_end_;  // their highest key
  Buffer body_;
  std::int64_t open_run_ = 0;
  std::string open_run_end_;                                         // its last key
  std::optional<std::map<std::int64_t, std::vector<Listed>>> runs_;  // as far as they have been listed
};

}  // namespace elek::ledger
