#include <fmt/format.h>
#include "base/unicode.h"
#include "format/writer.h"
#include "ledger/format.h"
#include "load/apply.h"
#include "load/check_files.h"
#include "load/merger.h"

namespace elek {

namespace {

void load_file(const CheckJob& job, Transaction& transaction, const LoadedTable& table, ledger::Batch batch,
               Session& session, TableReport& result) {
  Intake::Plan plan{table.layout, table.may_reject_later(), false};
  for (std::size_t slot = 0; table.layout.keyless() && slot < table.layout.compared().size(); ++slot)
    plan.hashed.push_back(table.layout.key().size() + slot);
  Intake intake(std::move(plan), session.resources);
  const auto sifted = sift_for_check(job, Sifter(table.settings.input, result.name, session), batch.name,
                                     intake, result, session.report);
  if (!sifted) return;

  // A name may be given twice, and is another file each time.
  const ledger::FilePosition position{.id = *batch.file_date};
  ledger::open_batch(transaction, position, 0, batch);
  Merged merged = apply_intake(transaction, table, batch, intake, *sifted, {}, session);
  // What needs no store has been counted already.
  merged.counts.received = 0;
  merged.counts[Fate::quarantined] -= sifted->quarantined;
  merged.counts.repaired -= sifted->repaired;
  result.counts += merged.counts;
  result.reasons.add(merged.reasons);
}

void write_accepted(Transaction& transaction, const Subject& subject, Writer& writer) {
  transaction.select(fmt::format("SELECT {} FROM {} ORDER BY _elek_batch, _elek_line",
                                 quote_names(subject.columns), transaction.dialect().table(subject.target)),
                     types_of(subject.columns), [&](std::span<const Value> row) { writer.write(row); });
  writer.finish();
}

void write_rejects(Transaction& transaction, Writer& writer) {
  transaction.query(
      "SELECT batch, line, fate, reasons, raw FROM elek_quarantine ORDER BY batch_id, line", {},
      [&](SqlRow row) {
        const auto as_text = [](std::string_view bytes) {
          return is_utf8(bytes) ? std::string(bytes) : printable(bytes);
        };
        writer.write(std::array{Value::text(as_text(row[0].bytes())), Value::exact(row[1].integer()),
                                Value::text(row[2].bytes()), Value::text(row[3].bytes()),
                                Value::text(as_text(row[4].bytes()))});
      });
  writer.finish();
}
}  // namespace

void check_in_store(const CheckJob& job, Session& session, TableReport& result) {
  const TableContract& contract = job.input.contract;
  TableSettings settings{.subject = {contract.name, contract.physical_name, contract.columns()},
                         .input = job.input};
  const auto open = [&](const std::string& path, Data CheckedRows::* kept, std::vector<Column> columns,
                        Audience audience) {
    if (job.rows != nullptr) return open_data_writer(job.rows->*kept, std::move(columns));
    return path.empty() ? nullptr : open_writer(path, std::move(columns), audience);
  };
  const auto accepted =
      open(job.accepted, &CheckedRows::accepted, settings.subject.columns, Audience::programs);
  const auto rejects = open(
      job.rejects, &CheckedRows::rejected,
      {{"batch"}, {"line", {Kind::integer}}, {"fate"}, {"reasons", {Kind::json}}, {"raw"}}, Audience::people);

  const auto store = open_store({}, StoreAccess::write, session.resources);
  const auto transaction = store->write();
  ledger::prepare(*transaction);
  const LoadedTable table = prepare_table(*transaction, settings, session.report);
  const CheckContext context{*transaction, settings.subject};
  for (const TableCheck& rule : contract.checks) {
    try {
      const auto check = make_check(rule);
      check->validate(context);
      settings.checks.push_back(check);
    } catch (const Error& error) {
      // The query may be right for the real store, with its other tables and its dialect.
      if (error.kind() != ErrorKind::usage) throw;
      result.not_enforced.push_back({rule.place, "", "sql", false, error.what()});
    }
  }

  Micros order = 0;
  for (const std::string& name : job.files)
    load_file(job, *transaction, table,
              {.table_id = table.entry.id,
               .name = name,
               .file_date = ++order,
               .generation = table.entry.generation},
              session, result);
  for (const auto& check : settings.checks)
    std::ranges::move(check->evaluate(context), std::back_inserter(session.report.checks));
  if (accepted) write_accepted(*transaction, settings.subject, *accepted);
  if (rejects) write_rejects(*transaction, *rejects);
}

}  // namespace elek
