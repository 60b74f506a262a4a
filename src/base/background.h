#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace elek {

// Runs jobs in their order on another thread, while its one caller prepares the next. After a job has thrown,
// the others are dropped.
class BackgroundJobs {
 public:
  // Waits while two are unfinished. Throws what an earlier one has thrown.
  void add(std::move_only_function<void()> job);

  // Whether all have been waited for.
  [[nodiscard]] bool is_idle() const { return is_idle_; }
  void wait();
  // Waits, and throws what a job has thrown.
  void finish();
  // Waits, and drops that.
  void abandon();

 private:
  void work(const std::stop_token& stop);

  bool is_idle_ = true;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::move_only_function<void()>> jobs_;  // the first is running
  std::exception_ptr failure_;
  std::jthread worker_;
};

}  // namespace elek
