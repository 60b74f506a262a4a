#include "batch/gate/model_gate.h"

#include <fmt/format.h>

#include "batch/gate/fingerprint.h"
#include "ledger/publishing/changes.h"
#include "types/expr/typing.h"

namespace elek {

bool ModelGate::prepare(const Subject& subject) {
  std::string shape = "model";
  for (const Column& column : subject.columns)
    shape += fmt::format(" {} {}", quote_name(column.name), column.type.name());
  const bool same_shape = ledger::definition_of(transaction_, name_).starts_with(shape + ';');
  ledger::define(transaction_, name_,
                 shape + ';' + (subject.window ? subject.window->definition(subject.columns) : ""));
  if (same_shape && transaction_.has_table(name_)) return false;
  transaction_.reset_model(name_, subject.columns);
  return true;
}

std::optional<Type> ModelGate::type_of(const std::string& column) const {
  const std::string definition = ledger::definition_of(transaction_, name_);
  const std::string named = ' ' + quote_name(column) + ' ';
  const std::size_t at = definition.find(named);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(definition).substr(at + named.size());
  return Type::named(rest.substr(0, rest.find_first_of(" ;")));
}

void ModelGate::outdate() { ledger::define(transaction_, name_, "model to be made anew"); }

std::vector<StagedQuery::Tally> ModelGate::replace_windows(const Subject& subject, const WindowSet& windows,
                                                           const StagedQuery& query) {
  transaction_.execute("DELETE FROM " + table_ +
                       (windows.all() ? ""
                                      : " WHERE " + transaction_.dialect().sql(typing::in_windows(
                                                        subject.columns, subject.window.value(), windows))));
  ledger::note_changes(transaction_, name_, windows, SliceSet::of_windows(subject.window, windows));
  return transaction_.insert_counted(table_, query);
}

void ModelGate::refill(const std::string& temporary, const std::string& order_by) {
  const std::string rows = transaction_.dialect().temporary(temporary);
  transaction_.execute("DELETE FROM " + table_);
  transaction_.execute(fmt::format("INSERT INTO {} SELECT * FROM {} AS l{}", table_, rows, order_by));
  transaction_.execute("DROP TABLE " + rows);
}

std::int64_t ModelGate::replace_all(const std::string& temporary) {
  refill(temporary, "");
  const ledger::Fingerprint digest = digest_rows(transaction_, table_);
  ledger::write_subject(transaction_, name_, {.fingerprint = digest});
  ledger::note_changes(transaction_, name_, WindowSet::everything());
  return digest.rows;
}

void ModelGate::reorder(const std::string& order_by) {
  transaction_.execute("CREATE TEMP TABLE _elek_unordered AS SELECT * FROM " + table_);
  refill("_elek_unordered", order_by);
}

std::int64_t ModelGate::delete_rows_with(const std::string& column, const std::string& text) {
  const std::string rows = fmt::format("FROM {} WHERE CAST({} AS TEXT) = ?", table_, quote_name(column));
  const std::int64_t count = transaction_.integer("SELECT count(*) " + rows, {text});
  transaction_.execute("DELETE " + rows, {text});
  outdate();
  return count;
}

void ModelGate::empty() {
  transaction_.execute("DELETE FROM " + table_);
  outdate();
}

}  // namespace elek
