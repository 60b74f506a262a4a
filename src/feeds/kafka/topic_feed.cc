#include "feeds/kafka/topic_feed.h"

#include <ranges>
#include "base/interrupt.h"
#include "feeds/kafka/range_batch.h"

namespace elek {
namespace {

constexpr Micros fetch_wait = second / 20;

// A broker that answers questions may still deliver nothing.
class StallGuard {
 public:
  explicit StallGuard(const kafka::Address& address) : address_(address) {}

  void note(const kafka::Consumer& consumer) {
    stop_if_interrupted();
    std::int64_t reached = 0;
    for (const auto& [partition, messages] : consumer.gathered()) reached += messages.next;
    if (std::exchange(reached_, reached) != reached) since_ = steady_now();
    if (consumer.lost_its_place() || steady_now() - since_ > address_.timeout)
      throw Error(ErrorKind::unavailable, "Kafka has stopped delivering messages",
                  {"topic " + address_.topic}, "run again");
  }

 private:
  const kafka::Address& address_;
  std::int64_t reached_ = -1;
  Micros since_ = 0;
};

}  // namespace

TopicFeed::TopicFeed(Destination to, const TopicSettings& topic, const FeedOptions& options)
    : to_(to),
      topic_(topic),
      options_(options),
      limits_{options.pace.commit_rows, to.session.resources.sixteenths(2) / options.shares} {}

std::unique_ptr<kafka::Consumer> TopicFeed::new_consumer() const {
  return module<kafka::Module>().consumer(topic_.address, positions_.group, limits_.memory);
}

bool TopicFeed::survey() {
  handed_out_.reset();
  gathered_.clear();
  if (!options_.follows) {
    positions_.survey();
    ends_ = positions_.shape;
  } else if (consumer_ && !positions_.stopped && (consumer_->reached(limits_) || commits_.due())) {
    close_gathering();
  }
  return true;
}

std::unique_ptr<PendingBatch> TopicFeed::read_again(const ledger::Batch& stopped) {
  const std::vector<ledger::Range> ranges = ledger::read_ranges(*to_.store.read(), stopped.id);
  if (ranges.empty() || ranges[0].topic != topic_.address.topic) return nullptr;
  const ledger::Range& range = ranges[0];
  if (std::ranges::contains(positions_.gap().ranges, range.partition, &ledger::Range::partition))
    return nullptr;
  const auto consumer = new_consumer();
  consumer->assign({{range.partition, range.first}}, {{range.partition, range.next}});
  for (StallGuard guard(topic_.address); !consumer->at_ends(); guard.note(*consumer))
    consumer->gather(fetch_wait, {~std::size_t{0}, ~std::size_t{0}});
  if (!positions_.same_topic()) return nullptr;
  given_again_ = consumer->take_away(range.partition);
  return std::make_unique<MessageBatch>(to_, positions_, positions_.partitions.at(range.partition),
                                        *given_again_, decoder_);
}

std::unique_ptr<PendingBatch> TopicFeed::retry_stopped() {
  const ledger::Batch stopped = *positions_.stopped;
  const std::vector<ledger::Range> ranges = ledger::read_ranges(*to_.store.read(), stopped.id);
  // It is from a source that the table no longer has.
  if (ranges.empty() || ranges[0].topic != topic_.address.topic) return nullptr;
  const bool was_gap = ledger::read_hold(*to_.store.read(), stopped.id).cause == Cause::gap;
  if (auto batch = was_gap ? nullptr : read_again(stopped)) return batch;
  if (Gap gap = positions_.gap(); !gap.ranges.empty())
    return std::make_unique<GapBatch>(to_, positions_, std::move(gap));
  // Nothing brings back the deletes that a gap of no offsets stands for.
  const auto known = positions_.partitions.find(ranges[0].partition);
  if (!was_gap || (ranges[0].first == ranges[0].next && known != positions_.partitions.end() &&
                   known->second.topic_id == ranges[0].topic_id))
    return nullptr;
  const auto transaction = to_.write();
  ledger::supersede_stopped(*transaction, stopped.id);
  transaction->commit();
  positions_.stopped.reset();
  return nullptr;
}

std::unique_ptr<PendingBatch> TopicFeed::next_trouble() {
  if (retries_.take()) {
    decoder_.forget_failures();
    if (auto batch = positions_.stopped ? retry_stopped() : nullptr) return batch;
    // The pause grows only while there is something to try.
    if (!positions_.stopped) {
      retries_.reset();
      retries_.wait();
    }
  }
  Gap gap = positions_.gap();
  if (!positions_.stopped && !gap.ranges.empty())
    return std::make_unique<GapBatch>(to_, positions_, std::move(gap));
  is_surveyed_ = false;
  return nullptr;
}

void TopicFeed::close_gathering() {
  for (const auto& [number, messages] : std::views::reverse(consumer_->gathered()))
    if (messages.next != messages.first) gathered_.push_back(number);
  if (gathered_.empty()) return;
  commits_.wait();
  if (!positions_.same_topic()) consumer_.reset();
}

std::unique_ptr<PendingBatch> TopicFeed::next_gathered() {
  while (consumer_ && !positions_.stopped) {
    starts_ = positions_.offsets();
    if (const auto number = std::exchange(handed_out_, std::nullopt))
      consumer_->continue_at(*number, starts_[*number]);
    if (gathered_.empty()) return nullptr;
    const std::int32_t number = gathered_.back();
    gathered_.pop_back();
    if (!positions_.partitions.contains(number)) positions_.survey();
    const auto known = positions_.partitions.find(number);
    if (known == positions_.partitions.end() || known->second.topic_id != positions_.shape.id) {
      consumer_.reset();
      break;
    }
    handed_out_ = number;
    const Messages& messages = consumer_->gathered().at(number);
    if (messages.first != known->second.next) {
      positions_.refresh();
    } else if (!positions_.admit(number, messages)) {
      consumer_.reset();
    } else if (messages.all().empty()) {
      positions_.pass_over(number, messages.next);
    } else if (!positions_.stopped && messages.first == positions_.partitions.at(number).next) {
      return std::make_unique<MessageBatch>(to_, positions_, positions_.partitions.at(number), messages,
                                            decoder_);
    }
  }
  handed_out_.reset();
  gathered_.clear();
  return nullptr;
}

bool TopicFeed::gather_to_ends() {
  if (positions_.stopped || positions_.has_reached(ends_)) return false;
  if (!consumer_) {
    kafka::Offsets ends;
    for (const auto [number, bounds] : std::views::enumerate(ends_.partitions))
      ends[static_cast<std::int32_t>(number)] = bounds.end;
    (consumer_ = new_consumer())->assign(starts_ = positions_.offsets(), ends);
  }
  for (StallGuard guard(topic_.address);; guard.note(*consumer_)) {
    consumer_->gather(fetch_wait, limits_);
    if (consumer_->reached(limits_) || consumer_->at_ends()) close_gathering();
    if (!consumer_ || !gathered_.empty() || consumer_->lost_its_place()) return true;
  }
}

std::unique_ptr<PendingBatch> TopicFeed::next() {
  std::unique_ptr<PendingBatch> batch = is_surveyed_ ? next_trouble() : nullptr;
  while (!batch && !(batch = next_gathered()) && !options_.follows) {
    if (!consumer_ || consumer_->lost_its_place()) {
      consumer_.reset();
      positions_.survey();
      batch = next_trouble();
      if (batch) break;
    }
    if (!gather_to_ends()) break;
  }
  has_skipped = !batch && positions_.stopped;
  return batch;
}

std::int64_t TopicFeed::finish() {
  given_again_.reset();
  starts_ = positions_.offsets();
  if (!options_.follows) {
    if (!options_.dry_run) (consumer_ ? consumer_ : consumer_ = new_consumer())->mirror(starts_);
    consumer_.reset();
    positions_.note_caught_up(ends_);
  }
  if (!positions_.stopped && (!options_.follows || std::exchange(clock_is_due_, false)))
    has_changed |= positions_.move_clock(options_.follows ? topic_.idle : 0);
  to_.result.topic = describe_topic(topic_, positions_.group, positions_.partitions, &positions_.shape);
  return 0;
}

std::unique_ptr<PendingBatch> TopicFeed::again(const ledger::Batch& stopped) {
  positions_.survey();
  if (!positions_.stopped || positions_.stopped->id != stopped.id)
    throw Error(ErrorKind::usage, "it is no longer stopped", {stopped.name}, "see elek status");
  if (auto batch = read_again(stopped)) return batch;
  throw Error(ErrorKind::usage, "the topic no longer has all its messages", {stopped.name},
              "let elek run judge it first");
}

std::unique_ptr<PendingBatch> TopicFeed::reread(const ledger::Batch& batch) {
  // Which of its events were stale, and what they left out, cannot be told any more.
  if (topic_.has_change_events) return nullptr;
  if (positions_.shape.partitions.empty()) positions_.survey();
  const ledger::Range range = ledger::read_ranges(*to_.store.read(), batch.id).at(0);
  const auto number = static_cast<std::size_t>(range.partition);
  const bool is_there = range.topic_id == positions_.shape.id &&
                        number < positions_.shape.partitions.size() &&
                        positions_.shape.partitions[number].first <= range.first &&
                        range.next <= positions_.shape.partitions[number].end;
  return is_there ? read_again(batch) : nullptr;
}

// The registry may have learnt a message's schema since.
std::optional<std::string_view> TopicFeed::decode(std::string_view raw) {
  if (!raw.starts_with('\0') || topic_.has_change_events) return std::nullopt;
  const auto json = decoder_.decode({.value = raw}, MessageDecoder::Part::value);
  return json ? std::optional(*json) : std::nullopt;
}

bool TopicFeed::poll() {
  if (consumer_ && consumer_->lost_its_place()) consumer_.reset();
  // One survey comes before joining, and no second: on a slow machine the next is always due.
  if (!consumer_ && !positions_.stopped ? !may_join_ : surveys_.due()) {
    const bool was_stopped = positions_.stopped.has_value();
    positions_.survey();
    surveys_.wait();
    if (was_stopped && !positions_.stopped) retries_.reset();
    starts_ = positions_.offsets();
    if (consumer_) consumer_->mirror(starts_);
    is_surveyed_ = clock_is_due_ = may_join_ = true;
  }
  // All workers stand still at a hold, so it does no harm if the group drops this one.
  if (positions_.stopped || (!consumer_ && is_surveyed_)) return is_surveyed_;
  if (!consumer_) (consumer_ = new_consumer())->join(starts_);
  may_join_ = false;
  consumer_->gather(0, limits_);
  const auto has_news = [](const auto& partition) { return partition.second.next != partition.second.first; };
  return is_surveyed_ || consumer_->reached(limits_) ||
         (commits_.due() && std::ranges::any_of(consumer_->gathered(), has_news));
}

std::function<bool()> TopicFeed::mark() {
  positions_.survey();
  return [this, ends = positions_.shape] { return positions_.has_reached(ends); };
}

}  // namespace elek
