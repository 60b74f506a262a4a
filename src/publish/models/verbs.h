// The list of verbs.
#pragma once

#include "publish/models/chain.h"

namespace elek::verbs {

// Each takes its whole step, and the value under its own key.
void filter(Chain& chain, const Setting& step, const Setting& value);
void derive(Chain& chain, const Setting& step, const Setting& value);
void select(Chain& chain, const Setting& step, const Setting& value);
void group(Chain& chain, const Setting& step, const Setting& value);
void summarize(Chain& chain, const Setting& step, const Setting& value);
void sort(Chain& chain, const Setting& step, const Setting& value);
void take(Chain& chain, const Setting& step, const Setting& value);
void distinct(Chain& chain, const Setting& step, const Setting& value);
void join(Chain& chain, const Setting& step, const Setting& value);
void diff(Chain& chain, const Setting& step, const Setting& value);

struct Verb {
  std::string_view name;
  void (*apply)(Chain&, const Setting& step, const Setting& value);
  std::vector<std::string_view> options;
  bool reads_another = false;  // its value names a table or model
};

inline const std::vector<Verb>& all_verbs() {
  static const std::vector<Verb> all{{"filter", filter},
                                     {"derive", derive},
                                     {"select", select},
                                     {"group", group},
                                     {"summarize", summarize},
                                     {"sort", sort},
                                     {"take", take},
                                     {"distinct", distinct},
                                     {"join", join, {"by", "how"}, true},
                                     {"diff", diff, {"by", "as"}}};
  return all;
}

// The name that a step gives to a new column.
std::string column_name(const std::string& name, const Place& place);

}  // namespace elek::verbs
