#include "base/background.h"

#include <utility>

namespace elek {

void BackgroundJobs::add(std::move_only_function<void()> job) {
  if (!worker_.joinable()) worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.size() < 2; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  jobs_.push_back(std::move(job));
  is_idle_ = false;
  changed_.notify_all();
}

void BackgroundJobs::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    std::exception_ptr failure;
    try {
      std::move_only_function<void()> job = std::move(jobs_.front());
      lock.unlock();
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    jobs_.pop_front();
    if (failure) jobs_.clear();
    failure_ = std::move(failure);
    changed_.notify_all();
  }
}

void BackgroundJobs::wait() {
  if (is_idle_) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
  is_idle_ = true;
}

void BackgroundJobs::finish() {
  wait();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void BackgroundJobs::abandon() {
  wait();
  failure_ = nullptr;
}

}  // namespace elek
