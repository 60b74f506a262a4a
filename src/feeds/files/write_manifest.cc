#include "feeds/files/write_manifest.h"

#include <fmt/format.h>
#include "base/hash.h"
#include "base/text.h"
#include "feeds/files/folders/folder.h"
#include "feeds/files/totals.h"

namespace elek {

std::string manifest_for(const Input& input, const File& opened, const std::string& file,
                         const std::vector<std::string>& summed, bool counts_repeats, Session& session) {
  const TableContract& contract = input.contract;
  std::vector<Manifest::Sum> sums;
  for (const std::string& name : summed) {
    sums.push_back({contract.column_named(name, {"--sum"})});
    if (!contract.fields[sums.back().column].column.type.is_numeric())
      throw Error(ErrorKind::usage, name + " is no number, so it has no sum", {},
                  "give --sum a column of numbers");
  }
  for (std::size_t index = 0; summed.empty() && index < contract.fields.size(); ++index) {
    const Column& column = contract.fields[index].column;
    if (column.type.is_numeric() && column.type.kind != Kind::real && column.secrecy != Secrecy::sums &&
        !std::ranges::contains(contract.key, index))
      sums.push_back({index});
  }
  const RowLayout layout = input.layout();
  Totals totals(layout, std::move(sums), counts_repeats, session.resources);
  const Judgement judgement = BatchJudge(input, contract.name, session).judge_file(opened, {file}, totals);
  session.report.warn_of(judgement.warnings);
  if (judgement.hold && judgement.hold->cause != Cause::check)
    throw Error(ErrorKind::input, judgement.hold->message, {file});
  if (judgement.quarantined != 0)
    session.report.warn(fmt::format("{} the contract, and are counted all the same",
                                    counted(judgement.quarantined, "row breaks", "rows break")));
  Manifest manifest = totals.finish();
  if (totals.repeats() != 0)
    session.report.warn(counted(totals.repeats(), "repeated row is", "repeated rows are") + " not counted");
  manifest.sha256 = sha256(opened);
  return to_json(manifest, contract);
}

}  // namespace elek
