// Plain names for tables and columns, from what their senders call them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace elek {

struct SampleColumn {
  std::string name;
  std::vector<std::string> originals;
  std::string path;  // into a nested value, if that is where it is
};

// "Price (€)" is price, and "Growth %" growth_pct. Empty if nothing is left.
std::string plain_name(std::string_view original);

// Gives each column a plain name of its own, and keeps only the originals that this name would not find.
void name_columns(std::vector<SampleColumn>& columns);

// Each column's name, and then its originals.
std::vector<std::vector<std::string>> labels_of(const std::vector<SampleColumn>& columns);

}  // namespace elek
