#include "publish/alerts/sender.h"

#include <fmt/format.h>

#include <thread>

#include "base/hash.h"
#include "ledger/format.h"
#include "publish/alerts/alert.h"

namespace elek {
namespace {

// For one round of sending. A request that begins within it may take three timeouts more.
constexpr Micros sending_time = 10 * second;

std::expected<HttpClient::Response, HttpClient::Failure> post_patiently(HttpClient& client,
                                                                        const std::string& body) {
  auto answer = client.post(body);
  if (answer || answer.error().refusal.status != 429) return answer;
  // Slack takes about one a second.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return client.post(body);
}

std::string key_of(const std::string& table, const std::string& sender, const std::string& what) {
  return fmt::format("{:016x}", hash_of(label_of(table, sender) + what));
}

}  // namespace

void AlertSender::fail(const TableReport& table, const TableReport& source) {
  const Error& error = source.error.value();
  fail(error.kind() == ErrorKind::unavailable ? "unavailable" : "usage", table.name, table.name_of(source),
       error.describe());
}

void AlertSender::clear_failures(LedgerPort& transaction, const Report& report) {
  std::set<std::string> lasting;
  for (const TableReport& table : report.tables)
    for (const TableReport& source : table.sources())
      if (source.error) lasting.insert(key_of(table.name, table.name_of(source), source.error->describe()));
  ledger::clear_failures(transaction, lasting);
}

void AlertSender::fail(std::string_view cause, const std::string& table, const std::string& sender,
                       const std::string& what) {
  if (!pipeline_.notify.alerts) return;
  const std::string body = failure_alert(pipeline_, cause, table, sender, what);
  wake();
  try {
    if (const auto transaction = store_ != nullptr ? store_->write() : nullptr;
        transaction && ledger::exists(*transaction)) {
      ledger::add_failure(*transaction, key_of(table, sender, what), body);
      return transaction->commit();
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
  }
  direct_.push_back({--last_direct_id_, body});
}

void AlertSender::start() {
  const Endpoint& receiver = *pipeline_.notify.alerts;
  std::vector<ledger::UnsentAlert> alerts = direct_;
  may_have_work_ = false;
  if (alerts.empty() && store_ != nullptr && ledger::count_unsent_alerts(*store_->read()) != 0) {
    may_have_work_ = true;  // until it is known that another sender has not failed
    retries_.wait();
    const auto transaction = store_->write();
    alerts = ledger::lease_alerts(*transaction, now() + sending_time + (6 * receiver.timeout) + minute);
    transaction->commit();
    has_lease_ = !alerts.empty();
  }
  if (alerts.empty()) return;
  delivery_ = std::async(std::launch::async, [&receiver, alerts = std::move(alerts)] {
    Delivery delivery;
    HttpClient client(receiver);
    const Micros deadline = steady_now() + sending_time;
    try {
      for (const auto& [id, body] : alerts) {
        const auto answer = post_patiently(client, body);
        if (answer) delivery.sent.push_back(id);
        if (!answer) delivery.fault = answer.error().what;
        if (answer && steady_now() > deadline && id != alerts.back().id) delivery.fault = "it is slow";
        // A body that it will never take must not keep the others back.
        const bool is_about_the_body =
            !answer && std::ranges::contains(std::array{400, 413, 422}, answer.error().refusal.status);
        if ((!answer && !is_about_the_body) || steady_now() > deadline) break;
      }
    } catch (const Error& error) {
      delivery.fault = error.what();
    }
    return delivery;
  });
}

bool AlertSender::collect() {
  bool took_all = true;
  if (delivery_.valid()) {
    const Delivery delivery = delivery_.get();
    std::erase_if(direct_, [&](const ledger::UnsentAlert& alert) {
      return std::ranges::contains(delivery.sent, alert.id);
    });
    unsettled_ = delivery.sent;
    took_all = delivery.fault.empty();
    may_have_work_ = true;
    if (took_all) retries_.reset();
    if (!took_all) retries_.wait();
    if (!took_all)
      report_.warn(fmt::format("notify was not told of an alert: {}{}", delivery.fault,
                               has_lease_ ? "; elek will try again" : ""));
  }
  if (has_lease_) {
    const auto transaction = store_->write();
    ledger::settle_alerts(*transaction, unsettled_);
    transaction->commit();
    has_lease_ = false;
  }
  return took_all;
}

void AlertSender::poll() {
  using namespace std::chrono_literals;
  if (beat_.valid() && beat_.wait_for(0s) == std::future_status::ready) await_beat();
  if (!pipeline_.notify.alerts || (delivery_.valid() && delivery_.wait_for(0s) != std::future_status::ready))
    return;
  collect();
  if (may_have_work_ && retries_.due()) start();
}

void AlertSender::flush() {
  if (!pipeline_.notify.alerts) return;
  collect();
  // Another process may have left its alerts to this one meanwhile.
  for (start(); delivery_.valid(); start()) {
    if (store_ != nullptr) store_->rest();
    if (!collect()) return;
  }
}

void AlertSender::beat() {
  if (!pipeline_.notify.heartbeat || beat_.valid()) return;
  beat_ = std::async(std::launch::async, [&address = *pipeline_.notify.heartbeat]() -> std::string {
    try {
      const auto answer = HttpClient(address).request();
      return answer ? "" : answer.error().what;
    } catch (const Error& error) {
      return error.what();
    }
  });
}

void AlertSender::await_beat() {
  if (const std::string fault = beat_.valid() ? beat_.get() : ""; !fault.empty())
    report_.warn("the heartbeat was not taken: " + fault);
}

}  // namespace elek
