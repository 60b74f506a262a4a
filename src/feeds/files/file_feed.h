#pragma once

#include "base/time/backoff.h"
#include "feeds/files/moves.h"
#include "feeds/files/pending.h"

namespace elek {

class FileFeed final : public Feed {
 public:
  FileFeed(Destination to, const FileSettings& files, const FeedOptions& options);

  bool survey() override;
  std::unique_ptr<PendingBatch> next() override;
  std::int64_t finish() override;
  std::unique_ptr<PendingBatch> again(const ledger::Batch& stopped) override;
  std::unique_ptr<PendingBatch> reread(const ledger::Batch& batch) override;
  bool can_give_again(const ledger::Batch& stopped) override;
  // It goes to the store only when the folder looks different, or something waits.
  bool poll() override;
  std::function<bool()> mark() override;

 private:
  [[nodiscard]] bool is_settled(const SourceFile& file) const;
  [[nodiscard]] bool waits_for_its_manifest(const PendingFile& pending) const;
  void note_unwritten(const PendingFile& pending);
  void confirm_unchanged();
  void drop_loaded_copies() const;

  Destination to_;
  const FileSettings& files_;
  Interval interval_;
  Micros settle_;
  std::span<const TableSettings* const> senders_;
  bool is_dry_run_;
  std::optional<Moves> moves_;
  std::vector<PendingFile> pending_;
  std::size_t next_ = 0;
  std::vector<const PendingFile*> unchanged_;
  const PendingFile* without_manifest_ = nullptr;

  Backoff polls_;
  Micros next_look_ = 0;
  Backoff retries_{2 * second, 5 * minute};  // of what is held, and of `lookback`
  std::uint64_t looks_ = 0;
  bool is_due_ = true;
  std::int64_t passes_ = 0;
  std::int64_t waiting_ = 0;
  std::size_t stopped_ = 0;
};

}  // namespace elek
