#include "types/expr/parser.h"

#include <fmt/format.h>
#include <map>
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "types/expr/functions.h"
#include "types/expr/tokens.h"
#include "types/expr/typing.h"
#include "types/spelling/number.h"

namespace elek {

namespace {

using namespace typing;

Expr number_literal(const std::string& text) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto scale = static_cast<int>(text.size() - std::min(point + 1, text.size()));
  const auto whole = static_cast<int>(point - std::min(text.find_first_not_of('0'), point));
  if (text.find_first_of("eE") != std::string::npos) return cast(Expr::string(text), {Kind::real});
  const auto digits = whole + scale <= decimal_digits_max ? scale_number(text, scale) : std::nullopt;
  if (!digits) refuse(fmt::format("{} is no number of up to {} digits", in_quotes(text), decimal_digits_max));
  const bool is_integer = point == text.size() && digits->floor <= std::numeric_limits<std::int64_t>::max();
  return Expr::literal(
      Value::exact(digits->floor),
      is_integer ? Type{Kind::integer} : Type{Kind::decimal, std::max(whole + scale, 1), scale});
}

Expr negated(Expr value) {
  if (value.op != Op::literal || value.number.is_null() || !value.type.is_numeric())
    return arithmetic(Op::subtract, Expr::integer(0), std::move(value));
  value.number =
      value.type.kind == Kind::real ? Value::real(-value.number.real()) : Value::exact(-value.number.exact());
  return value;
}

// Recursive descent, from the loosest operator to the tightest.
class Parser {
 public:
  Parser(const Setting& source, const Scope& scope)
      : source_(source), scope_(scope), tokens_(tokenize(source.text())) {}

  Expr whole(bool is_condition) {
    Expr expr = disjunction();
    if (peek().kind != Token::Kind::end) unexpected("an operator");
    if (!bare_.empty())
      fail(*bare_[0], in_quotes(bare_[0]->text) + " differs within a group",
           "group by it, or put it in an aggregate such as max(...)");
    if (is_condition) return at(tokens_[0], [&] { return require(expr, Kind::boolean, source_.name()); });
    return expr;
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }
  bool accept(std::string_view spelling) {
    const bool found = peek().is(spelling);
    next_ += found ? 1 : 0;
    return found;
  }
  void expect(std::string_view spelling) {
    if (!accept(spelling)) unexpected(in_quotes(spelling));
  }

  [[noreturn]] void fail(const Token& token, const std::string& message, std::string hint = {}) const {
    throw Error(ErrorKind::usage, message, source_.place_at(token.offset), std::move(hint));
  }
  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (peek().kind == Token::Kind::unclosed) fail(peek(), "this quote is not closed");
    if (peek().kind == Token::Kind::end)
      fail(peek(), fmt::format("the expression ends where it needs {}", wanted),
           "inside YAML's { } or [ ], put an expression with a comma in quotes");
    fail(peek(), fmt::format("expected {}, not {}", wanted, in_quotes(peek().text)));
  }
  // Gives a fault of types its place.
  template <typename Make>
  [[nodiscard]] std::invoke_result_t<Make> at(const Token& token, const Make& make) const {
    try {
      return make();
    } catch (const Error& error) {
      fail(token, error.what(), error.hint());
    }
  }

  Expr nested(Expr (Parser::*part)()) {
    if (++depth_ > nesting_max) fail(peek(), fmt::format("this is nested more than {} deep", nesting_max));
    Expr expr = (this->*part)();
    --depth_;
    return expr;
  }
  Expr expression() { return nested(&Parser::disjunction); }

  Expr series(Op op, std::string_view word, Expr (Parser::*part)()) {
    std::vector<Expr> operands{(this->*part)()};
    const Token& first = peek();
    while (accept(word)) operands.push_back((this->*part)());
    return operands.size() == 1 ? std::move(operands[0])
                                : at(first, [&] { return logic(op, std::move(operands)); });
  }
  Expr disjunction() { return series(Op::any_of, "or", &Parser::conjunction); }
  Expr conjunction() { return series(Op::all_of, "and", &Parser::negation); }
  Expr negation() {
    const Token& token = peek();
    if (!accept("not")) return relation();
    const Expr operand = nested(&Parser::negation);
    return at(token, [&] { return logic(Op::negation, {operand}); });
  }

  std::vector<Expr> list() {
    std::vector<Expr> items{expression()};
    while (accept(",")) items.push_back(expression());
    expect(")");
    return items;
  }

