// What batches have said of the keys of a table with history. The history is computed from these.
#pragma once

#include "base/buffer.h"
#include "ledger/past/layouts.h"

namespace elek::ledger {

struct Sighting {
  std::int64_t batch;
  std::int64_t line;  // 0 if no line says it, but the batch as a whole
  Micros arrived;
  bool is_deletion;

  // A snapshot has the key only in a line that was not merged, and so leaves it as it was. It counts as a
  // deletion only in that it has no row.
  static constexpr std::int64_t unmerged_line = -1;
  [[nodiscard]] bool says_nothing() const { return line == unmerged_line; }
};

class SightingLog {
 public:
  // The row is in this layout, and lives as long as the call. That of a deletion is only its key.
  using Visit = std::function<void(const Sighting&, std::string_view key, std::string_view row)>;

  SightingLog(LedgerPort& transaction, std::int64_t table_id, const RowLayout& layout,
              std::int64_t layout_id);

  [[nodiscard]] bool empty() const;
  void read_all(const Visit& visit);
  void read_keys(std::span<const std::string_view> keys, const Visit& visit);
  void read_file(std::int64_t file_id, const Visit& visit);
  void read_batch(std::int64_t batch_id, const Visit& visit);

  void add(const Sighting& sighting, std::string_view key, std::string_view row);
  // Writes what was added.
  void flush();
  void remove_keys(std::span<const std::string_view> keys);
  void remove_all();
  // Those of lines that have gone to quarantine since.
  void remove_rejected(std::int64_t batch_id);

 private:
  void read(const std::string& condition, SqlRow parameters, const Visit& visit);

  LedgerPort& transaction_;
  std::int64_t table_id_;
  std::int64_t layout_id_;
  std::map<std::int64_t, PastLayout> layouts_;
  std::vector<SqlValue> added_;
  Arena added_bytes_;
};

}  // namespace elek::ledger
