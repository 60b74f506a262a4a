#pragma once

#include "base/error.h"
#include "feeds/kafka/client.h"

struct rd_kafka_s;
struct rd_kafka_conf_s;

namespace elek::kafka {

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

std::unique_ptr<Inspector> open_inspector(const Address& address, bool uncommitted);
Offsets find_truncations(const Address& address, const std::map<std::int32_t, ReadMark>& marks);
std::unique_ptr<Consumer> open_consumer(const Address& address, const std::string& group, std::size_t memory);

}  // namespace elek::kafka
