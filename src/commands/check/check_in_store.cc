#include <fmt/format.h>
#include <ranges>
#include "base/unicode.h"
#include "batch/loading/preparation.h"
#include "batch/writing/batch_writer.h"
#include "commands/check/check_files.h"
#include "ledger/format.h"
#include "ledger/quarantine/quarantine.h"
#include "publish/checks/check.h"
#include "read/writer.h"
#include "types/line.h"

namespace elek {

namespace {

// A name may be given twice, and is another file each time.
class CheckedFile final : public PendingBatch {
 public:
  CheckedFile(Destination to, const CheckJob& job, const std::string& name, std::int64_t order)
      : to_(to), job_(job) {
    entry = {.table_id = to.table.entry.id, .name = name, .file_date = order};
  }

  std::optional<Judgement> read(const BatchJudge& judge, ChunkSink& sink) override {
    return judge_for_check(job_, judge, entry.name, sink, to_.result, to_.session.report);
  }
  bool claim(LedgerPort& ledger) override {
    entry.file_id = *entry.file_date;
    ledger::open_batch(ledger, 0, "", 0, entry);
    return true;
  }
  void advance(LedgerPort& /*ledger*/, const Merged& /*merged*/) override {}

 private:
  Destination to_;
  const CheckJob& job_;
};

void load_files(const CheckJob& job, Destination to, Transaction& transaction) {
  const BatchJudge judge(job.input, to.result.name, to.session);
  for (const auto [index, name] : std::views::enumerate(job.files)) {
    CheckedFile file(to, job, name, index + 1);
    BatchWriter writer(to, file);
    if (!writer.read(judge)) continue;
    Gate gate(transaction, to.table, to.session.resources);
    const BatchOutcome outcome = writer.write_within(gate).value();
    gate.finish();
    ++to.result.batches.committed;
    to.result.counts += outcome.counts;
    to.result.reasons.add(outcome.reasons);
    to.result.repairs += outcome.repairs;
    report_batch_checks(outcome.checks, to.session.report);
  }
}

void write_accepted(Transaction& transaction, const Subject& subject, Writer& writer) {
  transaction.select(fmt::format("SELECT {} FROM {} ORDER BY _elek_batch, _elek_line",
                                 quote_names(subject.columns), transaction.dialect().table(subject.target)),
                     types_of(subject.columns), [&](std::span<const Value> row) { writer.write(row); });
  writer.finish();
}

void write_rejects(LedgerPort& ledger, const LoadedTable& table, Writer& writer) {
  const auto as_text = [](std::string_view bytes) {
    return is_utf8(bytes) ? std::string(bytes) : printable(bytes);
  };
  for (const ledger::Batch& batch : ledger::batches_of_table(ledger, table.entry.id))
    ledger::select_entries(ledger, batch.id, {}, [&](const ledger::Entry& entry) {
      writer.write(std::array{Value::text(as_text(batch.name)), Value::exact(record_line(entry.line)),
                              Value::text(name_of(entry.fate)), Value::text(entry.reasons),
                              table.input.protection ? Value{} : Value::text(as_text(entry.raw))});
    });
  writer.finish();
}
}  // namespace

void check_in_store(const CheckJob& job, Session& session, TableReport& result) {
  const TableContract& contract = job.input.contract;
  TableSettings settings{.subject = {contract.name, contract.physical_name, contract.columns()},
                         .input = job.input,
                         .undo_for = 0,
                         .on_error = OnError::quarantine};
  const auto open = [&](const std::string& path, Data CheckedRows::* kept, std::vector<Column> columns,
                        Audience audience) {
    if (job.rows != nullptr)
      return module<ArrowModule>().open_data_writer(job.rows->*kept, std::move(columns));
    return path.empty() ? nullptr : open_writer(path, std::move(columns), audience);
  };
  const auto accepted =
      open(job.accepted, &CheckedRows::accepted, settings.subject.columns, Audience::programs);
  const auto rejects = open(job.rejects, &CheckedRows::rejected,
                            {{"batch"},
                             {"line", {Kind::integer}},
                             {"fate"},
                             {"reasons", {Kind::json}},
                             {"raw", {}, job.input.masking.secrecy()}},
                            Audience::people);

  const auto store = open_store({}, StoreAccess::write, session.resources);
  const auto transaction = store->write();
  ledger::prepare(*transaction);
  const LoadedTable table = prepare_table(*transaction, settings, session);
  const CheckContext context{*transaction, settings.subject};
  Checks checks;
  for (const TableCheck& rule : contract.checks) {
    try {
      const auto check = make_check(rule);
      check->validate(context);
      checks.push_back(check);
    } catch (const Error& error) {
      // The query may be right for the real store, with its other tables and its dialect.
      if (error.kind() != ErrorKind::usage) throw;
      result.not_enforced.push_back({rule.place, "", "sql", false, error.what()});
    }
  }

  load_files(job, {*store, table, 0, session, result}, *transaction);
  for (const auto& check : checks)
    std::ranges::move(check->evaluate(context), std::back_inserter(session.report.checks));
  if (accepted) write_accepted(*transaction, settings.subject, *accepted);
  if (rejects) write_rejects(*transaction, table, *rejects);
}

}  // namespace elek
