#pragma once

#include <set>

#include "batch/judging/batch_judge.h"
#include "commands/init/draft/draft.h"

namespace elek {

// What the good rows of the samples happen to have: columns without an empty cell, and short lists of words.
class SeenValues final : public ChunkSink {
 public:
  SeenValues(const Draft& draft, const Resources& resources);

  void begin() override { now_ = before_; }
  void work(const Chunk& chunk, const Verdict& verdict, std::size_t slot, std::size_t worker) override;
  void consume(std::size_t slot) override;
  // The next file begins.
  void keep() { before_ = now_; }

  void note_in(Draft& draft) const;

 private:
  struct Seen {
    bool is_text = false;
    bool has_nulls = false;
    std::int64_t values = 0;
    std::int64_t last_new_word = 0;  // among the values
    std::set<std::string, std::less<>> words;
  };

  std::vector<std::pair<const Chunk*, const Verdict*>> slots_;
  std::vector<Seen> now_;
  std::vector<Seen> before_;
};

}  // namespace elek
