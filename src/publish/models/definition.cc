#include "publish/models/definition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.h"
#include "base/unicode.h"
#include "publish/models/verbs.h"
#include "types/expr/tokens.h"

namespace elek {

namespace {

// The names that a query reads from, less those that it defines by WITH.
std::vector<std::string> relations_in(std::string_view sql) {
  constexpr std::array<std::string_view, 10> clauses{"select", "where", "group",  "having",    "order",
                                                     "limit",  "union", "except", "intersect", "window"};
  const std::vector<Token> tokens = tokenize(sql);
  std::vector<std::string> names;
  std::vector<std::string> defined;
  std::vector<bool> in_from{false};  // for each open bracket
  bool expects_name = false;
  for (std::size_t index = 0; index + 1 < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const bool is_operator =
        (index >= 1 && tokens[index - 1].is("distinct")) || (index >= 3 && tokens[index - 3].is("extract"));
    const bool starts_from = (token.is("from") && !is_operator) || token.is("join");
    if (token.is("(")) in_from.push_back(expects_name);
    if (token.is(")") && in_from.size() > 1) in_from.pop_back();
    if (starts_from) in_from.back() = true;
    if (std::ranges::any_of(clauses, [&](std::string_view clause) { return token.is(clause); }))
      in_from.back() = false;
    if (tokens[index + 1].is("as") && tokens[index + 2].is("(")) defined.push_back(to_lower(token.text));
    if (expects_name && token.kind != Token::Kind::sign && !tokens[index + 1].is(".") &&
        !tokens[index + 1].is("(") && !token.is("select"))
      names.push_back(to_lower(token.text));
    const bool qualifies = expects_name && (token.is(".") || token.is("[") || tokens[index + 1].is("."));
    expects_name = starts_from || qualifies || (in_from.back() && (token.is(",") || token.is("(")));
  }
  std::erase_if(names, [&](const std::string& name) { return std::ranges::contains(defined, name); });
  return names;
}

class Linker {
 public:
  Linker(const Setting& models, std::span<const Subject> tables) : models_(models), tables_(tables) {
    for (const Subject& table : tables) known_.emplace_back(table.name);
    for (const Setting& model : models.entries()) {
      const auto is_namesake = [&](std::string_view name) { return equal_ignoring_case(name, model.name()); };
      if (std::ranges::any_of(known_, is_namesake) ||
          std::ranges::any_of(tables, is_namesake, &Subject::target))
        model.fail_at_name("another table or model has the name " + in_quotes(model.name()));
      known_.emplace_back(model.name());
    }
  }

  std::vector<ModelDefinition> in_order() {
    for (const Setting& model : models_.entries()) visit(model);
    // A view may hide anything, so a query on one comes after all that does not depend on it, and depends on
    // all of that.
    std::set<std::string> late;
    for (const ModelDefinition& model : ordered_)
      if (reads_unknown(model) ||
          std::ranges::any_of(model.inputs, [&](const std::string& input) { return late.contains(input); }))
        late.insert(model.name);
    std::ranges::stable_partition(ordered_,
                                  [&](const ModelDefinition& model) { return !late.contains(model.name); });
    std::vector<std::string> before(tables_.size());
    std::ranges::transform(tables_, before.begin(), &Subject::name);
    for (ModelDefinition& model : ordered_) {
      if (reads_unknown(model)) model.inputs = before;
      before.push_back(model.name);
    }
    return std::move(ordered_);
  }

 private:
  [[nodiscard]] std::string input_named(const Setting& name) const {
    for (const std::string_view known : known_)
      if (equal_ignoring_case(known, name.text())) return std::string(known);
    name.fail("there is no table or model " + in_quotes(name.text()), suggest(name.text(), known_));
  }

  [[nodiscard]] std::vector<std::string> inputs_of_query(const Setting& query) const {
    const std::vector<std::string> read = relations_in(query.text());
    std::vector<std::string> inputs;
    for (const Subject& table : tables_)
      if (std::ranges::contains(read, to_lower(table.target)) ||
          std::ranges::contains(read, to_lower(split(table.target, '.').back())))
        inputs.push_back(table.name);
    for (const Setting& model : models_.entries())
      if (std::ranges::contains(read, to_lower(model.name()))) inputs.push_back(model.name());
    return inputs;
  }

  [[nodiscard]] bool reads_unknown(const ModelDefinition& model) const {
    return model.query() != nullptr &&
           std::ranges::any_of(relations_in(model.query()->text()), [&](const std::string& name) {
             return std::ranges::none_of(tables_,
                                         [&](const Subject& table) {
                                           return equal_ignoring_case(split(table.target, '.').back(), name);
                                         }) &&
                    std::ranges::none_of(ordered_, [&](const ModelDefinition& other) {
                      return equal_ignoring_case(other.name, name);
                    });
           });
  }

  [[nodiscard]] std::vector<std::string> inputs_of(const Setting& model) const {
    model.allow_only({"from", "steps", "sql", "checks"});
    if (const Setting* query = model.find("sql")) {
      if (model.find("from") != nullptr || model.find("steps") != nullptr)
        query->fail_at_name("a model is either one sql query, or from and steps");
      return inputs_of_query(*query);
    }
    std::vector<std::string> inputs{input_named(model.at("from"))};
    if (const Setting* steps = model.find("steps"))
      for (const Setting& step : steps->items())
        for (const verbs::Verb& verb : verbs::all_verbs())
          if (const Setting* other =
                  verb.reads_another && step.shape() == Setting::Shape::map ? step.find(verb.name) : nullptr)
            inputs.push_back(input_named(*other));
    return inputs;
  }

  void visit(const Setting& model) {
    if (std::ranges::contains(ordered_, model.name(), &ModelDefinition::name)) return;
    if (const auto earlier = std::ranges::find(path_, model.name()); earlier != path_.end())
      model.fail_at_name(fmt::format("these models form a cycle: {} reads {}",
                                     fmt::join(earlier, path_.end(), " reads "), model.name()));
    if (model.name().contains('.')) model.fail_at_name("a model's name cannot have a dot");
    path_.push_back(model.name());
    std::vector<std::string> inputs = inputs_of(model);
    for (const std::string& input : inputs)
      if (const Setting* upstream = models_.find(input)) visit(*upstream);
    path_.pop_back();
    ordered_.push_back({model.name(), model, std::move(inputs)});
  }

  const Setting& models_;
  std::span<const Subject> tables_;
  std::vector<std::string_view> known_;
  std::vector<std::string> path_;
  std::vector<ModelDefinition> ordered_;
};
}  // namespace

std::vector<ModelDefinition> read_models(const Setting& models, std::span<const Subject> tables) {
  return Linker(models, tables).in_order();
}

}  // namespace elek
