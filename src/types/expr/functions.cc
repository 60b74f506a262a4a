#include "types/expr/functions.h"

#include <fmt/format.h>
#include "base/text.h"
#include "base/unicode.h"
#include "types/expr/regexp.h"
#include "types/expr/typing.h"

namespace elek::typing {

namespace {

using Args = std::vector<Expr>;
constexpr Type integer{Kind::integer};
constexpr Type real{Kind::real};

struct Function {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  Expr (*make)(std::string_view name, Args& args);
};

template <Op Operation, Kind Result = Kind::text>
Expr on_texts(std::string_view name, Args& args) {
  for (Expr& arg : args) arg = require(std::move(arg), Kind::text, name);
  return node(Operation, {Result}, std::move(args));
}

Expr substring(std::string_view name, Args& args) {
  if (name == "left") args.insert(args.begin() + 1, Expr::integer(1));
  if (args.size() == 2) args.push_back(Expr::integer(std::numeric_limits<std::int32_t>::max()));
  if (args[1].op == Op::literal && !args[1].untyped && args[1].number.integer() < 1)
    refuse("characters are counted from 1");
  return node(Op::substr, {},
              {require(args[0], Kind::text, name), require(args[1], Kind::integer, name),
               require(args[2], Kind::integer, name)});
}

Expr right(std::string_view name, Args& args) {
  const Expr skipped =
      arithmetic(Op::subtract, call("length", {args[0]}), require(args[1], Kind::integer, name));
  return call("substr", {args[0], arithmetic(Op::add, skipped, Expr::integer(1))});
}

Expr finds(std::string_view name, Args& args) {
  return comparison(name == "contains" ? Op::at_most : Op::equal,
                    {Expr::integer(1), on_texts<Op::position, Kind::integer>(name, args)});
}

// Unlike ||, it passes over nulls.
Expr concatenate(std::string_view /*name*/, Args& args) {
  for (Expr& arg : args) arg = choice(Op::coalesce, {cast(std::move(arg), {}), Expr::string("")});
  return *std::ranges::fold_left_first(
      args, [](Expr a, Expr b) { return node(Op::concat, {}, {std::move(a), std::move(b)}); });
}

Expr rounded(std::string_view name, Args& args) {
  Expr value = require_number(args[0], name);
  const Expr places = args.size() == 2 ? args[1] : Expr::integer(0);
  if (places.op != Op::literal || places.type != integer || places.number.exact() < 0 ||
      places.number.exact() > 15)
    refuse("round needs a number of places from 0 to 15, written out");
  if (value.type == real) return node(Op::round, real, {value, places});
  const auto scale = static_cast<int>(places.number.integer());
  if (scale >= value.type.scale) return value;
  return cast(value, {Kind::decimal, value.type.precision - value.type.scale + 1 + scale, scale});
}

Expr whole(std::string_view name, Args& args) {
  Expr value = require_number(args[0], name);
  if (value.type != real && value.type.scale == 0) return value;
  const Type type =
      value.type == real ? real : Type{Kind::decimal, value.type.precision - value.type.scale + 1, 0};
  return node(name == "floor" ? Op::floor : Op::ceil, type, {value});
}

Expr absolute(std::string_view name, Args& args) {
  const Expr value = require_number(args[0], name);
  return choice(Op::choose, {comparison(Op::less, {value, Expr::integer(0)}),
                             arithmetic(Op::subtract, Expr::integer(0), value), value});
}

Expr extreme(std::string_view name, Args& args) {
  return *std::ranges::fold_left_first(args, [&](const Expr& a, const Expr& b) {
    if (a.untyped || b.untyped) return a.untyped ? b : a;
    const Args alike = comparison(Op::less, {a, b}).args;
    return node(name == "least" ? Op::least : Op::greatest, alike[0].type, alike);
  });
}

Expr null_if(std::string_view /*name*/, Args& args) {
  return choice(Op::choose, {comparison(Op::equal, args), Expr::null(), args[0]});
}

Expr part(std::string_view name, Args& args) {
  const bool of_day = name == "hour" || name == "minute";
  if (!of_day || args[0].type.kind != Kind::time) args[0] = require_moment(std::move(args[0]), name);
  return node(Op::part, integer, {Expr::string(name), args[0]});
}

std::string unit_of(const Expr& arg) {
  if (arg.op != Op::literal || arg.type.kind != Kind::text)
    refuse("the unit must be written out, such as 'day'");
  return to_lower(arg.text);
}

Expr written_out(const Expr& arg, Kind kind, std::string_view name, std::string_view what) {
  if (arg.op != Op::literal || arg.type.kind != kind || arg.untyped)
    refuse(fmt::format("{} needs its {} written out", name, what));
  return arg;
}

Expr split_part(std::string_view name, Args& args) {
  const Expr delimiter = written_out(args[1], Kind::text, name, "delimiter");
  const Expr place = written_out(args[2], Kind::integer, name, "number");
  if (delimiter.text.empty()) refuse("split_part needs a delimiter that is not empty");
  if (place.number.integer() == 0 || place.number.exact() > 1'000'000 || place.number.exact() < -1'000'000)
    refuse("parts are counted from 1, or from -1 at the end, up to a million");
  return node(Op::split_part, {}, {require(args[0], Kind::text, name), delimiter, place});
}

Expr extraction(std::string_view name, Args& args) {
  const Expr pattern = written_out(args[1], Kind::text, name, "pattern");
  const int groups = regexp::count_groups(pattern.text);
  const Expr group = args.size() == 3 ? written_out(args[2], Kind::integer, name, "group")
                                      : Expr::integer(std::min(groups, 1));
  if (group.number.integer() < 0 || group.number.integer() > groups)
    refuse("the pattern has " + counted(groups, "group"), "0 stands for the whole match");
  return node(Op::regexp_extract, {}, {require(args[0], Kind::text, name), pattern, group});
}

Expr replacement(std::string_view name, Args& args) {
  const Expr pattern = written_out(args[1], Kind::text, name, "pattern");
  const Expr rewrite = written_out(args[2], Kind::text, name, "replacement");
  regexp::verify_replacement(pattern.text, rewrite.text);
  if (args.size() == 4 && written_out(args[3], Kind::text, name, "flags").text != "g")
    refuse("regexp_replace replaces every match, and takes no flag but 'g'",
           "start the pattern with (?i) for any letter case");
  return node(Op::regexp_replace, {}, {require(args[0], Kind::text, name), pattern, rewrite});
}

// No store computes it, as only a derived column has `_file`.
Expr partition(std::string_view name, Args& args) {
  if (args[0].op != Op::column || args[0].text != "_file")
    refuse("partition reads a file's name, so its first argument is _file");
  return node(Op::partition, {}, {args[0], written_out(args[1], Kind::text, name, "column")});
}

Expr truncated(std::string_view name, Args& args) {
  constexpr std::array<std::string_view, 5> units{"hour", "day", "week", "month", "year"};
  const std::string unit = unit_of(args[0]);
  if (!std::ranges::contains(units, unit))
    refuse("date_trunc has no unit " + in_quotes(unit), suggest(unit, units));
  const Expr moment = require_moment(args[1], name);
  return node(Op::truncate, moment.type, {Expr::string(unit), moment});
}

Expr difference(std::string_view name, Args& args) {
  const auto moment = [&](const Expr& arg) { return cast(require_moment(arg, name), {Kind::timestamp}); };
  return node(Op::elapsed, integer,
              {moment(args[1]), moment(args[2]), Expr::integer(unit_length(unit_of(args[0])))});
}

Expr aggregate(std::string_view name, Args& args) {
  if (std::ranges::any_of(args, &Expr::has_aggregate))
    refuse("one aggregate cannot lie inside another", "summarize twice");
  if (name == "count") return node(Op::count, integer, args);
  if (name == "count_distinct") return node(Op::count_distinct, integer, args);
  if (name == "sum") return sum_of(args[0], false);
  if (name == "mean" || name == "avg")
    return arithmetic(Op::divide, sum_of(require_number(args[0], name), true),
                      node(Op::count, integer, args));
  if (args[0].type.kind == Kind::json) refuse("nested values have no order");
  Expr found = node(name == "min" ? Op::min : Op::max, args[0].type, args);
  found.untyped = args[0].untyped;
  return found;
}

constexpr std::size_t many = 100;
constexpr auto functions = std::to_array<Function>({
    {"abs", 1, 1, absolute},
    {"round", 1, 2, rounded},
    {"floor", 1, 1, whole},
    {"ceil", 1, 1, whole},
    {"least", 2, many, extreme},
    {"greatest", 2, many, extreme},
    {"nullif", 2, 2, null_if},
    {"coalesce", 1, many, [](std::string_view, Args& args) { return choice(Op::coalesce, args); }},
    {"lower", 1, 1, on_texts<Op::lower>},
    {"upper", 1, 1, on_texts<Op::upper>},
    {"trim", 1, 1, on_texts<Op::trim>},
    {"length", 1, 1, on_texts<Op::length, Kind::integer>},
    {"replace", 3, 3, on_texts<Op::replace>},
    {"split_part", 3, 3, split_part},
    {"regexp_extract", 2, 3, extraction},
    {"regexp_replace", 3, 4, replacement},
    {"partition", 2, 2, partition},
    {"strpos", 2, 2, on_texts<Op::position, Kind::integer>},
    {"ends_with", 2, 2, on_texts<Op::ends_with, Kind::boolean>},
    {"starts_with", 2, 2, finds},
    {"contains", 2, 2, finds},
    {"concat", 1, many, concatenate},
    {"substr", 2, 3, substring},
    {"substring", 2, 3, substring},
    {"left", 2, 2, substring},
    {"right", 2, 2, right},
    {"year", 1, 1, part},
    {"month", 1, 1, part},
    {"day", 1, 1, part},
    {"weekday", 1, 1, part},
    {"hour", 1, 1, part},
    {"minute", 1, 1, part},
    {"date", 1, 1, [](std::string_view, Args& args) { return cast(args[0], {Kind::date}); }},
    {"date_trunc", 2, 2, truncated},
    {"date_diff", 3, 3, difference},
    {"date_add", 3, 3,
     [](std::string_view, Args& args) { return shifted(args[2], args[1], unit_length(unit_of(args[0]))); }},
    {"count", 0, 1, aggregate},
    {"count_distinct", 1, 1, aggregate},
    {"sum", 1, 1, aggregate},
    {"mean", 1, 1, aggregate},
    {"avg", 1, 1, aggregate},
    {"min", 1, 1, aggregate},
    {"max", 1, 1, aggregate},
});
}  // namespace

Micros unit_length(std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"second", "minute", "hour", "day", "week"};
  constexpr std::array<Micros, 5> lengths{second, minute, hour, day, 7 * day};
  if (name.ends_with('s')) name.remove_suffix(1);
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) refuse(in_quotes(name) + " is no unit of fixed length", suggest(name, names));
  return lengths[static_cast<std::size_t>(found - names.begin())];
}

Expr call(std::string_view name, std::vector<Expr> args) {
  const auto* function = std::ranges::find(functions, name, &Function::name);
  if (name == "now")
    refuse("expressions have no clock, so that the same rows always give the same result",
           "use a sql check, or the contract's freshness");
  if (function == functions.end()) {
    std::vector<std::string_view> names(functions.size());
    std::ranges::transform(functions, names.begin(), &Function::name);
    refuse("there is no function " + in_quotes(name), suggest(name, names));
  }
  if (args.size() < function->least || args.size() > function->most) {
    const std::size_t wanted = std::clamp(args.size(), function->least, function->most);
    const char* limit = function->least == function->most ? ""
                        : wanted == function->least       ? "at least "
                                                          : "at most ";
    refuse(fmt::format("{} takes {}{}", name, limit, counted(static_cast<std::int64_t>(wanted), "argument")));
  }
  return function->make(name, args);
}

}  // namespace elek::typing
