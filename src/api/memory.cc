#include "api/memory.h"

#include "api/flags.h"
#include "api/perform.h"
#include "commands/check/check_files.h"
#include "commands/embed/frame.h"
#include "commands/embed/shards.h"

namespace elek::api {

Data import_data(ArrowArrayStream* stream, const std::function<void()>& between) {
  return module<ArrowModule>().import_data(stream, between);
}

void export_data(const Data& data, ArrowArrayStream* stream) {
  module<ArrowModule>().export_data(data, stream);
}

Checked check_rows(const CheckRequest& request, const Data& data, const Environment& environment) {
  CheckedRows rows;
  Report report = perform(environment, [&](Session& session) {
    const NamedFiles named(request.files, settings_from_flags(request.settings));
    check_files({.input = input_for(request, session),
                 .files = named.names(),
                 .data = data,
                 .rows = &rows,
                 .named = &named},
                session);
  });
  return {std::move(report), rows.accepted, rows.rejected};
}

Computed compute(const std::vector<std::pair<std::string, Data>>& tables, const std::string& chain,
                 const Environment& environment) {
  Data rows;
  Report report = perform(
      environment, [&](Session& session) { rows = compute_frame(tables, parse_yaml(chain, ""), session); });
  return {std::move(report), rows};
}

ShardedCheck::ShardedCheck(const Text& contract, const std::string& tables, int doubts)
    : shards_(std::make_shared<Shards>(read_contract(parse_yaml(contract.content, contract.name)),
                                       parse_yaml(tables, "").entries().front(), Doubts::of_bits(doubts))) {}

Data ShardedCheck::judge(const Data& rows, bool stored) { return shards_->judge(rows, stored); }

Data ShardedCheck::settle(const Data& notes, bool is_last) { return shards_->settle(notes, is_last); }

int ShardedCheck::doubts_in(const std::map<std::string, std::int64_t>& counts) {
  return Shards::doubts_in({counts}).bits();
}

Report ShardedCheck::conclude(const Data& sample, const std::map<std::string, std::int64_t>& counts,
                              const std::vector<ReasonCount>& reasons) const {
  Shards::Totals totals{counts};
  for (const ReasonCount& reason : reasons) totals.reasons.add(reason);
  return perform({}, [&](Session& session) { shards_->conclude(sample, totals, session); });
}

}  // namespace elek::api
