#pragma once

#include <string>
#include <vector>

#include "batch/judging/batch_judge.h"
#include "feeds/files/folders/named_files.h"
#include "read/arrow_module.h"
#include "results/session.h"
#include "spec/input.h"

namespace elek {

struct CheckedRows {
  Data accepted;
  Data rejected;
};

struct CheckJob {
  Input input;
  std::vector<std::string> files;  // some of `named`, or else arguments
  std::string accepted;            // files to write, if wanted
  std::string rejects;
  Data data;                    // in place of the files
  CheckedRows* rows = nullptr;  // in place of the files to write
  const NamedFiles* named = nullptr;
};

// `elek check`: the fates that the files' rows would have in an empty table, in the order given.
void check_files(CheckJob job, Session& session);

// Reads one of a job's files. Any fault of it becomes a hold, which is reported here, and nothing is
// returned.
std::optional<Judgement> judge_for_check(const CheckJob& job, const BatchJudge& judge,
                                         const std::string& name, ChunkSink& sink, TableReport& result,
                                         Report& report);

// The way for jobs that need the rows themselves: it loads them into a temporary store.
void check_in_store(const CheckJob& job, Session& session, TableReport& result);

}  // namespace elek
