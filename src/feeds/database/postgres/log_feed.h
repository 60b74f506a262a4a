#pragma once

#include <nlohmann/json.hpp>

#include "batch/extract/extract_feed.h"
#include "feeds/database/postgres/change_stream.h"
#include "feeds/database/postgres/slot.h"

namespace elek::database {

// A snapshot, and then the log from exactly that point. Where the log cannot tell what has happened to the
// table, it takes a new snapshot.
class LogFeed final : public ExtractFeed {
 public:
  LogFeed(Destination to, const DatabaseSettings& settings, const FeedOptions& options);

  std::optional<Difference> compare(bool to_repair) override;
  std::function<bool()> mark() override;

 private:
  // What the tables of one database have in common.
  struct Shared {
    std::optional<PostgresSession> session;
    std::map<std::string, ChangeStream> streams;  // by slot
    std::int64_t target = 0;                      // of this pass, so that all end at one point
  };

  void begin_pass() override;
  std::optional<Extracted> extract() override;
  std::optional<Extracted> extract_instead(Cause cause) override;
  void end_pass() override;
  bool has_news() override;

  // A session that has failed is not used again.
  void with_session(const std::function<void(PostgresSession&)>& work);
  ChangeStream& stream();
  void require_owner() const;
  // Holds the ledger against the source, and decides between the log, a snapshot and a gap.
  void plan();
  // Why the log does not lead from the state to the table as it is; or else empty.
  std::string obstacle_to(const LogTable& table, PostgresSession& session, bool& may_read_on) const;
  [[nodiscard]] std::shared_ptr<TableChanges> changes_from(std::int64_t lsn, const LogTable& table,
                                                           Micros server_start) const;
  enum class Past : std::uint8_t { same, other, unknown };
  // Whether the log that leads to the position is the one that was read, on a server that has started since.
  Past recognise_log(const LogTable& table, const SlotState& slot, PostgresSession& session);
  [[nodiscard]] bool is_in_step() const;
  [[nodiscard]] bool needs_a_snapshot();
  void read_log(std::optional<std::int64_t> target, std::size_t rows_max);
  void cut_batch();
  void move_over_idle_log();
  void confirm_slot();

  void attach(PostgresSession& session);
  // Nothing if the table has been altered under it.
  std::optional<Extracted> try_snapshot(PostgresSession& session);
  Extracted take_snapshot();
  [[nodiscard]] std::vector<std::uint64_t> keys_deleted_later() const;

  const DatabaseSettings& settings_;
  std::shared_ptr<Shared> shared_;
  std::shared_ptr<TableChanges> changes_;
  nlohmann::json state_;             // that goes with them
  ledger::SourcePosition expected_;  // where the ledger should stand for the next batch
  std::optional<Extracted> ready_;
  std::string gap_;
  std::optional<std::string> snapshot_cause_;  // empty for the first
  std::int64_t snapshot_after_ = 0;            // the log is read up to here before
  std::int64_t confirmed_ = 0;
  bool is_planned_ = false;
  bool is_through_ = false;  // with this pass
  Backoff plans_{std::max(options.pace.poll_every, second), std::max(options.pace.poll_every, second)};
  Backoff commits_{options.pace.commit_every, options.pace.commit_every};
  Backoff idle_moves_{5 * second, 5 * second};
};

}  // namespace elek::database
