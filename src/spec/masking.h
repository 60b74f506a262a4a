// The one decision on what a table's messages may quote. A table is private if it has `protect` or a
// classified column. No value of any of its columns then leaves the store, as a row may have slipped by a
// cell.
#pragma once

#include "base/yaml/setting.h"
#include "results/report.h"
#include "spec/contract/contract.h"

namespace elek {

// Raises all columns to at least this.
void keep_secret(TableContract& contract, Secrecy secrecy);

// Messages are worded with `shown`. This catches those that were not: a library's or a server's, and those
// that the ledger has kept from before a column was classified.
class Masking {
 public:
  Masking() = default;
  // What the contract and these settings say may be quoted.
  Masking(const TableContract& contract, std::initializer_list<const Setting*> settings);

  explicit operator bool() const { return is_private; }
  [[nodiscard]] Secrecy secrecy() const { return is_private ? Secrecy::values : Secrecy::none; }
  [[nodiscard]] std::string operator()(std::string message) const;
  // For reasons as the quarantine stores them.
  [[nodiscard]] std::string of_reasons(std::string_view json) const;
  void apply(ReasonTally& reasons) const;
  void apply(Hold& hold) const;
  void apply(CheckResult& check) const;

  // Runs the step, and masks an Error that ends it.
  [[nodiscard]] decltype(auto) around(const auto& step) const {
    try {
      return step();
    } catch (const Error& error) {
      const std::string masked = (*this)(error.what());
      if (masked == error.what()) throw;
      throw Error(error.kind(), masked, error.place(), error.hint());
    }
  }

  bool is_private = false;

 private:
  void note_words(const Field& field);
  void note_words(const Setting& setting);

  std::string own_words_ = R"("." ",")";  // as elek's hints quote them
};

}  // namespace elek
