#include "feeds/kafka/registry.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/net/url.h"
#include "base/unicode.h"

namespace elek {
namespace {

Error not_a_registry(const std::string& how) {
  return {ErrorKind::unavailable,
          "the schema registry is unavailable: " + how,
          {},
          "run again when it is up, and check its address and login"};
}

// ":.sales:" of ":.sales:orders-value". A reference without one lies in that of the schema that makes it.
std::string context_of(const std::string& subject) {
  return subject.starts_with(":.") ? subject.substr(0, subject.find(':', 1) + 1) : "";
}

// Any JSON that is not as a registry sends it means that something else has answered.
auto read_answer(const std::string& body, const auto& read) {
  try {
    return read(nlohmann::json::parse(body));
  } catch (const nlohmann::json::exception&) {
    throw not_a_registry("its answer is not a registry's");
  }
}

}  // namespace

std::optional<std::string> Registry::fetch(const std::string& path) {
  auto answer = client_.get(path);
  if (answer) return std::move(answer->body);
  // A wrong address gives 404 too, but without one of these codes.
  const auto refusal = nlohmann::json::parse(answer.error().refusal.body, nullptr, false);
  if (answer.error().refusal.status == 404 && refusal.is_object() && refusal.contains("error_code") &&
      refusal["error_code"] > 40400 && refusal["error_code"] < 40500)
    return std::nullopt;
  if (const auto status = answer.error().refusal.status; status == 401 || status == 403)
    throw Error(ErrorKind::usage, "the schema registry refuses: " + answer.error().what, {},
                "check the registry's login, and its rights");
  throw not_a_registry(answer.error().what);
}

void Registry::collect(const std::string& answer, const std::string& context, std::vector<std::string>& paths,
                       std::vector<std::string>& texts) {
  read_answer(answer, [&](const nlohmann::json& json) {
    for (const nlohmann::json& reference : json.value("references", nlohmann::json())) {
      std::string subject = reference.at("subject");
      if (!subject.starts_with(":.")) subject.insert(0, context);
      const std::string path = fmt::format("subjects/{}/versions/{}", url_escaped(subject),
                                           reference.at("version").get<std::int64_t>());
      if (std::ranges::contains(paths, path)) continue;
      paths.push_back(path);
      const auto found = paths.size() <= 1000 ? fetch(path + "?deleted=true") : std::nullopt;
      if (!found) throw Error(ErrorKind::input, "it refers to the unknown subject " + in_quotes(subject));
      collect(*found, context_of(subject), paths, texts);
    }
    texts.push_back(json.at("schema"));
  });
}

Registry::Answer Registry::schema_at(const std::string& path, const std::string& subject,
                                     const std::string& name) {
  const auto answer = fetch(path);
  if (!answer) return std::unexpected("the registry has no " + name);
  const std::string kind = read_answer(*answer, [](const nlohmann::json& json) {
    return json.value("schemaType", nlohmann::json()).is_string() ? json["schemaType"].get<std::string>()
                                                                  : "AVRO";
  });
  if (kind == "JSON") return nullptr;
  if (kind != "AVRO")
    return std::unexpected(fmt::format("{} is {}, which elek does not read", name, printable(kind)));
  try {
    std::vector<std::string> paths;
    std::vector<std::string> texts;
    collect(*answer, context_of(subject), paths, texts);
    return std::make_shared<const avro::Schema>(texts);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return std::unexpected(fmt::format("{}: {}", name, error.what()));
  }
}

// A number is unique only within a context, which the registry finds by the subject.
Registry::Answer Registry::writer_schema(const std::string& reference, const std::string& subject) {
  const std::string name = "schema " + reference.substr(reference.find('/') + 1);
  return schema_at(fmt::format("schemas/{}?subject={}", reference, url_escaped(subject)), subject, name);
}

Registry::Answer Registry::schema(const std::string& subject, const std::string& version) {
  return schema_at(fmt::format("subjects/{}/versions/{}", url_escaped(subject), url_escaped(version)),
                   subject, fmt::format("version {} of {}", printable(version), in_quotes(subject)));
}

std::vector<std::int64_t> Registry::versions(const std::string& subject) {
  auto numbers =
      read_answer(fetch("subjects/" + url_escaped(subject) + "/versions").value_or("[]"),
                  [](const nlohmann::json& json) { return json.get<std::vector<std::int64_t>>(); });
  std::ranges::sort(numbers);
  return numbers;
}

std::string Registry::compatibility(const std::string& subject) {
  auto answer = fetch("config/" + url_escaped(subject) + "?defaultToGlobal=true");
  if (!answer) answer = fetch("config");
  return read_answer(answer.value_or("{}"), [](const nlohmann::json& json) {
    return json.value("compatibilityLevel", std::string("BACKWARD"));
  });
}

}  // namespace elek
