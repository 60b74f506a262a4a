// A table of `databases` as the ledger keeps it, and how that follows its source.
#pragma once

#include "commands/copy/source_tables.h"

namespace elek {

struct CopyRecord {
  struct Column {
    std::string name;
    std::string type;
    bool is_array = false;
  };

  static CopyRecord parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  // Takes in what has changed, if that loses nothing or is accepted; else it notes the change. `contract` is
  // the user's own, which then decides on the columns; or null.
  void follow(const SourceTable& source, const TableContract* contract, bool is_accepted);
  void lose_source(bool is_accepted);
  // Of its columns alone.
  [[nodiscard]] TableContract contract() const;

  std::string name;  // in the pipeline
  std::vector<Column> columns;
  std::vector<std::string> key;
  std::vector<SourceTable::Link> links;
  bool has_a_log = false;
  // These are as in CopiedTable.
  std::vector<std::string> left_out;
  std::string shape;
  std::string change;
  std::string rename;
  bool is_gone = false;
};

}  // namespace elek
