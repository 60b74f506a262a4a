#include "stream/topic_loader.h"

#include <fmt/format.h>

#include <ranges>

#include "base/interrupt.h"
#include "load/table_loader.h"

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

TopicLoader::TopicLoader(Destination to, const Pace& pace, std::size_t shares, TableReport& result)
    : to_(to),
      result_(result),
      limits_{pace.commit_rows, to.session.resources.sixteenths(2) / shares},
      commits_(pace.commit_every, pace.commit_every),
      surveys_(pace.poll_every, pace.poll_every) {}

void TopicLoader::take(const std::optional<BatchOutcome>& outcome) {
  if (outcome) outcome->add_to(to_.session.report, result_);
  changed = changed || (outcome && outcome->kind != BatchOutcome::Kind::empty);
  if (!outcome || outcome->hold) watch_.refresh();
}

void TopicLoader::report() {
  result_.holds.clear();
  if (watch_.stopped) result_.holds = {ledger::read_hold(*to_.store.read(), watch_.stopped->id)};
  result_.batches.held = std::ssize(result_.holds);
  result_.topic = describe_topic(topic_, watch_.group, watch_.partitions, &watch_.shape);
  validator_->close(to_.store, to_.table, to_.session.report, result_);
}

std::optional<Messages> TopicLoader::read_again(const ledger::Range& range) {
  if (std::ranges::contains(watch_.gap().ranges, range.partition, &ledger::Range::partition))
    return std::nullopt;
  kafka::Consumer consumer(topic_.address, watch_.group, limits_.memory);
  consumer.assign({{range.partition, range.first}}, {{range.partition, range.next}});
  for (StallGuard guard(topic_.address); !consumer.at_ends(); guard.note(consumer))
    consumer.gather(fetch_wait, {~std::size_t{0}, ~std::size_t{0}});
  return watch_.same_topic() ? std::optional(consumer.take_away(range.partition)) : std::nullopt;
}

void TopicLoader::retry_stopped() {
  const ledger::Batch stopped = *watch_.stopped;
  const std::vector<ledger::Range> ranges = ledger::read_ranges(*to_.store.read(), stopped.id);
  // It is from a source that the table no longer has.
  if (ranges.empty() || ranges[0].topic != topic_.address.topic) return;
  if (ledger::read_hold(*to_.store.read(), stopped.id).cause != Cause::gap) {
    if (const auto messages = read_again(ranges[0])) {
      take(loader_.load(watch_.partitions.at(ranges[0].partition), *messages, validator_->screen(),
                        {&stopped}));
      return watch_.refresh();
    }
  } else if (watch_.gap().ranges.empty()) {
    const auto transaction = to_.store.write_table(to_.table.settings.subject.target);
    ledger::supersede_stopped(*transaction, stopped.id);
    transaction->commit();
    watch_.stopped.reset();
  }
  if (const Gap gap = watch_.gap(); !gap.ranges.empty()) take(loader_.hold(gap, &stopped));
}

void TopicLoader::tend(Micros idle) {
  const bool was_stopped = watch_.stopped.has_value();
  watch_.survey();
  if (was_stopped && !watch_.stopped) {
    retries_.reset();
    changed = true;
  }
  if (retries_.take()) {
    result_.forget_unsettled();
    validator_.emplace(to_.table.settings);
    loader_.decoder().forget_failures();
    const Counts before = result_.counts;
    retry_unverified(to_.store, to_.table, validator_->screen(), to_.session, result_);
    changed = changed || before != result_.counts;
    if (watch_.stopped) retry_stopped();
    // The pause grows only while there is something to try.
    if (!watch_.stopped && result_.counts[Fate::unverified] == 0) {
      retries_.reset();
      retries_.wait();
    }
  }
  if (const Gap gap = watch_.gap(); !watch_.stopped && !gap.ranges.empty()) take(loader_.hold(gap, nullptr));
  if (!watch_.stopped && watch_.move_clock(idle, result_)) changed = true;
  starts_ = watch_.offsets();
  report();
}

