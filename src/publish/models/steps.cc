// From a model's list of steps to its plan.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "publish/models/verbs.h"

namespace elek::verbs {
namespace {

std::string spelt_out(const Setting& value) {
  if (value.shape() == Setting::Shape::scalar)
    return replace_all(std::string(trim(value.spelling())), "\n", " ");
  std::vector<std::string> parts;
  if (value.shape() == Setting::Shape::list)
    std::ranges::transform(value.items(), std::back_inserter(parts), spelt_out);
  if (value.shape() == Setting::Shape::map)
    for (const Setting& entry : value.entries()) parts.push_back(entry.name() + " = " + spelt_out(entry));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void apply(Chain& chain, const Setting& step) {
  if (step.shape() == Setting::Shape::scalar && step.text() == "distinct") {
    chain.plan.steps.push_back({.trace = {"distinct"}});
    return distinct(chain, step, step);
  }
  std::vector<std::string_view> keys;
  const Verb* verb = nullptr;
  for (const Verb& known : all_verbs()) {
    keys.push_back(known.name);
    if (!std::ranges::contains(step.entries(), known.name, &Setting::name)) continue;
    if (verb != nullptr)
      step.fail(fmt::format("this step has both {} and {}", verb->name, known.name),
                "start each verb with its own -");
    verb = &known;
  }
  if (verb != nullptr) keys = {verb->name};
  if (verb != nullptr) keys.insert(keys.end(), verb->options.begin(), verb->options.end());
  keys.insert(keys.end(), {"why", "max_drop"});
  step.allow_only(keys);
  if (verb == nullptr)
    step.fail("this step has no verb", suggest("", std::span(keys).first(all_verbs().size())));

  const Setting& value = *std::ranges::find(step.entries(), verb->name, &Setting::name);
  Plan::Step planned{.trace = {std::string(verb->name), spelt_out(value)}};
  for (const std::string_view option : verb->options)
    if (const Setting* given = step.find(option))
      planned.trace.text += fmt::format(" {} {}", option, spelt_out(*given));
  if (const Setting* why = step.find("why")) planned.trace.why = spelt_out(*why);
  if (const Setting* share = step.find("max_drop")) planned.max_drop = share->share();
  if (planned.max_drop > 1) step.at("max_drop").expected("at most 100%");
  chain.plan.steps.push_back(std::move(planned));
  verb->apply(chain, step, value);
}

}  // namespace
}  // namespace elek::verbs

namespace elek {

Plan compile(const ModelDefinition& model, const Catalog& catalog, const Dialect& dialect, const Part& part) {
  Chain chain(catalog.at(to_lower(model.inputs[0])), catalog, dialect, part);
  const Setting* listed = model.setting.find("steps");
  const std::span<const Setting> steps = listed != nullptr ? listed->items() : std::span<const Setting>();
  constexpr std::size_t steps_max = 100;
  if (steps.size() > steps_max)
    listed->fail(fmt::format("a model has at most {} steps", steps_max), "split it in two");
  for (const Setting& step : steps)
    chain.diffs_left += step.shape() == Setting::Shape::map && step.find("diff") != nullptr ? 1 : 0;
  chain.plan.reach = chain.diffs_left;
  for (const Setting& step : steps) verbs::apply(chain, step);
  if (!chain.groups.empty())
    steps.back().fail("the chain ends while its rows are grouped", "follow group by summarize or take");
  return std::move(chain).finish(model.name);
}

}  // namespace elek
