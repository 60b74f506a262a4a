#pragma once

#include "results/session.h"
#include "spec/pipeline.h"

namespace elek {

struct ShowJob {
  std::string table;
  std::string as_of;
  std::string since;
  std::string sender;  // of a batch that one of those names
  std::string out;
  std::int64_t limit = 0;  // of the rows in the report
};

// `elek show`. It only reads.
void show(const Pipeline& pipeline, const ShowJob& job, Session& session);

}  // namespace elek
