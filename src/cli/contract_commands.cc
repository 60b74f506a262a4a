// init, contract lint and contract diff.

#include "cli/present.h"
#include "cli/source_options.h"

namespace elek::cli {

namespace {

Command init_command() {
  const auto request = std::make_shared<api::InitRequest>();
  return {"init", "Draft a contract and a pipeline from sample files, a database or a Singer tap",
          "It never overwrites a file, and changes a pipeline only with --add.\n\nExamples:\n  elek init "
          "data/*.csv && elek run\n  elek init "
          "postgresql://reader@app/shop --table orders\n  elek init --tap tap-github --config github.json",
          with_source_options(
              {{"FILE", "",
                "Samples, of which those with other columns become other tables; or a database's URL or file",
                &request->files},
               {"--tap", "COMMAND", "A Singer tap to draft from, in place of files", &request->tap},
               {"--config", "FILE", "The tap's config", &request->config},
               {"--table", "NAME,...", "Only these tables of the database, or streams of the tap",
                Option::Each([request = request.get()](const std::string& names) {
                  request->tables.push_back(names);
                })},
               {"--add", "", "Add tables to the pipeline that exists", &request->add},
               {"--tight", "", "Make errors of the rules that would only warn", &request->tight},
               {"--key", "COLUMN,...|none", "The columns that identify a row, in place of a guess",
                &request->key},
               {"--on-change", "conflict|update", "What a known key with other values means",
                &request->on_change},
               {"--replace", "none|file|table", "What a file replaces; table takes each for a snapshot",
                &request->replace},
               {"--dry-run", "", "Say what would be drafted, and write nothing", &request->dry_run}},
              request->settings),
          [request](const Invocation& invocation) {
            request->pipeline = invocation.pipeline.file;
            request->store = invocation.pipeline.store;
            return perform(invocation, std::bind_front(api::init, *request));
          }};
}

Command lint_command() {
  const auto contract = std::make_shared<std::string>();
  return {"contract lint",
          "Say whether a contract is valid, and which rules elek enforces",
          "It exits 2 if the contract is wrong.\n\nExample:\n  elek contract lint orders.odcs.yaml",
          {{"FILE", "", "An ODCS contract", contract.get(), true}},
          [contract](const Invocation& invocation) {
            return perform(invocation, std::bind_front(api::lint_contract, *contract));
          }};
}

Command diff_command() {
  const auto request = std::make_shared<api::DiffRequest>();
  return {
      "contract diff",
      "Say whether a new contract is compatible with each old one",
      "backward: the new contract accepts all that the old ones did.\n"
      "forward:  the old ones accept all that the new one does.\n"
      "full:     both. It exits 1 on a breaking change.\n\n"
      "Avro schemas are .avsc files, or subject:NAME and subject:NAME@VERSION in a registry. As there, only\n"
      "the last old one counts unless the mode ends in _transitive.\n\n"
      "Examples:\n  elek contract diff v1.yaml v2.yaml v3.yaml --mode full\n"
      "  elek contract diff subject:orders-value next.avsc --registry http://localhost:8081",
      {{"CONTRACT", "", "The old contracts, and then the new one", &request->contracts, true},
       {"--mode", "backward|forward|full", "The default is backward, or a subject's own level",
        &request->mode},
       {"--registry", "URL", "The schema registry that has the subjects", &request->registry},
       {"--junit", "OUT.xml", "Write the result as JUnit XML", &request->junit}},
      [request](const Invocation& invocation) {
        return perform(invocation, std::bind_front(api::diff_contracts, *request));
      }};
}
}  // namespace

std::vector<Command> contract_commands() {
  return {init_command(),
          {"contract", "Lint a contract, or compare versions of one",
           "Example:\n  elek contract lint orders.odcs.yaml"},
          lint_command(),
          diff_command()};
}

}  // namespace elek::cli
