#pragma once

#include <string>
#include <vector>

#include "format/arrow_data.h"
#include "load/session.h"
#include "load/sifter.h"
#include "pipeline/input.h"

namespace elek {

struct CheckedRows {
  Data accepted;
  Data rejected;
};

struct CheckJob {
  Input input;
  std::vector<std::string> files;  // "-" is standard input, and an s3:// name may be a glob
  std::string accepted;            // files to write, if wanted
  std::string rejects;
  Data data;                    // in place of the files
  CheckedRows* rows = nullptr;  // in place of the files to write
};

// `elek check`: the fates that the files' rows would have in an empty table, in the order given.
void check_files(CheckJob job, Session& session);

// Reads one of a job's files. Any fault of it becomes a hold, whose rows are counted as halted.
std::optional<Sifted> sift_for_check(const CheckJob& job, const Sifter& sifter, const std::string& name,
                                     ChunkSink& sink, TableReport& result, Report& report);

// The way for jobs that need the rows themselves: it loads them into a temporary store.
void check_in_store(const CheckJob& job, Session& session, TableReport& result);

}  // namespace elek
