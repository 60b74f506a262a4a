#include "publish/exports/lake/iceberg/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/interrupt.h"
#include "base/json.h"
#include "base/net/url.h"
#include "base/unicode.h"

namespace elek::lake::iceberg {
namespace {

bool may_pass(const Connection::Answer& answer) {
  return answer.fault != Connection::Fault::none || answer.status >= 500 || answer.status == 429 ||
         answer.status == 408;
}

// A null counts as absent.
Json member(const Json& object, const char* key, const Json& otherwise = Json::object()) {
  return object.contains(key) && !object[key].is_null() ? object[key] : otherwise;
}

}  // namespace

Catalog::Catalog(const CatalogSettings& settings) : settings_(settings) {
  secrets_.add(token_);
  secrets_.add(settings.client_secret);
  if (!settings.client_id.empty()) log_in();
  const Json config = body_of(
      send("config" + (settings.warehouse.empty() ? "" : "?warehouse=" + url_escaped(settings.warehouse))));
  properties_ = member(config, "defaults");
  properties_.update(member(config, "overrides"));
}

void Catalog::log_in() {
  const std::string form = fmt::format("grant_type=client_credentials&client_id={}&client_secret={}&scope={}",
                                       url_escaped(settings_.client_id), url_escaped(settings_.client_secret),
                                       url_escaped(settings_.scope));
  const Connection::Answer answer = connection_->send(
      {.url = settings_.token_url.empty() ? settings_.endpoint.url + "/v1/oauth/tokens" : settings_.token_url,
       .headers = {"Content-Type: application/x-www-form-urlencoded"},
       .body = form,
       .timeout = settings_.endpoint.timeout});
  const Json granted = body_of(answer, "the login server");
  token_ =
      granted.contains("access_token") && granted["access_token"].is_string() ? granted["access_token"] : "";
  secrets_.add(token_);
  if (token_.empty() || token_.find_first_of("\r\n") != std::string::npos)
    throw Error(ErrorKind::usage, "the login server gave no token", {}, "check token_url");
}

// A request that changes something is sent again only if it was turned away unread.
Connection::Answer Catalog::send(const std::string& path, const Json* body, bool asks_for_keys) {
  const std::string text = body != nullptr ? body->dump() : "";
  bool may_renew = !settings_.client_id.empty();
  for (Micros pause = second / 10;;) {
    Connection::Request request{.url = fmt::format("{}/v1/{}", settings_.endpoint.url, path),
                                .headers = {"Content-Type: application/json"},
                                .timeout = settings_.endpoint.timeout};
    if (asks_for_keys) request.headers.emplace_back("X-Iceberg-Access-Delegation: vended-credentials");
    if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
    if (body != nullptr) request.body = text;
    Connection::Answer answer = connection_->send(request);
    if ((answer.status == 401 || answer.status == 419) && std::exchange(may_renew, false)) {
      log_in();
      continue;
    }
    if (body != nullptr || !may_pass(answer) || answer.fault == Connection::Fault::timed_out ||
        answer.retry_after != 0 || pause > second / 2)
      return answer;
    pause_for(std::exchange(pause, 4 * pause));
  }
}

Json Catalog::body_of(const Connection::Answer& answer, std::string_view who) const {
  if (answer.fault == Connection::Fault::untrusted)
    throw Error(ErrorKind::usage, fmt::format("the certificate of {} is not trusted", who), {},
                "name its authority in SSL_CERT_FILE");
  if (answer.fault != Connection::Fault::none)
    throw Error(ErrorKind::unavailable, fmt::format("{} cannot be reached ({})", who, answer.trouble), {},
                "the next run catches up");
  Json body = is_nested_too_deeply(answer.body) ? Json() : Json::parse(answer.body, nullptr, false);
  if (answer.status / 100 == 2 && body.is_object()) return body;
  std::string said;
  for (const char* path : {"/error", "/error_description", "/error/message"})
    if (const Json::json_pointer at(path); body.is_object() && body.contains(at) && body[at].is_string())
      said = ": " + printable(secrets_.masked(body[at]).substr(0, 300));
  if (may_pass(answer))
    throw Error(ErrorKind::unavailable, fmt::format("{} answered with status {}{}", who, answer.status, said),
                {}, "the next run catches up");
  if (answer.status == 401 || answer.status == 403 || answer.status == 419 ||
      (answer.status == 400 && who != "the catalog"))
    throw Error(ErrorKind::usage,
                fmt::format("{} refused the login with status {}{}", who, answer.status, said), {},
                settings_.client_id.empty() ? "check token, and what it is allowed to do"
                                            : "check client_id, client_secret and scope");
  throw Error(
      ErrorKind::usage,
      answer.status / 100 == 2 ? fmt::format("{} answered with something other than JSON", who)
                               : fmt::format("{} answered with status {}{}", who, answer.status, said),
      {},
      answer.status == 400
          ? "check the warehouse, and that the catalog allows the names of the namespace and the table"
          : "check its address, which ends before /v1, and warehouse");
}

std::string Catalog::namespace_path(std::size_t levels) const {
  const std::string prefix = properties_.value("prefix", "");
  std::vector<std::string> escaped(levels);
  std::ranges::transform(std::span(settings_.name_space).first(levels), escaped.begin(), url_escaped);
  return fmt::format("{}{}namespaces{}{}", prefix, prefix.empty() ? "" : "/", levels == 0 ? "" : "/",
                     fmt::join(escaped, properties_.value("namespace-separator", "%1F")));
}

std::string Catalog::table_path(const std::string& table) const {
  return fmt::format("{}/tables/{}", namespace_path(settings_.name_space.size()), url_escaped(table));
}

std::optional<Catalog::Loaded> Catalog::load(const std::string& table) {
  Connection::Answer answer = send(table_path(table), nullptr, hands_out_keys_);
  // A catalog that has no keys to give, or none for this login, may refuse whoever asks.
  if (hands_out_keys_ && (answer.status == 400 || answer.status == 403 || answer.status == 422)) {
    answer = send(table_path(table));
    hands_out_keys_ = answer.status / 100 != 2;
  }
  if (answer.status == 404) return std::nullopt;
  Json body = body_of(answer);
  const std::string location = body.at("metadata").at("location");
  Json keys = properties_;
  keys.update(member(body, "config"));
  Json closest = {{"prefix", ""}, {"config", Json::object()}};
  for (const Json& offer : member(body, "storage-credentials", Json::array()))
    if (const std::string prefix = offer.at("prefix");
        (location + '/').starts_with(prefix) && prefix.size() >= closest["prefix"].get<std::string>().size())
      closest = offer;
  keys.update(closest.at("config"));
  return Loaded{std::move(body["metadata"]),
                {keys.value("s3.access-key-id", ""), keys.value("s3.secret-access-key", ""),
                 keys.value("s3.session-token", ""), keys.value("s3.region", keys.value("client.region", "")),
                 keys.value("s3.endpoint", "")}};
}

void Catalog::create(const Json& definition) {
  const auto post = [&](const std::string& path, const Json& body) {
    if (const Connection::Answer answer = send(path, &body); answer.status != 409)
      std::ignore = body_of(answer);
  };
  const std::vector<std::string>& levels = settings_.name_space;
  for (std::size_t count = 1; count <= levels.size(); ++count)
    if (send(namespace_path(count)).status == 404)
      post(namespace_path(0),
           {{"namespace", std::vector(levels.begin(), levels.begin() + static_cast<std::ptrdiff_t>(count))},
            {"properties", Json::object()}});
  post(namespace_path(levels.size()) + "/tables", definition);
}

std::optional<Json> Catalog::commit(const std::string& table, const Json& requirements, const Json& updates,
                                    const std::function<bool(const Json& metadata)>& landed) {
  const Json body{{"identifier", {{"namespace", settings_.name_space}, {"name", table}}},
                  {"requirements", requirements},
                  {"updates", updates}};
  const Connection::Answer answer = send(table_path(table), &body);
  // A proxy that repeats a commit which has landed gets 409 too.
  if (answer.status == 409 || may_pass(answer)) {
    if (std::optional<Loaded> loaded = load(table); loaded && landed(loaded->metadata))
      return std::move(loaded->metadata);
    if (answer.status == 409) return std::nullopt;
  }
  return body_of(answer).at("metadata");
}

}  // namespace elek::lake::iceberg
