#pragma once

#include "base/yaml/setting.h"
#include "commands/init/draft/given_merging.h"
#include "results/session.h"

namespace elek {

struct InitJob {
  std::filesystem::path pipeline;
  std::string store;
  std::vector<std::string> files;
  Setting source;                   // keys of `source` that the user gave
  std::vector<std::string> tables;  // of a database or tap
  std::string tap;                  // its command
  std::string config;
  GivenMerging merging;
  bool adds = false;
  bool is_tight = false;
  bool is_dry_run = false;
};

// `elek init`: writes a contract for each kind of sample, and a pipeline that loads them.
void draft_project(const InitJob& job, Session& session);

}  // namespace elek
