#include "feeds/tap/inbox.h"

#include "base/resources.h"

namespace elek::tap {

void Inbox::add(std::string_view cells, Extract::Op op, std::string_view version) {
  if (!version.empty() && version != pieces_.back().version) {
    if (!pieces_.back().version.empty() && !pieces_.back().rows->empty()) pieces_.emplace_back();
    pieces_.back().version = version;
  }
  pieces_.back().rows->add(cells, op);
}

void Inbox::mark() {
  marked_pieces_ = pieces_.size() - 1;
  marked_ = pieces_.back().rows->size();
}

void Inbox::close() {
  after_the_state_ =
      pieces_.back().rows->size().rows - (marked_pieces_ + 1 == pieces_.size() ? marked_.rows : 0);
  mark();
}

Inbox::Piece Inbox::take() {
  Piece piece = std::exchange(pieces_.front(), {.version = pieces_.front().version});
  if (marked_pieces_ != 0) {
    --marked_pieces_;
    pieces_.pop_front();
    return piece;
  }
  Buffer block;
  for (std::uint64_t offset = marked_.bytes; piece.rows->read(offset, block, mebibyte, mebibyte);) {
    for (std::string_view rest = block.view(); !rest.empty();) {
      const Extract::Row row = Extract::take(rest);
      pieces_.front().rows->add(row.cells, row.op);
    }
  }
  piece.rows->roll_back(std::exchange(marked_, {}));
  if (pieces_.size() > 1 && pieces_.front().rows->empty()) pieces_.pop_front();
  piece.reaches_the_mark = true;
  piece.after_the_state = after_the_state_;
  return piece;
}

}  // namespace elek::tap
