#pragma once

#include "batch/extract/extract_feed.h"
#include "feeds/database/client.h"

namespace elek::database {

// Reads a table or a query: all of it each time, or what is new behind a cursor.
class QueryFeed final : public ExtractFeed {
 public:
  QueryFeed(Destination to, const DatabaseSettings& settings, const FeedOptions& options);

  std::optional<Difference> compare(bool to_repair) override;
  std::function<bool()> mark() override;

 private:
  // The tables of one database share its sessions.
  struct IdleClients {
    std::mutex mutex;
    std::vector<std::unique_ptr<Client>> clients;
  };

  void begin_pass() override;
  std::optional<Extracted> extract() override;
  std::optional<Extracted> extract_instead(Cause cause) override;
  void end_pass() override;
  bool has_news() override;

  // Between the client's `begin` and `end`. A client that has failed is not used again.
  void with_client(const std::function<void(Client&, std::span<const SourceColumn>)>& work);
  void read_source();
  Extracted read_all(Client& client, std::span<const SourceColumn> columns) const;
  // Nothing if no row is new.
  std::optional<Extracted> read_behind_cursor(Client& client, std::span<const SourceColumn> columns,
                                              nlohmann::json earlier);

  // What the next run will read, and so is no difference. A repair does not wait for that to look back.
  Extracted read_pending(Client& client, std::span<const SourceColumn> columns, bool looks_back) const;
  // A cursor holds only for as long as this stays the same.
  [[nodiscard]] std::string basis() const;

  const DatabaseSettings& settings_;
  std::shared_ptr<IdleClients> idle_clients_;
  bool is_due_ = false;
  std::optional<Extracted> ready_;
  ExtractStart ready_from_;
  std::int64_t reads_ = 0;
  std::int64_t loaded_reads_ = 0;
  Micros next_read_ = 0;
};

// Of all rows of a table, and the names of its columns.
std::string digest_of(const Extract& rows);
// A column that the contract has gained is filled by the next snapshot, as the table's generation is in this.
std::string snapshot_digest(const std::string& rows_digest, std::int64_t generation);

// A batch that mends the table, unless it needs none. Throws a usage Error while another is stopped.
void add_repair(Difference& found, Destination to, BatchKind kind, const std::string& name,
                const ExtractStart& start, Extracted repair);

}  // namespace elek::database
