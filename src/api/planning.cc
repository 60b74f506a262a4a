#include "api/perform.h"

namespace elek::api {

Report plan(const PlanRequest& /*request*/, const Environment& /*environment*/) { return {}; }

}  // namespace elek::api
