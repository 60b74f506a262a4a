#include "commands/drill/isolated_pipeline.h"

#include <ranges>

#include "commands/open_pipeline.h"

namespace elek::drill {
namespace {

File file_with(const std::string& text) {
  File file = File::temporary();
  file.write(0, text);
  return file;
}

class StagedFolder final : public Folder {
 public:
  struct Entry {
    Delivery delivery;
    std::function<File()> open;
    const std::string* stamp = nullptr;
  };

  explicit StagedFolder(const Micros& sees) : sees_(sees) {}

  void add(Entry entry) {
    places_[entry.delivery.file.name] = entries_.size();
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] Listing list(const KnownFiles& /*known*/) const override { return {walk()}; }
  [[nodiscard]] File open(const std::string& name) const override {
    return entries_[places_.at(name)].open();
  }
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    const auto place = places_.find(name);
    return place != places_.end() ? std::optional(as_listed(entries_[place->second])) : std::nullopt;
  }

 private:
  static SourceFile as_listed(const Entry& entry) {
    SourceFile file = entry.delivery.file;
    file.stamp = entry.stamp != nullptr ? *entry.stamp : "unchanged";
    return file;
  }

  [[nodiscard]] std::vector<SourceFile> walk() const {
    std::vector<SourceFile> files;
    for (const Entry& entry : entries_)
      if (entry.delivery.arrival <= sees_) files.push_back(as_listed(entry));
    return files;
  }

  const Micros& sees_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> places_;
};

// It asks the clock, by which all of a history is stale.
void drop_freshness(TableSettings& table) {
  std::erase_if(table.input.contract.checks, [](const TableCheck& rule) {
    return std::holds_alternative<TableCheck::Freshness>(rule.measure);
  });
}

}  // namespace

IsolatedPipeline::IsolatedPipeline(const Setting& document, const History& history,
                                   const std::string& scratch, const Damage* damage)
    : pipeline(open_pipeline(document, history.pipeline.folder, history.pipeline.store.location)) {
  pipeline.store.location = scratch;
  pipeline.notify = {};
  pipeline.exports.clear();
  for (const auto [table, real] : std::views::zip(pipeline.tables, history.pipeline.tables)) {
    table.validator.reset();
    drop_freshness(table);
    stand_in_for(table, real, history,
                 damage != nullptr && damage->table == table.subject.name ? damage : nullptr);
  }
}

void IsolatedPipeline::stand_in_for(TableSettings& table, const TableSettings& real, const History& history,
                                    const Damage* damage) {
  FileSettings staged = files_of(table) != nullptr ? *files_of(table) : FileSettings();
  staged.settle = staged.lookback = 0;
  const auto files = std::make_shared<StagedFolder>(sees);
  const auto manifests = std::make_shared<StagedFolder>(sees);
  for (Delivery delivery : history.of(table.subject.name)) {
    const std::string name = delivery.file.name;
    const bool damaged = damage != nullptr && damage->files.contains(name);
    // A damaged file has other bytes, though nothing reads them.
    files->add({delivery,
                [&real, name, damaged] {
                  return damaged ? file_with("damaged " + name) : files_of(real)->folder->open(name);
                },
                damage != nullptr && damage->batch == name ? &stamp : nullptr});
    if (!staged.manifests) continue;
    delivery.file.name = staged.manifests->name_for(name);
    manifests->add({delivery, [&real, &history, name] {
                      const auto& own = files_of(real)->manifests;
                      return own ? own->open(name) : file_with(history.manifest_of(real, name));
                    }});
  }
  staged.folder = files;
  if (staged.manifests) staged.manifests->set_folder(manifests);
  table.source = std::make_shared<FileSource>(std::move(staged));
  if (damage == nullptr) return;
  table.input.read.stand_in = [&real, damage](const ReadRequest& request) {
    const auto excerpts = damage->files.find(std::string(request.name));
    return excerpts != damage->files.end() ? open_excerpts(request, *files_of(real)->folder, excerpts->second)
                                           : nullptr;
  };
}

}  // namespace elek::drill
