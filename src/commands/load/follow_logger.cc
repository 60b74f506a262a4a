#include "commands/load/follow_logger.h"

#include <fmt/format.h>

#include "results/notices.h"

namespace elek {

void FollowLogger::outage(const std::string& subject, const Error& error) {
  if (std::exchange(outages_[subject].what, error.what()) == error.what()) return;
  session_.observer.notice({Notice::Level::warning,
                            "outage",
                            fmt::format("{} waits: {}", subject, error.place().prefix(error.what())),
                            {{"subject", subject}}});
}

void FollowLogger::recovery(const std::string& subject) {
  if (outages_.erase(subject) != 0)
    session_.observer.notice({Notice::Level::info, "recovery", subject + " goes on", {{"subject", subject}}});
}

void FollowLogger::tell_lasting_outages(AlertSender& alerts) {
  constexpr Micros lasting = 20 * second;
  for (auto& [subject, outage] : outages_) {
    if (outage.is_told || steady_now() - outage.since < lasting) continue;
    outage.is_told = true;
    if (outage.table.empty())
      alerts.fail("unavailable", "", "", fmt::format("{} waits: {}", subject, outage.what));
    for (const TableReport& table : session_.report.tables)
      for (const TableReport& source : table.sources())
        if (source.error && label_of(table.name, table.name_of(source)) == subject)
          alerts.fail(table, source);
  }
}

void FollowLogger::tell_errors() {
  std::set<std::string> failing;
  for (const TableReport& table : session_.report.tables) {
    for (const TableReport& source : table.sources()) {
      if (!source.error) continue;
      const std::string& subject = *failing.insert(label_of(table.name, table.name_of(source))).first;
      outage(subject, *source.error);
      outages_[subject].table = table.name;
    }
  }
  std::vector<std::string> over;
  for (const auto& [subject, outage] : outages_)
    if (!outage.table.empty() && !failing.contains(subject)) over.push_back(subject);
  for (const std::string& subject : over) recovery(subject);
}

void FollowLogger::tell_progress() {
  for (const TableReport& table : session_.report.tables) {
    if (std::exchange(received_[table.name], table.counts.received) == table.counts.received) continue;
    session_.observer.notice(notice_of(table, "progress"));
    progress_.wait();
  }
}

void FollowLogger::update() {
  constexpr std::size_t remembered_max = 1000;
  Report& report = session_.report;
  for (const std::string& warning : std::exchange(report.warnings, {})) {
    if (warned_.size() == remembered_max) warned_.clear();
    if (warned_.insert(warning).second)
      session_.observer.notice({Notice::Level::warning, "warning", warning});
  }
  tell_errors();
  if (progress_.due()) tell_progress();

  std::map<std::string, std::string> troubles;
  const auto note = [&](const std::string& what, const char* over, const Notice& notice) {
    if (!troubles_.contains(what) && !troubles.contains(what)) session_.observer.notice(notice);
    troubles[what] = what + over;
  };
  for (const TableReport& table : report.tables)
    for (const Hold& hold : table.holds)
      note(hold.sender.empty() ? hold.batch : label_of(hold.batch, hold.sender), " is no longer stopped",
           notice_of(table.name, hold));
  for (const CheckResult& check : report.checks)
    if (check.objects()) note(name_in_words(check), " objects no longer", notice_of(check));
  for (const ModelReport& model : report.models)
    if (!model.published)
      note("the model " + model.name, " is published again",
           {Notice::Level::warning,
            "not_published",
            fmt::format("{} is not published, as {}", model.name, model.obstacle),
            {{"model", model.name}}});
  for (const auto& [what, over] : troubles_)
    if (!troubles.contains(what)) session_.observer.notice({Notice::Level::info, "resolved", over});
  troubles_ = std::move(troubles);
  on_update_(!outages_.empty());
}

}  // namespace elek
