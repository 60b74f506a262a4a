#pragma once

#include <cstdint>
#include <string>

#include <functional>
#include "base/buffer.h"

namespace elek {

// Gives the rows of a table without a key their whole key: file, hash, and rank among equal rows.
class Ranker {
 public:
  using FirstRank = std::function<std::int64_t(std::int64_t hash)>;
  Ranker(std::int64_t file_id, FirstRank first_rank)
      : file_id_(file_id), first_rank_(std::move(first_rank)) {}

  // Rewrites a block of records that have only their hash. Blocks must come in order.
  void rank(Buffer& block);

 private:
  std::int64_t file_id_;
  FirstRank first_rank_;
  std::string last_hash_;
  std::int64_t rank_ = 0;
  Buffer ranked_;
};

}  // namespace elek