bool TopicLoader::gather() {
  if (consumer_ && consumer_->lost_its_place()) consumer_.reset();
  if (surveys_.due() || (!consumer_ && !watch_.stopped)) {
    tend(topic_.idle);
    surveys_.wait();
    if (consumer_) consumer_->mirror(starts_);
  }
  // All workers stand still meanwhile, so it does no harm if the group drops this one.
  if (watch_.stopped) return false;
  if (!consumer_) consumer_.emplace(topic_.address, watch_.group, limits_.memory).join(starts_);
  consumer_->gather(0, limits_);
  const auto has_news = [](const auto& lane) { return lane.second.next != lane.second.first; };
  return consumer_->reached(limits_) ||
         (commits_.due() && std::ranges::any_of(consumer_->gathered(), has_news));
}

void TopicLoader::commit() {
  commits_.wait();
  if (!watch_.same_topic()) return consumer_.reset();
  std::vector<std::int32_t> numbers;
  for (const auto& [number, messages] : consumer_->gathered())
    if (messages.next != messages.first) numbers.push_back(number);
  for (const std::int32_t number : numbers) {
    if (!watch_.partitions.contains(number)) watch_.survey();
    const auto known = watch_.partitions.find(number);
    if (known == watch_.partitions.end() || known->second.topic_id != watch_.shape.id)
      return consumer_.reset();
    take(loader_.load(known->second, consumer_->gathered().at(number), validator_->screen(), {}));
    if (watch_.stopped) return report();
    starts_ = watch_.offsets();
    consumer_->continue_at(number, starts_[number]);
  }
}

std::function<bool()> TopicLoader::mark() {
  watch_.survey();
  return [this, ends = watch_.shape] { return watch_.has_reached(ends); };
}

void TopicLoader::connect() {
  watch_.survey();
  ends_ = watch_.shape;
}

void TopicLoader::load_to_end(bool mirrors) {
  kafka::Offsets ends;
  for (const auto [number, bounds] : std::views::enumerate(ends_.partitions))
    ends[static_cast<std::int32_t>(number)] = bounds.end;
  const auto start = [&] {
    tend(0);
    consumer_.emplace(topic_.address, watch_.group, limits_.memory).assign(starts_, ends);
  };
  start();
  const bool waits = waits_for_a_parent(to_.table.settings, to_.session.report);
  for (StallGuard guard(topic_.address); !waits && !watch_.stopped && !watch_.has_reached(ends_);) {
    consumer_->gather(fetch_wait, limits_);
    if (consumer_->reached(limits_) || consumer_->at_ends()) commit();
    if (!consumer_ || consumer_->lost_its_place()) start();
    guard.note(*consumer_);
  }
  if (mirrors) consumer_->mirror(watch_.offsets());
  consumer_.reset();
  if (!watch_.stopped) watch_.move_clock(0, result_);
  report();
}

void TopicLoader::release(const ledger::Batch& stopped, const Release& release) {
  if (ledger::read_hold(*to_.store.read(), stopped.id).cause == Cause::gap) {
    release_gap(to_, stopped, release);
    to_.session.report.messages.emplace_back("The gap is accepted. The table goes on behind it.");
    return;
  }
  watch_.survey();
  const std::vector<ledger::Range> ranges = ledger::read_ranges(*to_.store.read(), stopped.id);
  const auto messages =
      ranges.empty() || ranges[0].topic != topic_.address.topic ? std::nullopt : read_again(ranges[0]);
  if (!messages)
    throw Error(ErrorKind::usage, "the topic no longer has all its messages", {stopped.name},
                "let elek run judge it first");
  const auto outcome = loader_.load(watch_.partitions.at(ranges[0].partition), *messages,
                                    validator_->screen(), {&stopped, &release});
  if (!outcome) throw Error(ErrorKind::usage, "it is no longer stopped", {stopped.name}, "see elek status");
  take(outcome);
  watch_.refresh();
  report();
}

}  // namespace elek
