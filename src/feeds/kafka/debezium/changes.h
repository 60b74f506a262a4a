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
  [[nodiscard]] bool truncates() const { return truncates_; }
  // Of the stored keys that the batch lacks, takes out those that have changed since the truncation.
  void pick_truncated(LedgerPort& ledger, std::vector<std::string_view>& keys) const;
  // With the batch's commit.
  void record(LedgerPort& ledger) const;

 private:
  // Notes the event if it is not stale.
  bool is_stale(const EventReader::Event& event, std::int64_t key);

  ledger::SourceId source_id_;
  std::shared_ptr<const Extract> rows_;
  ledger::KeyPositions known_;
  ledger::KeyPositions moved_;
  LogPosition truncation_;  // the table's last
  bool truncates_ = false;
  std::int64_t stale_ = 0;
};

}  // namespace elek::debezium
