// For programs that have their rows in memory. Those come and go by Arrow's C stream interface.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "api/api.h"

struct ArrowArrayStream;

namespace elek {

struct ArrowData;
class Shards;

namespace api {

using Data = std::shared_ptr<const ArrowData>;

// Takes the stream over, and calls `between` after each batch. Throws an Error.
Data import_data(ArrowArrayStream* stream, const std::function<void()>& between = [] {});
void export_data(const Data& data, ArrowArrayStream* stream);

struct Checked {
  Report report;
  Data accepted;  // both null after an error
  Data rejected;
};
// Judges `data`, or if that is null the request's files.
Checked check_rows(const CheckRequest& request, const Data& data, const Environment& environment = {});

struct Computed {
  Report report;
  Data rows;
};
// `chain` is YAML or JSON with a model's `steps`, and perhaps a table's `window`.
Computed compute(const std::vector<std::pair<std::string, Data>>& tables, const std::string& chain,
                 const Environment& environment = {});

// One batch on many machines; embed/shards.h has the method. Each call but `conclude` throws an Error.
class ShardedCheck {
 public:
  struct Text {
    std::string name;
    std::string content;
  };
  // `tables` is YAML or JSON with one entry of a pipeline's `tables`.
  ShardedCheck(const Text& contract, const std::string& tables, int doubts);

  Data judge(const Data& rows, bool stored);
  Data settle(const Data& notes, bool is_last);
  // Unless it is 0, all must be judged again with these.
  static int doubts_in(const std::map<std::string, std::int64_t>& counts);
  [[nodiscard]] Report conclude(const Data& sample, const std::map<std::string, std::int64_t>& counts,
                                const std::vector<ReasonCount>& reasons) const;

 private:
  std::shared_ptr<Shards> shards_;
};

}  // namespace api
}  // namespace elek
