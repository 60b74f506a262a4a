#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/time/backoff.h"
#include "batch/extract/extract_batch.h"

namespace elek {

// What the feeds of sources that cannot give rows twice have in common: all that concerns a stopped batch.
class ExtractFeed : public Feed {
 public:
  bool survey() final;
  std::unique_ptr<PendingBatch> next() final;
  std::int64_t finish() final;
  std::unique_ptr<PendingBatch> again(const ledger::Batch& stopped) final;
  bool can_give_again(const ledger::Batch& stopped) final;
  bool poll() final;

 protected:
  ExtractFeed(Destination to, FeedOptions options, BatchKind kind, std::string name);

  // `start` is fresh when each of these is called.
  virtual void begin_pass() {}
  // What is new, or nothing once the pass is through.
  virtual std::optional<Extracted> extract() = 0;
  // What might pass where the stopped batch does not, and has all of its rows.
  virtual std::optional<Extracted> extract_instead(Cause /*cause*/) { return std::nullopt; }
  virtual void end_pass() {}
  // Under --follow, while nothing is stopped.
  virtual bool has_news() = 0;

  void refresh();
  // Whether a snapshot equals the last one. A held one in between is then superseded.
  bool is_loaded(const Extracted& snapshot);
  [[nodiscard]] std::unique_ptr<PendingBatch> batch_of(Extracted extracted) const;
  [[nodiscard]] nlohmann::json state() const;
  [[nodiscard]] ledger::SourcePlace place_of(const nlohmann::json& state, std::int64_t lsn = 0,
                                             Micros server_start = 0) const;

  Destination to;
  const FeedOptions options;
  const BatchKind kind;
  const std::string name;
  ExtractStart start;

 private:
  std::unique_ptr<PendingBatch> retry_stopped();

  enum class Retry : std::uint8_t { instead, kept, none };
  Retry retry_ = Retry::none;
  bool has_passed_ = false;
  Backoff retries_{2 * second, 5 * minute};
  Backoff looks_{options.pace.poll_every, options.pace.poll_every};
};

}  // namespace elek
