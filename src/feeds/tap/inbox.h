#pragma once

#include <deque>
#include <memory>

#include "base/time/calendar.h"
#include "read/extract/extract.h"

namespace elek::tap {

// The records of one stream that have not been handed on. Those up to the mark may be.
class Inbox {
 public:
  // Records of one version.
  struct Piece {
    std::shared_ptr<Extract> rows = std::make_shared<Extract>();
    std::string version;
    Micros since = now();
    bool reaches_the_mark = false;
    std::int64_t after_the_state = 0;  // its last rows, which no STATE has followed
  };

  void add(std::string_view cells, Extract::Op op, std::string_view version);
  void mark();
  // The tap has ended well, so all may be handed on.
  void close();

  [[nodiscard]] bool has_marked_rows() const { return marked_pieces_ != 0 || marked_.rows != 0; }
  // It may be empty.
  Piece take();

 private:
  std::deque<Piece> pieces_{1};
  std::size_t marked_pieces_ = 0;  // that lie before the one with the mark
  Extract::Size marked_;
  std::int64_t after_the_state_ = 0;
};

}  // namespace elek::tap
