#include "feeds/files/folders/opening_folder.h"

namespace elek {
namespace {

class OpeningFolder final : public Folder {
 public:
  OpeningFolder(std::unique_ptr<Folder> outer, FileChange change)
      : outer_(std::move(outer)), change_(std::move(change)) {}

  [[nodiscard]] File open(const std::string& name) const override { return change_(outer_->open(name)); }

  [[nodiscard]] Listing list(const KnownFiles& known) const override { return outer_->list(known); }
  [[nodiscard]] std::optional<SourceFile> examine(const std::string& name) const override {
    return outer_->examine(name);
  }
  [[nodiscard]] bool is_being_written(const std::string& name) const override {
    return outer_->is_being_written(name);
  }
  [[nodiscard]] bool unchanged(const SourceFile& file) const override { return outer_->unchanged(file); }
  [[nodiscard]] std::vector<SourceFile> copies() const override { return outer_->copies(); }
  void drop_copy(const std::string& name) const override { outer_->drop_copy(name); }
  [[nodiscard]] bool matches(const std::string& name) const override { return outer_->matches(name); }
  [[nodiscard]] std::string archive_of(const std::string& name) const override {
    return outer_->archive_of(name);
  }
  [[nodiscard]] KnownFiles::Stamps stamps_of_copies(KnownFiles::Stamps loaded) const override {
    return outer_->stamps_of_copies(std::move(loaded));
  }

 private:
  std::unique_ptr<Folder> outer_;
  FileChange change_;
};

}  // namespace

std::unique_ptr<Folder> open_through(std::unique_ptr<Folder> outer, FileChange change) {
  return std::make_unique<OpeningFolder>(std::move(outer), std::move(change));
}

}  // namespace elek
