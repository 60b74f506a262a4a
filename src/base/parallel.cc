#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "base/interrupt.h"

namespace elek {
namespace {

std::exception_ptr failure_of(const auto& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

class StageRunner {
 public:
  StageRunner(std::size_t workers, const Stages& stages)
      : stages_(stages), workers_(workers), free_(slots_for(workers)) {
    std::ranges::iota(free_, 0);
  }

  void run() {
    if (step(0) && step(0)) {
      std::vector<std::jthread> helpers;
      for (std::size_t worker = 1; worker < workers_; ++worker)
        helpers.emplace_back([this, worker] { step_until_done(worker); });
      step_until_done(0);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Piece {
    std::size_t slot;
    std::exception_ptr failure;
  };

  void step_until_done(std::size_t worker) {
    while (step(worker)) {
    }
  }

  bool step(std::size_t worker) {
    const auto slot = take_slot();
    if (!slot) return false;
    Piece piece{*slot, nullptr};
    std::size_t number = 0;
    {
      const std::scoped_lock lock(producing_);
      if (!exhausted_) {
        piece.failure = failure_of([&] {
          stop_if_interrupted();
          exhausted_ = !stages_.produce(*slot);
        });
      }
      if (exhausted_) {
        give_back(*slot);
        return false;
      }
      exhausted_ = piece.failure != nullptr;
      number = produced_++;
    }
    if (!piece.failure) piece.failure = failure_of([&] { stages_.work(*slot, worker); });
    hand_in(number, std::move(piece));
    if (stages_.tidy)
      if (const auto failure = failure_of([&] { stages_.tidy(worker); })) give_up(failure);
    return true;
  }

  void give_up(const std::exception_ptr& failure) {
    const std::scoped_lock lock(state_);
    if (!failure_) failure_ = failure;
    changed_.notify_all();
  }

  std::optional<std::size_t> take_slot() {
    std::unique_lock lock(state_);
    changed_.wait(lock, [&] { return failure_ || !free_.empty(); });
    if (failure_) return std::nullopt;
    const std::size_t slot = free_.back();
    free_.pop_back();
    return slot;
  }

  void give_back(std::size_t slot) {
    const std::scoped_lock lock(state_);
    free_.push_back(slot);
    changed_.notify_all();
  }

  // Whoever finds the next piece in order consumes it, so no worker waits for its turn.
  void hand_in(std::size_t number, Piece finished) {
    std::unique_lock lock(state_);
    finished_.emplace(number, std::move(finished));
    while (!failure_ && finished_.contains(consumed_)) {
      Piece piece = std::move(finished_.extract(consumed_).mapped());
      lock.unlock();
      if (!piece.failure) piece.failure = failure_of([&] { stages_.consume(piece.slot); });
      lock.lock();
      if (!failure_) failure_ = piece.failure;
      ++consumed_;
      free_.push_back(piece.slot);
      changed_.notify_all();
    }
  }

  const Stages& stages_;
  std::size_t workers_;

  std::mutex producing_;
  bool exhausted_ = false;
  std::size_t produced_ = 0;

  std::mutex state_;
  std::condition_variable changed_;
  std::vector<std::size_t> free_;
  std::map<std::size_t, Piece> finished_;
  std::size_t consumed_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_stages(std::size_t workers, const Stages& stages) { StageRunner(workers, stages).run(); }

void parallel_for(std::size_t workers, std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next{0};
  std::vector<std::exception_ptr> failures(std::clamp<std::size_t>(count, 1, workers));
  const auto work = [&](std::size_t worker) {
    failures[worker] = failure_of([&] {
      for (std::size_t index = 0; (index = next++) < count;) {
        stop_if_interrupted();
        task(index);
      }
    });
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t worker = 1; worker < failures.size(); ++worker) helpers.emplace_back(work, worker);
    work(0);
  }
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

}  // namespace elek
