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

// A service may quote a part of a value, or spell it otherwise, so any word with a digit or an @ goes too.
std::string without_words_of(const std::string& folded_values, std::string_view reason) {
  constexpr std::string_view marks = "\"'()[]{},.:;!?";
  std::string result;
  for (const std::string_view part : split(reason, ' ')) {
    const std::size_t start = std::min(part.find_first_not_of(marks), part.size());
    const std::string_view word = part.substr(start, part.find_last_not_of(marks) + 1 - start);
    std::string spaced(word);
    std::ranges::replace_if(spaced, [&](char c) { return marks.contains(c) || c == '=' || c == '\n'; }, ' ');
    const bool is_masked = word.contains('@') || std::ranges::any_of(word, is_digit) ||
                           std::ranges::any_of(split(spaced, ' '), [&](std::string_view piece) {
                             return !piece.empty() && folded_values.contains(fold(piece)) &&
                                    (piece.size() > 3 || has_word(folded_values, fold(piece)));
                           });
    if (is_masked && result.ends_with(masked_text)) continue;
    result += (result.empty() ? "" : " ") + std::string(is_masked ? masked_text : part);
  }
  return result;
}

}  // namespace

std::string Validator::without_secrets(std::string reason, const Chunk& chunk, std::size_t row) const {
  constexpr std::size_t reason_bytes_max = 1000;
  if (!settings_.endpoint.token.empty()) reason = replace_all(reason, settings_.endpoint.token, masked_text);
  if (has_secrets(columns_)) {
    std::string values;
    for (const auto [column, cells] : std::views::zip(columns_, chunk.columns))
      if (!cells.values[row].is_null()) values += '\n' + fold(to_text(cells.values[row], column.type));
    reason = without_words_of(values, reason);
  }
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
