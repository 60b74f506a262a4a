#pragma once

#include <map>

#include <set>
#include "feeds/tap/catalog.h"
#include "feeds/tap/inbox.h"
#include "feeds/tap/message.h"

namespace elek::tap {

// A tap as it runs, with its records sorted into an inbox for each table.
class Extraction {
 public:
  struct Listener {
    std::string stream;    // its name or id
    std::string metadata;  // JSON
    Place place;
    Extract::Op deletions = Extract::Op::remove;  // what a record with _sdc_deleted_at is
    bool parts_versions = true;
    std::function<bool(std::string_view)> wants_field;

    std::set<std::string> names;  // under which its messages may come
    std::size_t turn = 0;         // streams whose messages could not be told apart get starts of their own
    std::vector<std::string> offered_fields;
    Inbox inbox;
    bool is_heard = false;
    Stream description;
    std::string activated_version;
    bool has_records = false;
    std::string closing_version;   // activated after the last record
    std::string complete_version;  // and followed by a STATE
    bool has_records_without_version = false;
  };

  // `state` is JSON, or empty.
  Extraction(Program program, std::vector<Listener> listeners, std::string state);

  // Reads what comes within a moment.
  void pump(Micros patience);
  [[nodiscard]] bool is_over() const { return !process_; }

  std::vector<Listener> listeners;
  std::int64_t step = 0;  // the STATE messages so far
  std::string state;
  std::optional<Error> failure;
  std::vector<std::string> warnings;  // once it is over

 private:
  void plan_turns();
  void start();
  void take(std::string_view line);
  void deliver(const Message& message, std::string_view line, Listener& listener);
  void end();
  [[nodiscard]] std::string excerpt(std::string_view line) const;

  Program program_;
  std::size_t turn_ = 0;
  std::string state_before_turn_;
  std::int64_t step_before_turn_ = 0;
  bool wants_properties_ = false;
  std::optional<Catalog> catalog_;
  std::optional<Process> process_;
  MessageParser parser_;
  std::multimap<std::string, Listener*, std::less<>> by_stream_;
  std::int64_t strays_ = 0;
  std::string first_stray_;
};

}  // namespace elek::tap
