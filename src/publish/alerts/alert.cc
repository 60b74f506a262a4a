#include "publish/alerts/alert.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/security/crypto.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ledger/publishing/alerts.h"

namespace elek {
namespace {

// Discord takes 2,000 characters in all.
std::string shortened(std::string text) {
  constexpr std::size_t bytes_max = 1000;
  if (text.size() <= bytes_max) return text;
  text.resize(bytes_max);
  while (!is_utf8(text)) text.pop_back();
  return text + " ...";
}

// Slack would take <!channel> for a mention, and <a|b> for a link.
std::string as_chat_text(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string body_of(const Pipeline& pipeline, std::string_view event, const ledger::Incident& about,
                    const std::string& command) {
  const auto [server, database] = pipeline.store.location.empty() ? std::pair<std::string, std::string>(
                                                                        "file", "a pipeline without a store")
                                                                  : public_name(pipeline.store);
  const std::string store = server == "file" ? database : server + '/' + database;
  const std::string title = shortened(printable(about.title));
  const std::string text = fmt::format(
      "{} {} (cause: {})\n{}{}in {}\n{}{}", about.name.empty() ? "A run" : about.name, event, about.cause,
      label_of(about.subject, about.sender), about.subject.empty() ? "" : " ", printable(store), title,
      command.empty() ? "" : "\nNext: elek " + printable(command + pipeline.notify.flags));
  nlohmann::ordered_json body{
      {"event", event}, {"id", about.name},           {"table", about.subject},    {"cause", about.cause},
      {"title", title}, {"text", as_chat_text(text)}, {"alert_id", random_hex(12)}};
  if (!about.sender.empty()) body["source"] = about.sender;
  return body.dump();
}

}  // namespace

void raise_alert(LedgerPort& transaction, const Pipeline& pipeline, IncidentEvent event,
                 const ledger::Incident& incident, const std::string& title) {
  if (!pipeline.notify.alerts) return;
  constexpr std::array<std::string_view, 4> names{"opened", "closed", "recovered", "recurred"};
  ledger::Incident about = incident;
  about.title = title;
  const std::string command =
      event == IncidentEvent::closed
          ? ""
          : (event == IncidentEvent::recovered ? "incident close " : "incident show ") + incident.name;
  ledger::add_alert(transaction, body_of(pipeline, names[std::to_underlying(event)], about, command));
}

std::string failure_alert(const Pipeline& pipeline, std::string_view cause, const std::string& table,
                          const std::string& sender, const std::string& what) {
  return body_of(pipeline, "failed",
                 {.subject = table, .cause = std::string(cause), .title = what, .sender = sender}, "run");
}

}  // namespace elek
