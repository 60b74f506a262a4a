#pragma once

#include "batch/extract/extract_feed.h"
#include "feeds/tap/extraction.h"
#include "feeds/tap/position.h"
#include "feeds/tap/repeats.h"
#include "feeds/tap/tap_source.h"

namespace elek::tap {

// One stream of a tap. The feeds of tables with the same tap share its process: whichever is asked for rows
// reads on, and the others' records wait on disk.
class TapFeed final : public ExtractFeed {
 public:
  TapFeed(Destination to, const TapSettings& settings, const FeedOptions& options);
  TapFeed(const TapFeed&) = delete;
  TapFeed& operator=(const TapFeed&) = delete;
  ~TapFeed() override;

  std::function<bool()> mark() override;

 private:
  struct Shared {
    std::vector<TapFeed*> feeds;
    std::optional<Extraction> extraction;
    std::int64_t starts = 0;
    Micros started_at = 0;
    Micros next_start = 0;
  };

  void begin_pass() override;
  std::optional<Extracted> extract() override;
  std::optional<Extracted> extract_instead(Cause cause) override;
  void end_pass() override;
  bool has_news() override;

  void start_tap();
  void read_position();
  [[nodiscard]] Extraction::Listener listener() const;
  [[nodiscard]] Extraction::Listener& heard() const { return shared_->extraction->listeners[index_]; }
  [[nodiscard]] bool is_through() const { return through_ == shared_->starts; }
  [[nodiscard]] bool has_a_batch() const;
  [[nodiscard]] bool keeps_deleted_rows() const;
  [[nodiscard]] bool completes_deletions() const;
  void set_through();
  std::optional<Extracted> take_snapshot();
  std::optional<Extracted> take_piece();
  void apply_versions(Extracted& extracted, const Inbox::Piece& piece, bool is_last);
  void warn_of_schema();
  void warn_of_new_fields();
  void move_without_rows(const ledger::SourcePlace& place);

  const TapSettings& settings_;
  const bool has_key_;
  std::shared_ptr<Shared> shared_;
  std::size_t index_ = 0;
  std::int64_t through_ = 0;  // the last start of the tap from which it has taken all
  bool has_batch_in_pass_ = false;
  bool owes_failure_ = false;
  Micros last_batch_at_ = 0;
  Position position_;             // after the last batch that was handed out
  ledger::SourcePlace expected_;  // the same, as the ledger will have it
  Repeats repeats_;
};

}  // namespace elek::tap
