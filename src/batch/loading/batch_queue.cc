#include "batch/loading/batch_queue.h"

#include <fmt/format.h>

#include "base/unicode.h"

namespace elek {
namespace {

// How long small batches are read ahead, and how long others may then have to wait for the store.
constexpr Micros group_time = 2 * second;

}  // namespace

void BatchQueue::start(bool has_batches) {
  ahead_.clear();
  unread_.reset();
  is_at_end_ = !has_batches;
}

PendingBatch* BatchQueue::peek() {
  if (!ahead_.empty()) return ahead_.front().batch.get();
  if (!unread_ && !is_at_end_) unread_ = feed_.next();
  is_at_end_ = !unread_;
  return unread_.get();
}

void BatchQueue::write_some(Micros date) {
  if (ahead_.empty()) read_ahead(date);
  if (ahead_.empty() || write_together(ahead_.size() - (ahead_.back().writer->judgement().hold ? 1 : 0)) != 0)
    return;
  ReadBatch first = std::move(ahead_.front());
  ahead_.pop_front();
  write_alone(std::move(first));
}

void BatchQueue::read_ahead(Micros date) {
  constexpr std::size_t buffer_bytes = 32 * kibibyte;
  const Micros deadline = steady_now() + group_time;
  std::size_t bytes = 0;
  try {
    for (;;) {
      auto writer = std::make_unique<BatchWriter>(to_, *unread_);
      // The validator is asked only about rows whose turn has come.
      const bool is_small = !to_.table.settings.validator && unread_->is_small();
      if (!is_small && !ahead_.empty()) return;
      if (!writer->read(judge_)) return std::exchange(unread_, nullptr)->done(nullptr);
      if (is_small) bytes += writer->shrink() + buffer_bytes;
      const bool is_held = writer->judgement().hold.has_value();
      ahead_.emplace_back(std::move(unread_), std::move(writer));
      if (!is_small || is_held || bytes > to_.session.resources.sixteenths(3) || steady_now() > deadline)
        return;
      unread_ = feed_.next();
      is_at_end_ = !unread_;
      if (is_at_end_ || unread_->entry.file_date.value_or(earliest_moment) >= date) return;
    }
  } catch (const Error& error) {
    // Otherwise the batch meets its fault again when its turn has come.
    if (error.kind() == ErrorKind::interrupted || ahead_.empty()) throw;
  }
}

void BatchQueue::write_alone(ReadBatch read) {
  try {
    for (bool has_rows = true; has_rows; has_rows = read.writer->read(judge_))
      if (auto outcome = read.writer->write()) return take_(read, std::move(*outcome));
    read.batch->done(nullptr);
  } catch (const Error& error) {
    if (error.fault() != Fault::constraint) throw;
    throw Error(error.kind(),
                fmt::format("a row of {} is refused: {}", printable(read.batch->entry.name),
                            to_.table.input.masking(error.what())),
                error.place(), error.hint());
  }
}

std::size_t BatchQueue::write_together(std::size_t count) {
  for (std::vector<BatchOutcome> outcomes; count >= 3; count = outcomes.size()) {
    if (!try_together(count, outcomes)) continue;
    for (BatchOutcome& outcome : outcomes) {
      take_(ahead_.front(), std::move(outcome));
      ahead_.pop_front();
    }
    return outcomes.size();
  }
  return 0;
}

// It commits those that there is time for. If one needs a transaction of its own, nothing is written, and
// `outcomes` has those before it.
bool BatchQueue::try_together(std::size_t count, std::vector<BatchOutcome>& outcomes) {
  outcomes.clear();
  const auto transaction = to_.write_current();
  const Micros deadline = steady_now() + group_time;
  bool is_committing = false;
  std::vector<CommitGroup::Member> members;
  members.reserve(count);
  for (std::size_t index = 0; index < count; ++index) members.push_back(ahead_[index].writer->as_member());
  try {
    CommitGroup group(*transaction, to_.table, std::move(members), to_.session.resources);
    while (outcomes.size() < count && (outcomes.empty() || steady_now() < deadline)) {
      auto outcome = ahead_[outcomes.size()].writer->write_within(group);
      if (!outcome) return false;
      outcomes.push_back(std::move(*outcome));
    }
    is_committing = true;
    group.commit();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage && !error.may_lack_memory()) throw;
    // The store refuses a row, and the batches before it can still go in. At the commit, it may be any one's.
    if (is_committing) outcomes.resize(outcomes.size() / 2);
    return false;
  }
}

}  // namespace elek