  // What may follow `not` after a value.
  Expr predicate(const Expr& left) {
    const Token& token = peek();
    if (accept("in")) {
      expect("(");
      std::vector<Expr> operands = list();
      operands.insert(operands.begin(), left);
      return at(token, [&] { return comparison(Op::among, operands); });
    }
    if (accept("between")) {
      const Expr low = joined();
      expect("and");
      const Expr high = joined();
      return at(token, [&] {
        return logic(Op::all_of,
                     {comparison(Op::at_most, {low, left}), comparison(Op::at_most, {left, high})});
      });
    }
    if (!accept("ilike") && !accept("like")) unexpected("in, between or like");
    const Expr pattern = joined();
    const auto side = [&](const Expr& text) {
      return token.is("like") ? require(text, Kind::text, "like") : call("lower", {text});
    };
    return at(token, [&] { return node(Op::like, {Kind::boolean}, {side(left), side(pattern)}); });
  }

  Expr compared(const Expr& left) {
    const Token& sign = take();
    const Expr right = joined();
    if (right.untyped && right.op == Op::literal && tokens_[next_ - 1].is("null"))
      fail(sign, "a comparison with null is never true", "write is null, or is not null");
    if (sign.text[0] == '>')
      return at(sign, [&] { return comparison(sign.is(">") ? Op::less : Op::at_most, {right, left}); });
    const Op op = sign.is("<")          ? Op::less
                  : sign.is("<=")       ? Op::at_most
                  : sign.text[0] == '=' ? Op::equal
                                        : Op::unequal;
    return at(sign, [&] { return comparison(op, {left, right}); });
  }

  Expr relation() {
    Expr left = joined();
    const auto next_is = [&](std::initializer_list<std::string_view> words) {
      return std::ranges::any_of(words, [&](std::string_view word) { return peek().is(word); });
    };
    if (next_is({"=", "==", "!=", "<>", "<", "<=", ">", ">="})) return compared(left);
    if (!next_is({"is", "not", "in", "between", "like", "ilike"})) return left;
    const Token& token = peek();
    const bool asks_null = accept("is");
    const bool denied = accept("not");
    if (asks_null) expect("null");
    const Expr test = asks_null ? at(token, [&] { return is_null(left); }) : predicate(left);
    return denied ? at(token, [&] { return logic(Op::negation, {test}); }) : test;
  }

  Expr joined() {
    Expr left = sum();
    while (peek().is("||")) {
      const Token& sign = take();
      const Expr right = sum();
      left = at(sign, [&] { return node(Op::concat, {}, {cast(left, {}), cast(right, {})}); });
    }
    return left;
  }

  // interval '3 days', or interval 3 day.
  Expr with_interval(const Expr& moment, const Token& sign) {
    std::string count = take().text;
    const std::size_t space = count.find(' ');
    const std::string unit = to_lower(space != std::string::npos ? count.substr(space + 1) : take().text);
    count = count.substr(0, space);
    return at(sign, [&] {
      return shifted(moment, cast(Expr::string(count), {Kind::integer}),
                     unit_length(unit) * (sign.is("+") ? 1 : -1));
    });
  }

  Expr sum() {
    Expr left = product();
    while (peek().is("+") || peek().is("-")) {
      const Token& sign = take();
      if ((peek(1).kind == Token::Kind::text || peek(1).kind == Token::Kind::number) && accept("interval")) {
        left = with_interval(left, sign);
        continue;
      }
      const Expr right = product();
      left = at(sign, [&] { return arithmetic(sign.is("+") ? Op::add : Op::subtract, left, right); });
    }
    return left;
  }

  Expr product() {
    Expr left = signed_value();
    while (peek().is("*") || peek().is("/") || peek().is("%")) {
      const Token& sign = take();
      const Expr right = signed_value();
      left = at(sign, [&] {
        return arithmetic(sign.is("*") ? Op::multiply : sign.is("/") ? Op::divide : Op::modulo, left, right);
      });
    }
    return left;
  }

  Expr signed_value() {
    const Token& sign = peek();
    if (accept("-")) {
      const Expr operand = nested(&Parser::signed_value);
      return at(sign, [&] { return negated(operand); });
    }
    Expr value = primary();
    while (accept("::")) value = cast_to_named_type(value);
    return value;
  }

  Expr cast_to_named_type(const Expr& value) {
    const std::map<std::string, std::string> aliases{
        {"int", "integer"},   {"bigint", "integer"}, {"real", "number"},
        {"double", "number"}, {"float", "number"},   {"numeric", "decimal"},
        {"string", "text"},   {"varchar", "text"},   {"bool", "boolean"}};
    const Token& token = take();
    std::string name = to_lower(token.text);
    if (aliases.contains(name)) name = aliases.at(name);
    if (name == "decimal" && accept("(")) {
      name += '(' + take().text + ',';
      name += (accept(",") ? take().text : "0") + ')';
      expect(")");
    }
    const auto type = Type::named(name);
    if (!type || type == Type{Kind::decimal})
      fail(token, "there is no type " + in_quotes(name),
           "the types are boolean, integer, number, decimal(12,2), text, date, time and timestamp");
    return at(token, [&] { return cast(value, *type); });
  }

