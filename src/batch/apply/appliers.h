#pragma once

#include <array>

#include "batch/apply/empty_key_range.h"
#include "merge/change.h"
#include "types/slices.h"

namespace elek {

// Writes changes into the table itself.
class TableApplier final : public Applier {
 public:
  TableApplier(TableRows& rows, EmptyKeyRange& empty_range) : rows_(rows), empty_range_(empty_range) {}
  void apply(std::span<const Change> changes) override;

 private:
  TableRows& rows_;
  EmptyKeyRange& empty_range_;
  std::vector<StoredRow> appended_;
  std::vector<StoredRow> replaced_;
  std::vector<std::string_view> removed_;
};

// Notes which windows have changed, for checks and models. A table without any changes as a whole.
class ChangedWindows final : public Applier {
 public:
  ChangedWindows(const RowLayout& layout, const std::optional<Window>& window);
  void apply(std::span<const Change> changes) override;

  WindowSet found;

 private:
  void touch(std::string_view row);

  const RowLayout& layout_;
  const std::optional<Window>& window_;
  std::size_t slot_ = window_ ? layout_.slot_of(window_->column) : 0;
  std::array<Micros, 509> lately_;  // spares most rows a search of the set
};

// Notes which slices have changed, for exports. A row that only moves to another batch counts too.
class ChangedSlices final : public Applier {
 public:
  // Unless they are `wanted`, any change is one to everything.
  ChangedSlices(const RowLayout& layout, const std::optional<Window>& window, bool wanted);
  void apply(std::span<const Change> changes) override;

  SliceSet found;

 private:
  void touch(const StoredRow& row);

  const RowLayout& layout_;
  const std::optional<Window>& window_;
  bool wanted_;
  std::size_t slot_ = window_ ? layout_.slot_of(window_->column) : 0;
  std::vector<Slice> lately_;  // spares most rows a search of the set
};

}  // namespace elek
