#include "commands/report/json.h"

#include <cmath>

namespace elek {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json number(std::optional<double> value) {
  if (!value) return nullptr;
  return *value == std::trunc(*value) && std::abs(*value) < 1e15 ? Json(static_cast<std::int64_t>(*value))
                                                                 : Json(*value);
}

Json describe(const ReasonTally& reasons) {
  Json list = Json::array();
  for (const ReasonCount& reason : reasons.sorted())
    list.push_back(
        {{"column", text_or_null(reason.example.column)},
         {"rule", reason.example.rule},
         {"rows", reason.rows},
         {"example", {{"batch", reason.batch}, {"line", reason.line}, {"message", reason.example.message}}}});
  return list;
}

Json describe(const Hold& hold) {
  Json samples = Json::array();
  for (const Hold::Sample& sample : hold.samples)
    samples.push_back({{"line", sample.line},
                       {"reasons", Json::parse(sample.reasons, nullptr, false)},
                       {"raw", text_or_null(sample.raw)}});
  Json entry{{"batch", hold.batch},
             {"cause", name_of(hold.cause)},
             {"message", hold.message},
             {"reasons", describe(hold.evidence)},
             {"samples", samples}};
  if (!hold.sender.empty()) entry["source"] = hold.sender;
  return entry;
}

Json describe(const RuleNote& note) {
  return {{"column", text_or_null(note.column)},
          {"rule", note.rule},
          {"enforced", note.enforced},
          {"message", note.how},
          {"file", note.place.file},
          {"line", note.place.line}};
}

Json describe(const CheckResult& check) {
  Json entry{{"name", check.name},
             {"on", check.on},
             {"outcome", name_of(check.outcome)},
             {"value", number(check.value)}};
  if (!check.batch.empty()) entry["batch"] = check.batch;
  if (!check.sender.empty()) entry["source"] = check.sender;
  if (!check.window.empty()) entry["window"] = check.window;
  if (!check.group.empty()) entry["group"] = check.group;
  if (check.measured) entry["measured"] = number(check.measured);
  if (check.baseline) entry["baseline"] = number(check.baseline);
  if (check.waived) entry["waived"] = true;
  if (!check.message.empty()) entry["message"] = check.message;
  return entry;
}

Json describe(const ModelReport& model) {
  Json entry{{"published", model.published},
             {"computed", model.computed},
             {"scope", text_or_null(model.scope)},
             {"obstacle", text_or_null(model.obstacle)},
             {"trace", Json::array()}};
  for (const StepTrace& step : model.trace) {
    Json counts{{"verb", step.verb},
                {"text", step.text},
                {"why", text_or_null(step.why)},
                {"rows_in", step.rows_in},
                {"rows", step.rows}};
    if (step.unmatched) counts["unmatched"] = *step.unmatched;
    if (step.multiplied) counts["multiplied"] = *step.multiplied;
    entry["trace"].push_back(std::move(counts));
  }
  if (!model.sql.empty()) entry["sql"] = model.sql;
  return entry;
}

Json describe(const Listing& listing) {
  Json list = Json::array();
  for (const auto& row : listing.rows) {
    Json& entry = list.emplace_back(Json::object());
    for (std::size_t column = 0; column < row.size(); ++column)
      entry[listing.columns[column]] = Json::parse(row[column].json);
  }
  return list;
}

Json describe(const Story& story) {
  Json events = Json::array();
  for (const Story::Event& event : story.events)
    events.push_back({{"at", text_or_null(event.at)},
                      {"source", text_or_null(event.sender)},
                      {"batch", text_or_null(event.batch)},
                      {"version", event.version != 0 ? Json(event.version) : Json()},
                      {"line", event.line ? Json(*event.line) : Json()},
                      {"fate", event.fate},
                      {"state", text_or_null(event.state)},
                      {"entry", event.entry != 0 ? Json(event.entry) : Json()},
                      {"reasons", Json::parse(to_json(event.reasons))},
                      {"changed", event.changed},
                      {"row", Json::parse(event.row)},
                      {"sure", event.is_sure},
                      {"text", event.says}});
  return {{"table", story.table},     {"key", Json::parse(story.key)}, {"row", Json::parse(story.row)},
          {"summary", story.summary}, {"events", std::move(events)},   {"since", text_or_null(story.since)},
          {"limits", story.limits}};
}

Json describe(const Error& error) {
  const Place& place = error.place();
  return {{"message", error.what()},
          {"hint", text_or_null(error.hint())},
          {"file", text_or_null(place.file)},
          {"line", place.line != 0 ? Json(place.line) : Json()},
          {"column", place.column != 0 ? Json(place.column) : Json()}};
}

template <typename T>
Json describe(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(describe(item));
  return list;
}

Json describe(const TableReport& table) {
  const TableReport::Batches& batches = table.batches;
  Json entry;
  entry["batches"] = {{"committed", batches.committed},
                      {"unchanged", batches.unchanged},
                      {"held", batches.held},
                      {"waiting", batches.waiting}};
  table.counts.for_each([&](std::string_view name, std::int64_t count) { entry[std::string(name)] = count; });
  if (table.open_quarantine) entry["open_quarantine"] = *table.open_quarantine;
  if (const auto& topic = table.topic) {
    entry["lag"] = topic->lag() ? Json(*topic->lag()) : Json();
    entry["topic"] = {
        {"name", topic->name}, {"group", text_or_null(topic->group)}, {"partitions", Json::array()}};
    for (const TopicReport::Partition& partition : topic->partitions)
      entry["topic"]["partitions"].push_back({{"partition", partition.number},
                                              {"offset", partition.offset},
                                              {"end", partition.end ? Json(*partition.end) : Json()},
                                              {"lag", partition.end ? Json(partition.lag()) : Json()}});
  }
  if (const auto& database = table.database)
    entry["database"] = {{"name", database->name},
                         {"reads", database->reads},
                         {"position", text_or_null(database->position)},
                         {"sees_deletes", database->sees_deletes},
                         {"slot", text_or_null(database->slot)},
                         {"kept_bytes", database->kept_bytes ? Json(*database->kept_bytes) : Json()},
                         {"lag_bytes", database->lag_bytes ? Json(*database->lag_bytes) : Json()}};
  entry["escalated"] = table.escalated;
  entry["reasons"] = describe(table.reasons);
  entry["repairs"] = Json::array();
  for (const auto& [column, values] : table.repairs.sorted())
    entry["repairs"].push_back({{"column", column}, {"count", values}});
  if (table.lacks_rows) entry["lacks_rows"] = true;
  entry["holds"] = describe(table.holds);
  entry["not_enforced"] = describe(table.not_enforced);
  if (table.error) entry["error"] = describe(*table.error);
  if (!table.failing_since.empty()) entry["error"]["since"] = table.failing_since;
  if (!table.last_batch.empty())
    entry["last_batch"] = {{"batch", table.last_batch}, {"loaded_at", table.loaded_at}};
  if (table.is_optional) entry["optional"] = true;
  for (const TableReport& sender : table.senders) entry["sources"][sender.name] = describe(sender);
  return entry;
}

}  // namespace

Json to_document(const Report& report) {
  Json document{{"tables", Json::object()},
                {"checks", describe(report.checks)},
                {"models", Json::object()},
                {"warnings", report.warnings}};
  for (const TableReport& table : report.tables) document["tables"][table.name] = describe(table);
  for (const ModelReport& model : report.models) document["models"][model.name] = describe(model);
  for (const Listing& listing : report.listings) document[listing.name] = describe(listing);
  if (!report.messages.empty()) document["messages"] = report.messages;
  for (const Advice& advice : report.advice)
    document["next"].push_back({{"purpose", advice.purpose}, {"command", advice.command}});
  if (const Error* error = report.gravest_error()) document["error"] = describe(*error);
  if (report.story) document["why"] = describe(*report.story);
  if (report.drill) document["drill"] = to_document(*report.drill);
  return document;
}

std::string dump(const Json& document, int indent) {
  return document.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace elek
