#include "feeds/tap/tap_source.h"

#include "feeds/tap/tap_feed.h"

namespace elek {
namespace {

class TapSource final : public Source {
 public:
  explicit TapSource(TapSettings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] About about() const override {
    return {.kind = settings_.is_snapshot ? BatchKind::file : BatchKind::extract,
            .space = "singer://" + settings_.program.name(),
            .name = settings_.stream,
            .shares_a_reader = true,
            .gives_extracts = true};
  }
  [[nodiscard]] std::unique_ptr<Feed> open(Destination to, const FeedOptions& options) const override {
    return std::make_unique<tap::TapFeed>(to, settings_, options);
  }
  // Only running it would tell what waits.
  void describe(const Inquiry& /*inquiry*/) const override {}

 private:
  TapSettings settings_;
};

std::string object_in(const Setting& setting) {
  if (setting.shape() != Setting::Shape::map) setting.expected("a map");
  return setting.json();
}

}  // namespace

MergePolicy policy_of_taps(const Setting& /*source*/, bool has_key) {
  return {has_key ? OnChange::update : OnChange::conflict, Replace::none};
}

std::shared_ptr<const Source> read_tap_source(const Setting& table, const std::filesystem::path& folder,
                                              TableSettings& settings,
                                              std::vector<std::string>& /*warnings*/) {
  const Setting& source = table.at("source");
  const Setting& given = source.at("tap");
  given.allow_only({"command", "config", "stream", "metadata", "state", "timeout"});
  if (settings.merge.replace == Replace::file)
    table.at("replace").fail("a tap has no files that could replace rows", "use replace: table, or none");
  const Setting* stream = given.find("stream");
  TapSettings tap{.program = {.command = given.at("command").texts(), .folder = folder},
                  .stream = stream != nullptr ? stream->text() : table.name(),
                  .is_snapshot = settings.merge.replace == Replace::table,
                  .place = (stream != nullptr ? *stream : given).place()};
  if (tap.program.command.empty())
    given.at("command").expected("a program with its arguments, such as [tap-github]");
  if (const Setting* config = given.find("config"))
    tap.program.config = {*config, folder, tap.program.command};
  if (const Setting* timeout = given.find("timeout"))
    tap.program.timeout = std::max(timeout->duration(), second);
  if (const Setting* metadata = given.find("metadata")) tap.metadata = object_in(*metadata);
  if (const Setting* state = given.find("state")) {
    if (tap.is_snapshot)
      state->fail_at_name("under replace: table the tap gets no state, so that it sends all",
                          "remove one of the two");
    tap.first_state = object_in(*state);
  }
  return std::make_shared<TapSource>(std::move(tap));
}

}  // namespace elek
