#include "feeds/tap/extraction.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/secrecy.h"

namespace elek::tap {

static_assert(Process::padding >= simdjson::SIMDJSON_PADDING);

Extraction::Extraction(Program program, std::vector<Listener> listeners, std::string state)
    : listeners(std::move(listeners)),
      state(std::move(state)),
      program_(std::move(program)),
      state_before_turn_(this->state),
      catalog_(discover(program_)) {
  plan_turns();
  start();
}

void Extraction::plan_turns() {
  for (Listener& listener : listeners) {
    listener.names = {listener.stream};
    if (!catalog_ && listener.metadata != "{}")
      throw Error(ErrorKind::usage, "the tap has no catalog for the metadata to go into", listener.place,
                  "remove metadata");
    if (!catalog_) continue;
    const Json& entry = catalog_->entry_of(listener.stream, listener.place);
    // Taps differ in which of the two they put into their messages.
    for (const char* key : {"stream", "tap_stream_id"})
      if (member(entry, key).is_string()) listener.names.insert(entry[key].get<std::string>());
    const auto is_in_the_way = [&](const Listener& other) {
      return other.turn == listener.turn && &catalog_->entry_of(other.stream, other.place) != &entry &&
             std::ranges::find_first_of(other.names, listener.names) != other.names.end();
    };
    while (std::any_of(listeners.data(), &listener, is_in_the_way)) ++listener.turn;
  }
}

void Extraction::start() {
  by_stream_.clear();
  if (catalog_) catalog_->select_nothing();
  for (Listener& listener : listeners) {
    if (listener.turn != turn_) continue;
    for (const std::string& name : listener.names) by_stream_.emplace(name, &listener);
    if (!catalog_) continue;
    catalog_->select(listener.stream, listener.metadata, listener.place, listener.wants_field);
    Stream offered = describe_stream(catalog_->entry_of(listener.stream, listener.place));
    listener.description.bookmark = offered.bookmark;
    listener.offered_fields = std::move(offered.columns);
  }
  std::vector<Process::Argument> arguments;
  if (catalog_) arguments.emplace_back("--catalog", catalog_->text());
  if (wants_properties_) arguments.emplace_back("--properties", catalog_->text());
  if (!state_before_turn_.empty()) arguments.emplace_back("--state", state_before_turn_);
  step = step_before_turn_;
  state = state_before_turn_;
  process_.emplace(program_, std::move(arguments));
}

void Extraction::pump(Micros patience) {
  if (!process_) return;
  try {
    if (!process_->read([this](std::string_view line) { take(line); }, patience)) end();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    failure = error;
    process_.reset();
  }
}

std::string Extraction::excerpt(std::string_view line) const {
  if (program_.is_private) return std::string(masked_text);
  return printable(process_->secrets.masked(std::string(line.substr(0, 4096))).substr(0, 120));
}

void Extraction::take(std::string_view line) {
  using enum Message::Type;
  const Message message = parser_.parse(line);
  if (message.type == stray && !trim(line).empty() && strays_++ == 0) first_stray_ = excerpt(line);
  if (message.type == broken_record && message.stream.empty())
    throw Error(ErrorKind::unavailable,
                "the tap wrote a broken record, of which the stream is not known: " + excerpt(line),
                {program_.name()}, "the next run goes on from its last state");
  if (message.type == Message::Type::state) {
    ++step;
    this->state = message.body == "null" ? "" : message.body;
    for (Listener& listener : listeners) {
      listener.inbox.mark();
      listener.complete_version = listener.closing_version;
    }
    return;
  }
  for (auto [found, last] = by_stream_.equal_range(message.stream); found != last; ++found)
    deliver(message, line, *found->second);
}

void Extraction::deliver(const Message& message, std::string_view line, Listener& listener) {
  constexpr std::string_view deleted_at = "_sdc_deleted_at";
  listener.is_heard = true;
  switch (message.type) {
    case Message::Type::record: {
      const bool is_deleted =
          message.body.contains(deleted_at) && !parser_.field(message.body, deleted_at).empty();
      listener.has_records = true;
      listener.closing_version.clear();
      listener.has_records_without_version |= message.version.empty();
      return listener.inbox.add(message.body, is_deleted ? listener.deletions : Extract::Op::put,
                                listener.parts_versions ? message.version : "");
    }
    case Message::Type::broken_record: {
      CellLine cells;
      cells.add("the tap's line is no valid message");
      cells.add(process_->secrets.masked(std::string(line)));
      return listener.inbox.add(cells.view(), Extract::Op::malformed, "");
    }
    case Message::Type::schema: {
      if (is_nested_too_deeply(line)) return;
      const std::string bookmark = listener.description.bookmark;
      listener.description = describe_stream(Json::parse(line, nullptr, false));
      if (listener.description.bookmark.empty()) listener.description.bookmark = bookmark;
      return;
    }
    case Message::Type::activate_version:
      listener.activated_version = message.version;
      if (listener.has_records) listener.closing_version = message.version;
      return;
    case Message::Type::batch:
      throw Error(ErrorKind::usage, "the tap sends its records in files (BATCH), which elek does not read",
                  listener.place, "remove batch_config from its config");
    default: return;
  }
}

void Extraction::end() {
  failure = process_->failure();
  process_.reset();
  if (!failure && catalog_ && !wants_properties_ && std::ranges::none_of(listeners, &Listener::is_heard) &&
      wants_properties(program_)) {
    wants_properties_ = true;
    strays_ = 0;
    return start();
  }
  if (!failure && std::ranges::contains(listeners, ++turn_, &Listener::turn)) {
    state_before_turn_ = state;
    step_before_turn_ = step;
    return start();
  }
  if (strays_ != 0)
    warnings.push_back(fmt::format("{} wrote {}, such as: {}", program_.name(),
                                   counted(strays_, "line that is no message", "lines that are no messages"),
                                   first_stray_));
  if (failure) return;
  for (Listener& listener : listeners) {
    listener.inbox.close();
    if (!listener.is_heard)
      warnings.push_back(fmt::format("{} sent nothing of the stream {}, not even its schema", program_.name(),
                                     listener.stream));
  }
}

}  // namespace elek::tap
