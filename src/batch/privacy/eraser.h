// Erases a person from a table, and from all that the ledger keeps of it.
#pragma once

#include "batch/privacy/mentions.h"
#include "batch/privacy/row_eraser.h"
#include "results/session.h"

namespace elek {

// Whose rows: those that have one of the tuples in some of the table's columns.
struct Sought {
  std::vector<std::size_t> columns;
  std::set<std::string> tuples;              // each packed, as the table stores it
  std::set<std::vector<std::string>> texts;  // plain, and found in any spelling
};

class Eraser {
 public:
  // `blanked` has names in lower case. Without any, the rows go.
  Eraser(Transaction& transaction, const LoadedTable& table, Sought sought, std::vector<std::string> blanked,
         Session& session);

  void find();
  // Each comes after `find`. The first also records who is to stay out.
  void erase(const std::string& why);
  // For the batches of this table or of a former one.
  void erase_records(const std::string& target, const ForgottenValues& values);

  // What the rows that were found had in some columns, unless someone else's row has it too.
  [[nodiscard]] std::set<std::string> tuples_in(std::span<const std::size_t> columns) const;
  // After `erase`, by column: the records in quarantine that are left with an address of those rows.
  [[nodiscard]] std::map<std::string, std::int64_t> count_records_with_their_addresses() const;
  // With their keys, once those are found.
  [[nodiscard]] const ForgottenValues& values() const { return values_; }
  [[nodiscard]] const Erasure& recorded() const { return erasure_; }
  [[nodiscard]] const Sought& sought() const { return sought_; }
  // Adds the texts of a table's rows that are erased or blanked.
  void note_mentions(const RowLayout& layout, const std::set<std::string>& packed_rows,
                     std::span<const std::string> blanked);

  RowEraser rows;
  Mentions mentions;
  std::int64_t entries = 0;  // of the quarantine
  std::int64_t held = 0;     // rows of stopped batches

 private:
  [[nodiscard]] Digests digests_of_packed(Digests::Form form, std::span<const std::size_t> columns,
                                          const std::set<std::string>& tuples) const;
  [[nodiscard]] Digests digests_of_texts(Digests::Form form,
                                         const std::set<std::vector<std::string>>& texts) const;
  void describe_the_person();
  // With the id of an entry that has the values, and its row unless they have slipped.
  using OnFound = std::function<void(std::int64_t, std::string_view)>;
  void for_each_entry(const ForgottenValues& values, const OnFound& visit) const;
  std::set<std::string> find_rejected_keys();
  void erase_quarantine(const ledger::Batch& batch, const ForgottenValues& values);
  void note_names();

  Transaction& transaction_;
  const LoadedTable& table_;
  const Input& input_ = table_.settings.input;
  const std::string& target_ = table_.settings.subject.target;
  Sought sought_;
  Session& session_;
  Erasure erasure_;
  ForgottenValues values_{input_};
};

// The rows of a table that have one of the tuples.
std::int64_t count_rows_with(Transaction& transaction, const LoadedTable& table, const Sought& sought);

}  // namespace elek