  Expr choice_of_cases(const Token& token) {
    const std::optional<Expr> subject = peek().is("when") ? std::nullopt : std::optional(expression());
    std::vector<Expr> operands;
    do {
      const Token& when = peek();
      expect("when");
      const Expr test = expression();
      operands.push_back(subject ? at(when, [&] { return comparison(Op::equal, {*subject, test}); }) : test);
      expect("then");
      operands.push_back(expression());
    } while (peek().is("when"));
    operands.push_back(accept("else") ? expression() : Expr::null());
    expect("end");
    return at(token, [&] { return choice(Op::choose, operands); });
  }

  Expr function(const Token& token) {
    std::string name = to_lower(token.text);
    if (name == "cast") {
      Expr value = expression();
      expect("as");
      value = cast_to_named_type(value);
      expect(")");
      return value;
    }
    if (name == "extract") {
      name = to_lower(take().text);
      expect("from");
    }
    if (name == "count" && !accept("*") && accept("distinct")) name = "count_distinct";
    const std::size_t bare_before = bare_.size();
    const std::vector<Expr> args = accept(")") ? std::vector<Expr>() : list();
    Expr made = at(token, [&] { return call(name, args); });
    if (!made.has_aggregate() || std::ranges::any_of(args, &Expr::has_aggregate)) return made;
    if (!scope_.groups) fail(token, name + " works on many rows, so it belongs in summarize");
    bare_.resize(bare_before);
    return made;
  }

  Expr column(const Token& token) {
    Expr found = scope_.resolve(token.text, source_.place_at(token.offset));
    const auto is_grouped = [&](std::size_t index) {
      return std::ranges::contains(*scope_.groups, scope_.columns[index].name);
    };
    if (scope_.groups && !found.has_aggregate() && !std::ranges::all_of(found.columns(), is_grouped))
      bare_.push_back(&token);
    return found;
  }

  Expr primary() {
    if (accept("(")) {
      Expr inner = expression();
      expect(")");
      return inner;
    }
    if (peek().kind >= Token::Kind::sign) unexpected("a value");
    const Token& token = take();
    if (token.kind == Token::Kind::number) return at(token, [&] { return number_literal(token.text); });
    if (token.kind == Token::Kind::text) return Expr::string(token.text);
    if (token.is("null")) return Expr::null();
    if (token.is("true") || token.is("false")) return Expr::truth(token.is("true"));
    if (token.is("case")) return choice_of_cases(token);
    if (token.kind == Token::Kind::word && accept("(")) return function(token);
    if (const auto type = Type::named(to_lower(token.text));
        type && type->is_temporal() && peek().kind == Token::Kind::text)
      return at(token, [&] { return cast(Expr::string(take().text), *type); });
    return column(token);
  }

  const Setting& source_;
  const Scope& scope_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  std::vector<const Token*> bare_;  // columns that need an aggregate around them, and have none so far
};
}  // namespace

std::optional<std::size_t> Scope::find(std::string_view name) const {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end())
    found = std::ranges::find(columns, fold(name), [](const Column& column) { return fold(column.name); });
  return found != columns.end() ? std::optional<std::size_t>(found - columns.begin()) : std::nullopt;
}

Expr Scope::resolve(std::string_view name, const Place& place) const {
  if (const auto index = find(name)) return Expr::column(columns, *index);
  for (const auto& [known, result] : results)
    if (equal_ignoring_case(known, name)) return result;
  if (equal_ignoring_case(name, "window")) {
    if (window) return window_start(columns, *window);
    throw Error(ErrorKind::usage, "these rows have no window", place,
                "give their table one, and keep it in each group");
  }
  std::vector<std::string_view> names;
  for (const Column& column : columns)
    if (!column.name.starts_with("_elek_")) names.emplace_back(column.name);
  if (window && !find("window")) names.emplace_back("window");
  const bool may_be_cut = std::ranges::any_of(names, [&](std::string_view known) {
    return known.contains(name) && known.find_first_of(" ()-./%") != std::string_view::npos;
  });
  throw Error(ErrorKind::usage, "there is no column " + in_quotes(name), place,
              (may_be_cut ? "a name with spaces or signs needs double quotes; " : "") + suggest(name, names));
}

Expr parse_expression(const Setting& source, const Scope& scope) {
  return Parser(source, scope).whole(false);
}
Expr parse_condition(const Setting& source, const Scope& scope) { return Parser(source, scope).whole(true); }

}  // namespace elek
