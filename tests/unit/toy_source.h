// All that a new kind of source needs. This one's batches are texts in a list.
#pragma once

#include "batch/writing/versioned_batch.h"

namespace elek {

using Pages = std::vector<std::string>;

class PageBatch final : public VersionedBatch {
 public:
  PageBatch(Destination to, const std::string& name, const std::string& text)
      : VersionedBatch(to, name, ledger::file_position(*to.store.read(), to.table.entry.source_id, name)),
        text_(text) {
    entry.digest = text;
  }

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override {
    if (is_settled()) return std::nullopt;
    File file = File::temporary();
    file.write(0, text_);
    return judge.judge_file(file, {"page.jsonl"}, sink);
  }

 private:
  const std::string& text_;
};

class PageFeed final : public Feed {
 public:
  PageFeed(Destination to, const Pages& pages) : to_(to), pages_(pages) {}

  bool survey() override {
    next_ = 0;
    return !pages_.empty();
  }
  std::unique_ptr<PendingBatch> next() override { return next_ < pages_.size() ? page(next_++) : nullptr; }
  std::int64_t finish() override { return static_cast<std::int64_t>(pages_.size() - next_); }
  std::unique_ptr<PendingBatch> again(const ledger::Batch& stopped) override {
    return page(std::stoul(stopped.name));
  }
  std::function<bool()> mark() override {
    return [this, end = pages_.size()] { return next_ >= end; };
  }

 private:
  std::unique_ptr<PendingBatch> page(std::size_t index) {
    return std::make_unique<PageBatch>(to_, std::to_string(index), pages_[index]);
  }

  Destination to_;
  const Pages& pages_;
  std::size_t next_ = 0;
};

class ToySource final : public Source {
 public:
  [[nodiscard]] About about() const override { return {BatchKind::file, "toy", "pages"}; }
  [[nodiscard]] std::unique_ptr<Feed> open(Destination to, const FeedOptions& /*options*/) const override {
    return std::make_unique<PageFeed>(to, pages);
  }
  void describe(const Inquiry& /*inquiry*/) const override {}

  Pages pages;
};

}  // namespace elek
