#pragma once

#include "batch/writing/source.h"
#include "feeds/kafka/client.h"
#include "feeds/kafka/message_decoder.h"

namespace elek {

struct TopicSettings {
  kafka::Address address;
  std::string group;  // if empty, one is made up for the table
  bool starts_at_end = false;
  Micros idle = 10 * second;
  std::optional<RegistrySettings> registry;
  bool has_change_events = false;  // in Debezium's envelope
};

// A range of one partition's offsets is a batch.
std::shared_ptr<const Source> read_topic_source(const Setting& table, const std::filesystem::path& folder,
                                                TableSettings& settings, std::vector<std::string>& warnings);

MergePolicy policy_of_topics(const Setting& source, bool has_key);

}  // namespace elek
