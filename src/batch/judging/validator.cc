#include "batch/judging/validator.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <ranges>
#include "base/json.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {

namespace {

// For each row, the reason against it if there is one.
using Answers = std::vector<std::optional<std::string>>;

std::expected<Answers, std::string> read_answers(const HttpClient::Response& response, std::size_t rows) {
  if (response.status != 200)
    return std::unexpected(fmt::format("it answered with status {}", response.status));
  const auto document = nlohmann::json::parse(response.body, nullptr, false);
  if (!document.contains("results") || !document["results"].is_array())
    return std::unexpected("its answer is no JSON with a list of results");
  if (document["results"].size() != rows)
    return std::unexpected(fmt::format("its answer has {} for {}",
                                       counted(std::ssize(document["results"]), "result"),
                                       counted(static_cast<std::int64_t>(rows), "row")));
  Answers answers;
  for (const nlohmann::json& result : document["results"]) {
    if (!result.contains("valid") || !result["valid"].is_boolean())
      return std::unexpected("one of its results has no true or false under valid");
    auto& answer = answers.emplace_back();
    if (result["valid"].get<bool>()) continue;
    answer = result.contains("reason") && result["reason"].is_string() ? result["reason"].get<std::string>()
                                                                       : "the validator refused it";
  }
  return answers;
}
}  // namespace

std::string Validator::without_secrets(std::string reason, const Chunk& chunk, std::size_t row) const {
  constexpr std::size_t reason_bytes_max = 1000;
  const auto mask = [&](const std::string& secret) {
    if (secret.empty()) return;
    for (const std::string& spelling : {secret, change_case(secret, true), change_case(secret, false)})
      reason = replace_all(reason, spelling, "(masked)");
  };
  mask(settings_.endpoint.token);
  for (std::size_t column = 0; column < columns_.size(); ++column)
    if (const Value value = chunk.columns[column].values[row]; columns_[column].sensitive && !value.is_null())
      mask(to_text(value, columns_[column].type));
  return printable(reason.substr(0, reason_bytes_max));
}

void Validator::ask(const std::string& rows_json, std::span<const std::size_t> rows, const Chunk& chunk,
                    Verdict& verdict) {
  if (outage_.empty()) {
    std::string request = R"({"table":)";
    append_json_string(request, table_);
    const auto response = client_.post(fmt::format(R"({},"rows":[{}]}})", request, rows_json));
    const auto answers =
        response ? read_answers(*response, rows.size()) : std::unexpected(response.error().what);
    if (answers) {
      for (const auto [row, reason] : std::views::zip(rows, *answers))
        if (reason) verdict.reject(row, {"", "validator", without_secrets(*reason, chunk, row)});
      return;
    }
    outage_ = answers.error();
  }
  for (const std::size_t row : rows) verdict.defer(row);
}

void Validator::judge(const Chunk& chunk, Verdict& verdict) {
  std::string json;
  std::vector<std::size_t> rows;
  std::vector<Value> values(columns_.size());
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if (verdict.rejected(row)) continue;
    for (std::size_t column = 0; column < values.size(); ++column)
      values[column] = chunk.columns[column].values[row];
    if (outage_.empty()) append_json(json += rows.empty() ? "" : ",", values, columns_);
    rows.push_back(row);
    if (rows.size() >= settings_.rows_per_request || json.size() >= mebibyte)
      ask(std::exchange(json, {}), std::exchange(rows, {}), chunk, verdict);
  }
  if (!rows.empty()) ask(json, rows, chunk, verdict);
  verdict.close();
}

}  // namespace elek
