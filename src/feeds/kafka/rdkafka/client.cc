#include "feeds/kafka/rdkafka/client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>

#include "base/net/certificates.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek::kafka {
namespace {

using Configuration = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;

// Exactly once rests on these.
const std::map<std::string, std::string>& fixed_options() {
  static const std::map<std::string, std::string> options{{"auto.offset.reset", "error"},
                                                          {"enable.auto.commit", "false"},
                                                          {"enable.auto.offset.store", "false"},
                                                          {"enable.partition.eof", "true"},
                                                          {"isolation.level", "read_committed"}};
  return options;
}

rd_kafka_conf_res_t set_option(const Configuration& configuration, const std::string& name,
                               const std::string& value) {
  return rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), nullptr, 0);
}

bool is_refusal(int code, std::string_view detail) {
  constexpr std::array codes{RD_KAFKA_RESP_ERR__AUTHENTICATION, RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED,
                             RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                             RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED, RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION};
  // A broker that goes down in the middle of a login has refused nothing.
  if (detail.contains("transport failure") || detail.contains("Timed out")) return false;
  return std::ranges::contains(codes, code) || detail.contains("certificate verify failed");
}

Address read_address(const Setting& setting) {
  Address address{setting.at("topic").text()};
  if (address.topic.empty() || !std::ranges::all_of(address.topic, [](char c) {
        return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-';
      }))
    setting.at("topic").expected("one topic's name, of letters, digits, dots, dashes and underscores");
  if (const Setting* timeout = setting.find("timeout"))
    address.timeout = std::clamp(timeout->duration(), second / 10, hour);

  const Configuration trial(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  const Setting* options = setting.find("options");
  for (const Setting& option : options != nullptr ? options->entries() : std::span<const Setting>()) {
    const std::string& name = option.name();
    const auto fixed = fixed_options().find(name.starts_with("topic.") ? name.substr(6) : name);
    if (fixed != fixed_options().end() && fixed->second != option.text())
      option.fail_at_name(fmt::format("elek needs {} to be {}", name, fixed->second),
                          "remove it; the key start says where a new topic is read from");
    // librdkafka's own message would quote the value.
    const rd_kafka_conf_res_t result = set_option(trial, name, option.text());
    if (result == RD_KAFKA_CONF_UNKNOWN) option.fail_at_name("librdkafka has no option " + in_quotes(name));
    if (result != RD_KAFKA_CONF_OK) option.fail("librdkafka does not take this value for " + name);
    address.options[name] = option.text();
  }
  const std::string brokers = fmt::to_string(fmt::join(setting.at("brokers").texts(), ","));
  if (trim(brokers).empty() || brokers.contains('@'))
    setting.at("brokers").fail("the brokers must be written host:port", "give a login under options");
  address.options["bootstrap.servers"] = brokers;
  return address;
}

}  // namespace

extern "C" const Module elek_module{read_address, open_inspector, open_consumer};

Client::~Client() {
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Client::connect(std::map<std::string, std::string> options, void (*prepare)(rd_kafka_conf_s*)) {
  options.insert({{"client.id", "elek"}, {"reconnect.backoff.max.ms", "2000"}});
  if (!certificate_file().empty() && !address_.options.contains("ssl.ca.pem"))
    options["ssl.ca.location"] = certificate_file();
  for (const auto* given : {&address_.options, &fixed_options()})
    for (const auto& [name, value] : *given) options[name] = value;
  Configuration configuration(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [name, value] : options) set_option(configuration, name, value);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  if (!options.contains("debug")) rd_kafka_conf_set_log_cb(configuration.get(), nullptr);
  rd_kafka_conf_set_error_cb(configuration.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    auto& client = *static_cast<Client*>(self);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;  // the one before it said why
    client.last_code_ = code;
    client.last_trouble_ = reason;
  });
  if (prepare != nullptr) prepare(configuration.get());

  std::array<char, 512> why{};
  handle_ = rd_kafka_new(RD_KAFKA_CONSUMER, configuration.get(), why.data(), why.size());
  if (handle_ == nullptr)
    throw Error(ErrorKind::usage, "the Kafka options do not work together: " + printable(why.data()),
                {"topic " + address_.topic}, "change them under the source's kafka.options");
  std::ignore = configuration.release();  // the handle owns it now
}

Error Client::failure(int code, std::string detail) const {
  if (detail.empty() && code == RD_KAFKA_RESP_ERR__TIMED_OUT) detail = last_trouble_;
  if (detail.empty()) detail = rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code));
  detail = printable(detail.substr(0, detail.find(" (after ")));
  const Place place{"topic " + address_.topic};
  if (is_refusal(code, detail))
    return {ErrorKind::usage, "Kafka refuses: " + detail, place,
            "check the login and certificates in options, and the rights"};
  return {ErrorKind::unavailable, "Kafka is unavailable: " + detail, place, "run again when it is up"};
}

void Client::stop_if_refused() const {
  if (is_refusal(last_code_, last_trouble_)) throw failure(last_code_, last_trouble_);
}

}  // namespace elek::kafka
