// A plan that asks no store and no source.
#pragma once

#include "commands/plan/forecast.h"
#include "results/session.h"
#include "spec/pipeline.h"
#include "store/store.h"

namespace elek {

// It needs no variable to be set. Of `databases` it knows only the tables that have a contract.
Pipeline open_offline(const std::filesystem::path& file, Report& report);

// An empty one in memory, with all its tables. It throws if a model or check does not fit them.
std::unique_ptr<Store> store_for(const Pipeline& pipeline, const Resources& resources);

// Against a store that `earlier` has filled with any rows. Without one, it tells only whether the files make
// sense.
std::vector<Forecast> plan_offline(const Pipeline& pipeline, const Pipeline* earlier, Session& session);

}  // namespace elek
