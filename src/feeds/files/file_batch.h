#pragma once

#include "batch/writing/versioned_batch.h"
#include "feeds/files/moves.h"
#include "feeds/files/pending.h"

namespace elek {

// One version of one file, held against its manifest if it has one.
class FileBatch final : public VersionedBatch {
 public:
  // `unwritten` is called if the file has bytes that are loaded, or changes while it is read. Only in
  // the second case is it not done.
  FileBatch(Destination to, const FileSettings& files, PendingFile& pending, std::function<void()> unwritten,
            Moves* moves = nullptr);

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override;
  bool is_intact() override;
  bool is_small() override;
  void done(const BatchOutcome* outcome) override;

 private:
  // Returns the fault of a file that cannot be opened.
  std::optional<Error> open();
  // A new version has the place of the last, and may mend its last row.
  void follow_last_version(const File& file);
  void look_at_name(Judgement& judgement) const;
  // For a sheet, whose workbook may have been one batch before the source had a pattern of sheets.
  void look_for_its_workbook(Judgement& judgement) const;
  // `file` is null if only the manifest has come.
  Judgement judge_with_manifest(const BatchJudge& judge, const File* file, ChunkSink& sink) const;

  const FileSettings& files_;
  PendingFile& pending_;
  std::function<void()> unwritten_;
  Moves* moves_;
  std::optional<File> opened_;
  bool is_changing_ = false;
};

}  // namespace elek
