#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/setting.h"

struct rd_kafka_s;
struct rd_kafka_conf_s;

namespace elek::kafka {

using Offsets = std::map<std::int32_t, std::int64_t>;  // by partition

// Where a topic is. The options may be secret, so no message repeats them.
struct Address {
  std::string topic;
  std::map<std::string, std::string> options;  // librdkafka's, with the brokers among them
  Micros timeout = 10 * second;

  // Reads `brokers`, `topic`, `timeout` and `options`, and refuses an option that would let rows be lost.
  static Address read(const Setting& setting);
};

// A connection to a cluster. One thread at a time may use it.
class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

 protected:
  explicit Client(const Address& address) : address_(address) {}
  ~Client();

  // `options` stand unless the address has its own. `prepare` may add callbacks, which get this client.
  void connect(std::map<std::string, std::string> options, void (*prepare)(rd_kafka_conf_s*) = nullptr);

  // A refusal is a usage Error, and anything else an outage.
  [[nodiscard]] Error failure(int code, std::string detail = {}) const;
  // Throws if the cluster has turned down the login.
  void stop_if_refused() const;

  [[nodiscard]] rd_kafka_s* handle() const { return handle_; }
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  const Address& address_;
  rd_kafka_s* handle_ = nullptr;
  int last_code_ = 0;
  std::string last_trouble_;
};

}  // namespace elek::kafka
