#pragma once

#include "publish/models/definition.h"
#include "results/audit.h"

namespace elek {

// Holds a model against what its steps give now, or a `sql` model against what its query gave last. If the
// model is up to date, it joins the catalog.
Audited audit_model(Transaction& transaction, const ModelDefinition& model, Catalog& catalog);

}  // namespace elek
