#pragma once

#include <cstdint>
#include <string>

#include "base/buffer.h"

namespace elek {

// Gives the rows of a table without a key their whole key: file, hash, and rank among equal rows.
class Ranker {
 public:
  explicit Ranker(std::int64_t file_id) : file_id_(file_id) {}

  // Rewrites a block of records that have only their hash. Blocks must come in order.
  void rank(Buffer& block);

 private:
  std::int64_t file_id_;
  std::string last_hash_;
  std::int64_t rank_ = 0;
  Buffer ranked_;
};

}  // namespace elek
