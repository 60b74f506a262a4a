#pragma once

#include "batch/extract/extract_batch.h"
#include "feeds/kafka/debezium/event_reader.h"
#include "ledger/positions/keys.h"

namespace elek::debezium {

// The change events of one batch, in the order of their source: one that comes after a later one of its key
// is stale, in whichever partition. A connector that starts again sends such events.
class Changes {
 public:
  Changes(const Destination& to, std::span<const Message> messages, MessageDecoder& decoder,
          const std::string& topic_id);

  [[nodiscard]] const Extract& rows() const { return *rows_; }
  [[nodiscard]] std::int64_t stale() const { return stale_; }
  [[nodiscard]] bool truncates() const { return !new_truncations_.empty(); }
  // Of the stored keys that the batch lacks, leaves those that a truncation has removed.
  void pick_truncated(LedgerPort& ledger, std::vector<std::string_view>& keys) const;
  // Whether that has left rows which came from other tables of the source.
  [[nodiscard]] bool has_spared_other_tables() const { return has_spared_other_tables_; }
  // With the batch's commit.
  void record(LedgerPort& ledger) const;

 private:
  void note_truncations(std::span<const EventReader::Event> events);
  [[nodiscard]] bool is_truncated(const LogPosition& position) const;
  // Notes the event if it is not stale.
  bool is_stale(const EventReader::Event& event, std::int64_t key, bool removes);

  ledger::SourceId source_id_;
  std::shared_ptr<const Extract> rows_;
  ledger::KeyPositions known_;
  ledger::KeyPositions moved_;
  std::map<std::string, LogPosition> truncations_;  // the last of each of the source's tables
  std::vector<std::pair<std::size_t, LogPosition>> new_truncations_;  // with their places among the events
  std::int64_t stale_ = 0;
  mutable bool has_spared_other_tables_ = false;
};

}  // namespace elek::debezium
