#include "drill/stage.h"

#include <ranges>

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

  explicit StagedFolder(const Micros& sees) : Folder({}), sees_(sees) {}

  void add(Entry entry) {
    places_[entry.delivery.file.name] = entries_.size();
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] Listing list() const override { return {walk()}; }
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

  [[nodiscard]] std::vector<SourceFile> walk() const override {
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
  for (const TableCheck& rule : table.input.contract.checks)
    if (std::holds_alternative<TableCheck::Freshness>(rule.measure))
      std::erase_if(table.checks, [&](const auto& check) { return check->name() == rule.expectation.name; });
}

}  // namespace

Stage::Stage(const Setting& document, const History& history, const std::string& scratch,
             const Damage* damage)
    : pipeline(read_pipeline(document, history.pipeline.folder, history.pipeline.store.location)) {
  pipeline.store.location = scratch;
  pipeline.notify.reset();
  for (const auto [table, real] : std::views::zip(pipeline.tables, history.pipeline.tables)) {
    table.validator.reset();
    table.topic.reset();
    table.files.settle = table.files.lookback = 0;
    drop_freshness(table);
    stand_in_for(table, real, history,
                 damage != nullptr && damage->table == table.subject.name ? damage : nullptr);
  }
}

void Stage::stand_in_for(TableSettings& table, const TableSettings& real, const History& history,
                         const Damage* damage) {
  const auto files = std::make_shared<StagedFolder>(sees);
  const auto manifests = std::make_shared<StagedFolder>(sees);
  for (Delivery delivery : history.of(table.subject.name)) {
    const std::string name = delivery.file.name;
    const bool damaged = damage != nullptr && damage->files.contains(name);
    // A damaged file has other bytes, though nothing reads them.
    files->add({delivery,
                [&real, name, damaged] {
                  return damaged ? file_with("damaged " + name) : real.files.folder->open(name);
                },
                damage != nullptr && damage->batch == name ? &stamp : nullptr});
    if (!table.files.manifests) continue;
    delivery.file.name = table.files.manifests->name_for(name);
    manifests->add({delivery, [&real, &history, name] {
                      const auto& own = real.files.manifests;
                      return own ? own->folder().open(own->name_for(name))
                                 : file_with(history.manifest_of(real, name));
                    }});
  }
  table.files.folder = files;
  if (table.files.manifests) table.files.manifests->set_folder(manifests);
  if (damage == nullptr) return;
  table.input.read.stand_in = [&real, damage](const ReadRequest& request) {
    const auto excerpts = damage->files.find(std::string(request.name));
    return excerpts != damage->files.end() ? open_excerpts(request, *real.files.folder, excerpts->second)
                                           : nullptr;
  };
}

}  // namespace elek::drill
