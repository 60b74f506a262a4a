#pragma once

#include <future>

#include "base/time/backoff.h"
#include "ledger/publishing/alerts.h"
#include "spec/pipeline.h"

namespace elek {

// Sends what is in the outbox, oldest first. Requests are made on another thread, with no lock held.
class AlertSender {
 public:
  // Without a store, it has only what `fail` gives it. A failure to send is a warning in the report.
  AlertSender(const Pipeline& pipeline, Store* store, Report& report)
      : pipeline_(pipeline), store_(store), report_(report) {}

  // Says that the outbox may have something new.
  void wake() { may_have_work_ = true; }
  // Once for each `what`. If the ledger is away, the alert lives only as long as this sender.
  void fail(std::string_view cause, const std::string& table, const std::string& sender,
            const std::string& what);
  // For the error of a table, or of one of its senders.
  void fail(const TableReport& table, const TableReport& source);
  // Lets all failures be told again, but those that the report has.
  static void clear_failures(LedgerPort& transaction, const Report& report);
  // Notes what has been taken, and starts on what is due. It never waits for the receiver.
  void poll();
  // Tries each alert once, and waits for that.
  void flush();
  // Requests the heartbeat's address.
  void beat();
  void await_beat();

 private:
  struct Delivery {
    std::vector<std::int64_t> sent;  // 0 or less for those that the ledger does not have
    std::string fault;
  };

  void start();
  // Returns whether all were taken.
  bool collect();

  const Pipeline& pipeline_;
  Store* store_;
  Report& report_;
  std::vector<ledger::UnsentAlert> direct_;
  std::int64_t last_direct_id_ = 0;
  std::future<Delivery> delivery_;
  std::vector<std::int64_t> unsettled_;  // taken, but not yet so in the ledger
  bool has_lease_ = false;
  std::future<std::string> beat_;
  bool may_have_work_ = true;
  Backoff retries_{second, minute};
};

}  // namespace elek
