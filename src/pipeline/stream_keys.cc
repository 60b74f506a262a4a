#include "pipeline/stream_keys.h"

#include <fmt/format.h>

namespace elek {

TopicSource read_topic(const Setting& table) {
  const Setting& source = table.at("source");
  for (const char* key :
       {"files", "lookback", "settle", "manifest", "manifest_counts", "delimiter", "root", "sheet", "totals"})
    if (const Setting* found = source.find(key))
      found->fail_at_name(fmt::format("{} is for files, and this source is a topic", key),
                          "remove one of them");
  if (const Setting* format = source.find("format"))
    std::ignore = format->index_in(std::array<std::string_view, 2>{"json", "avro"});
  if (const Setting* replace = table.find("replace"); replace != nullptr && replace->text() != "none")
    replace->fail("a topic has no files that could replace rows", "send tombstones, under on_change: update");

  const Setting& kafka = source.at("kafka");
  kafka.allow_only({"brokers", "topic", "start", "group", "registry", "options", "timeout", "idle"});
  TopicSource topic{kafka::Address::read(kafka)};
  if (const auto given = topic.address.options.extract("group.id")) topic.group = given.mapped();
  if (const Setting* group = kafka.find("group")) topic.group = group->text();
  if (const Setting* start = kafka.find("start"))
    topic.starts_at_end = start->choice<bool>({{"earliest", false}, {"latest", true}});
  if (const Setting* idle = kafka.find("idle")) topic.idle = idle->duration();
  if (const Setting* registry = kafka.find("registry")) {
    const Setting* subject = registry->shape() == Setting::Shape::map ? registry->find("subject") : nullptr;
    topic.registry = {Endpoint::read(*registry, {"subject"}),
                      subject != nullptr ? subject->text() : topic.address.topic + "-value",
                      subject != nullptr};
  } else if (const Setting* format = source.find("format"); format != nullptr && format->text() == "avro") {
    format->fail("Avro messages need their schemas", "set registry under kafka");
  }
  return topic;
}

Sequence read_sequence(const Setting& setting, const TableSettings& table) {
  setting.allow_only({"column", "by", "grace"});
  const TableContract& contract = table.input.contract;
  Sequence sequence{contract.column_named(setting.at("column"))};
  if (contract.fields[sequence.column].column.type.kind != Kind::integer)
    setting.at("column").expected("an integer column");
  if (const Setting* by = setting.find("by")) sequence.by = contract.columns_named(*by);
  if (table.subject.window) sequence.grace = table.subject.window->grace;
  if (const Setting* grace = setting.find("grace")) sequence.grace = grace->duration();
  return sequence;
}

Pace read_pace(const Setting& setting) {
  setting.allow_only({"commit_every", "commit_rows", "publish_every", "poll_every"});
  Pace pace;
  if (const Setting* every = setting.find("commit_every")) pace.commit_every = every->duration();
  if (const Setting* every = setting.find("publish_every")) pace.publish_every = every->duration();
  if (const Setting* every = setting.find("poll_every")) pace.poll_every = every->duration();
  if (const Setting* rows = setting.find("commit_rows")) {
    if (rows->count() < 1) rows->expected("at least 1");
    pace.commit_rows = static_cast<std::size_t>(rows->count());
  }
  return pace;
}

}  // namespace elek
