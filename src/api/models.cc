#include "api/api.h"
#include "api/perform.h"
#include "publish/publish.h"

namespace elek::api {

Report trace(const TraceRequest& request, const Environment& environment) {
  return perform_masked(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    trace_model(*open_existing_store(pipeline, StoreAccess::read, session)->read(), pipeline, request.model,
                request.rows, session.report);
  });
}

Report waive(const WaiveRequest& request, const Environment& environment) {
  return perform_on(request.pipeline, environment, [&](const Pipeline& pipeline, Session& session) {
    require_reason(request.why);
    const auto store = open_existing_store(pipeline, StoreAccess::write, session);
    const auto transaction = store->write();
    elek::waive(*transaction, pipeline, request.check, request.on, request.why, session.report);
    transaction->commit();
  });
}

}  // namespace elek::api
