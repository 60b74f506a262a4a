#include "commands/drill/isolated_pipeline.h"

#include <ranges>

#include "base/text.h"
#include "commands/open_pipeline.h"

namespace elek::drill {
namespace {

File file_with(const std::string& text) {
  File file = File::temporary();
  file.write(0, text);
  return file;
}

// The deliveries that have come so far, as a mishap leaves them in each act.
class StagedFolder final : public Folder {
 public:
  using Mishap = Damage::Mishap;
  struct Entry {
    Delivery delivery;
    std::function<File()> open;
    bool is_the_target = false;
    int from_act = 1;
  };

  StagedFolder(const IsolatedPipeline& stage, Mishap mishap) : stage_(stage), mishap_(mishap) {}

  void add(Entry entry) {
    places_[entry.delivery.file.name] = entries_.size();
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] Listing list(const KnownFiles& /*known*/) const override {
    if (is_in(Mishap::folder_missing, 2)) return {.missing_root = ""};
    Listing listing;
    for (const Entry& entry : entries_)
      if (entry.delivery.arrival <= stage_.sees && entry.from_act <= stage_.act)
        listing.files.push_back(as_listed(entry));
    return listing;
  }
  [[nodiscard]] File open(const std::string& name) const override {
    return entries_[places_.at(name.substr(folder().size()))].open();
  }
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const auto place =
        name.starts_with(folder()) ? places_.find(name.substr(folder().size())) : places_.end();
    return place != places_.end() ? std::optional(as_listed(entries_[place->second])) : std::nullopt;
  }
  [[nodiscard]] bool is_being_written(const std::string& name) const override {
    return is_in(Mishap::half_written, 1) && places_.contains(name) &&
           entries_[places_.at(name)].is_the_target;
  }

 private:
  [[nodiscard]] bool is_in(Mishap mishap, int act) const { return mishap_ == mishap && stage_.act == act; }
  [[nodiscard]] std::string folder() const {
    return mishap_ == Mishap::folder_moved && stage_.act > 1 ? "moved/" : "";
  }

  [[nodiscard]] SourceFile as_listed(const Entry& entry) const {
    SourceFile file = entry.delivery.file;
    file.name = folder() + file.name;
    file.stamp = entry.is_the_target && stage_.act > 1 ? "again" : "unchanged";
    return file;
  }

  const IsolatedPipeline& stage_;
  Mishap mishap_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> places_;
};

// It ends within a line, where the file is text.
File first_half_of(const File& file) {
  std::string bytes = file.text(file.size() / 2);
  if (const std::size_t end = bytes.find_last_of("\r\n"); end != std::string::npos)
    bytes.resize(bytes.find_last_not_of("\r\n", end));
  return file_with(bytes);
}

// It asks the clock, by which all of a history is stale.
void drop_freshness(TableSettings& table) {
  std::erase_if(table.input.contract.checks, [](const TableCheck& rule) {
    return std::holds_alternative<TableCheck::Freshness>(rule.measure);
  });
}

}  // namespace

IsolatedPipeline::IsolatedPipeline(const Setting& document, const History& history,
                                   const std::string& scratch, const Damage* damage)
    : pipeline(open_pipeline(
          document, history.pipeline.folder, history.pipeline.store.location, contract_files(),
          {.known = [&](const StoreSettings&) { return copies_in(history.pipeline); }, .is_offline = true})) {
  pipeline.store.location = scratch;
  pipeline.notify = {};
  pipeline.exports.clear();
  for (TableSettings& table : pipeline.tables) {
    table.copy.reset();
    for (TableSettings* sender : senders_of(table)) {
      sender->validator.reset();
      sender->every.reset();
      drop_freshness(*sender);
      stand_in_for(*sender, history.sender(sender->label()), history,
                   damage != nullptr && damage->table == sender->label() ? damage : nullptr);
    }
  }
}

namespace {

FileSettings without_delays(const FileSettings* files) {
  FileSettings settings = files != nullptr ? *files : FileSettings();
  if (settings.settle != 0) settings.settle.reset();
  settings.lookback = 0;
  return settings;
}

}  // namespace

void IsolatedPipeline::stand_in_for(TableSettings& table, const TableSettings& real, const History& history,
                                    const Damage* damage) {
  FileSettings staged = without_delays(files_of(table));
  using Mishap = Damage::Mishap;
  const Mishap mishap = damage != nullptr ? damage->mishap : Mishap::none;
  const auto files = std::make_shared<StagedFolder>(*this, mishap);
  const auto manifests =
      std::make_shared<StagedFolder>(*this, mishap == Mishap::folder_moved ? mishap : Mishap::none);
  const std::string copy = damage != nullptr ? replace_all(damage->batch, ".", "_again.") : "";
  // What stands in for a file now, if anything does.
  const auto excerpts_for = [this, damage, mishap,
                             copy](const std::string& name) -> const std::vector<Excerpt>* {
    if (damage == nullptr || (mishap == Mishap::overwritten && act == 1) ||
        (mishap == Mishap::sent_again && name != copy))
      return nullptr;
    const auto found = damage->files.find(mishap == Mishap::sent_again ? damage->batch : name);
    return found != damage->files.end() ? &found->second : nullptr;
  };
  const auto add = [&](Delivery delivery, const std::string& name, int from_act) {
    const std::string original = std::exchange(delivery.file.name, name);
    const bool is_the_target = damage != nullptr && damage->batch == name;
    const auto open = [this, &real, excerpts_for, name,
                       is_cut = is_the_target && mishap == Mishap::half_written] {
      // A damaged file has other bytes, though nothing reads them.
      if (excerpts_for(name) != nullptr) return file_with("damaged " + name);
      File file = files_of(real)->folder->open(name);
      return is_cut && act == 1 ? first_half_of(file) : std::move(file);
    };
    files->add({delivery, open, is_the_target, from_act});
    if (!staged.manifests) return;
    delivery.file.name = staged.manifests->name_for(name);
    const auto open_manifest = [&real, &history, original] {
      const auto& own = files_of(real)->manifests;
      return own ? own->open(original) : file_with(history.manifest_of(real, original));
    };
    manifests->add({delivery, open_manifest, false, from_act});
  };
  for (const Delivery& delivery : history.of(table.label())) {
    add(delivery, delivery.file.name, 1);
    if (mishap == Mishap::sent_again && delivery.file.name == damage->batch) add(delivery, copy, 2);
  }
  staged.folder = files;
  if (staged.manifests) staged.manifests->set_folder(manifests);
  table.source = std::make_shared<FileSource>(std::move(staged));
  if (damage == nullptr) return;
  table.input.read.stand_in = [&real, excerpts_for](const ReadRequest& request) {
    const std::vector<Excerpt>* excerpts = excerpts_for(std::string(request.name));
    return excerpts != nullptr ? open_excerpts(request, *files_of(real)->folder, *excerpts) : nullptr;
  };
}

}  // namespace elek::drill
