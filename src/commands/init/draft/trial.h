// Tries drafts on their samples, by the very contracts and pipeline that would be written.
#pragma once

#include "batch/judging/batch_judge.h"
#include "commands/init/draft/draft.h"

namespace elek {

// How the draft reads a file.
Input input_of(const Draft& draft);

// Judges one sample. Its rows go to the sink.
Judgement judge_sample(const Draft& draft, const Input& input, const std::string& file, ChunkSink& sink,
                       Session& session);

// The fates that `elek check` gives these files' rows.
Counts check_samples(const Draft& draft, std::span<const std::string> files, Session& session);

// Loads the samples, and no other file, into a store that is then thrown away, and reports what became of
// them. `folder` is the pipeline's.
void report_trial(const std::vector<Draft>& drafts, const std::filesystem::path& folder, Session& session);

}  // namespace elek
