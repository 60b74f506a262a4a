#include "publish/exports/lake/iceberg/iceberg_lake.h"
#include "publish/exports/lake/parquet_folder.h"

namespace elek::lake {
namespace {

std::unique_ptr<Lake> open_lake(const Request& request) {
  return request.settings.catalog ? iceberg::open_lake(request) : open_parquet_folder(request);
}

}  // namespace

extern "C" const LakeModule elek_module{open_lake};

}  // namespace elek::lake
