#include "feeds/kafka/topic_source.h"

#include <fmt/format.h>

#include <ranges>
#include "base/text.h"
#include "feeds/kafka/topic_feed.h"

namespace elek {
namespace {

TopicSettings read_topic(const Setting& table, const TableSettings& stored) {
  const Setting& source = table.at("source");
  if (const Setting* format = source.find("format"))
    std::ignore = format->index_in(std::array<std::string_view, 2>{"json", "avro"});
  if (const Setting* replace = table.find("replace"); replace != nullptr && replace->text() != "none")
    replace->fail("a topic has no files that could replace rows", "send tombstones, under on_change: update");

  const Setting& kafka = source.at("kafka");
  kafka.allow_only(
      {"brokers", "topic", "start", "group", "registry", "options", "timeout", "idle", "envelope"});
  TopicSettings topic{module<kafka::Module>().read_address(kafka)};
  if (const auto given = topic.address.options.extract("group.id")) topic.group = given.mapped();
  if (const Setting* group = kafka.find("group")) topic.group = group->text();
  if (const Setting* start = kafka.find("start"))
    topic.starts_at_end = start->choice<bool>({{"earliest", false}, {"latest", true}});
  if (const Setting* envelope = kafka.find("envelope")) {
    topic.has_change_events = envelope->choice<bool>({{"debezium", true}});
    if (stored.merge.on_change != OnChange::update)
      envelope->fail("change events update and delete rows by their key",
                     "give the table a key, and no other on_change than update");
    for (const char* key : {"unnest", "avro_schema"})
      if (const Setting* found = source.find(key))
        found->fail_at_name("this cannot be combined with change events");
  }
  if (const Setting* idle = kafka.find("idle")) topic.idle = idle->duration();
  if (const Setting* registry = kafka.find("registry")) {
    const Setting* subject = registry->shape() == Setting::Shape::map ? registry->find("subject") : nullptr;
    topic.registry = {Endpoint::read(*registry, {"subject"}),
                      subject != nullptr ? subject->text() : topic.address.topic + "-value",
                      subject != nullptr};
    const std::string& values = topic.registry->subject;
    topic.registry->key_subject =
        values.ends_with("-value") ? values.substr(0, values.size() - 5) + "key" : values;
  } else if (const Setting* format = source.find("format"); format != nullptr && format->text() == "avro") {
    format->fail("Avro messages need their schemas", "set registry under kafka");
  }
  return topic;
}

class TopicSource final : public Source {
 public:
  explicit TopicSource(TopicSettings topic) : topic_(std::move(topic)) {}

  [[nodiscard]] About about() const override {
    const std::string_view first = split(topic_.address.options.at("bootstrap.servers"), ',')[0];
    return {.kind = BatchKind::range,
            .space = fmt::format("kafka://{}", trim(first)),
            .name = topic_.address.topic,
            .has_change_events = topic_.has_change_events};
  }

  [[nodiscard]] std::unique_ptr<Feed> open(Destination to, const FeedOptions& options) const override {
    return std::make_unique<TopicFeed>(to, topic_, options);
  }

  void describe(const Inquiry& inquiry) const override {
    Report& report = inquiry.report;
    ledger::Partitions partitions;
    std::string group;
    if (inquiry.table_id != 0) {
      partitions = ledger::read_partitions(inquiry.ledger, inquiry.source_id, topic_.address.topic);
      group = ledger::group_of(inquiry.ledger, inquiry.source_id);
    }
    std::optional<kafka::Shape> shape;
    try {
      const std::optional<kafka::Shape> sent =
          module<kafka::Module>().inspector(topic_.address, true)->shape();
      shape = module<kafka::Module>().inspector(topic_.address, false)->shape();
      std::int64_t undecided = 0;
      if (sent && shape)
        for (const auto [all, committed] : std::views::zip(sent->partitions, shape->partitions))
          undecided += std::max<std::int64_t>(all.end - committed.end, 0);
      if (undecided != 0)
        report.warn(fmt::format("{}: {} for an open transaction, beside the lag", topic_.address.topic,
                                counted(undecided, "offset waits", "offsets wait")));
      if (!shape) throw no_such_topic(topic_, partitions);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      if (error.kind() == ErrorKind::usage) inquiry.result.error = error;
      report.warn("the lag is not known: " + error.place().prefix(error.what()));
    }
    inquiry.result.topic = describe_topic(topic_, group, partitions, shape ? &*shape : nullptr);
  }

 private:
  TopicSettings topic_;
};

}  // namespace

std::shared_ptr<const Source> read_topic_source(const Setting& table, const std::filesystem::path& /*folder*/,
                                                TableSettings& settings,
                                                std::vector<std::string>& /*warnings*/) {
  return std::make_shared<TopicSource>(read_topic(table, settings));
}

MergePolicy policy_of_topics(const Setting& source, bool has_key) {
  const Setting& kafka = source.at("kafka");
  return {has_key && kafka.shape() == Setting::Shape::map && kafka.find("envelope") != nullptr
              ? OnChange::update
              : OnChange::conflict};
}

}  // namespace elek
