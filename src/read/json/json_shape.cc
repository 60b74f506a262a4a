#include "read/json/json_shape.h"

#include <bit>

#include "read/columns.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

// The first byte that is below `least`, or is one of two others. It reads past the end.
const char* find_stop(const char* at, const char* end, std::uint64_t least, std::uint64_t one,
                      std::uint64_t other) {
  constexpr std::uint64_t each = 0x0101'0101'0101'0101;
  const auto below = [](std::uint64_t word, std::uint64_t limit) { return (word - (limit * each)) & ~word; };
  for (; at < end; at += 8) {
    const auto word = load<std::uint64_t>(at);
    const std::uint64_t stops =
        (below(word, least) | below(word ^ (one * each), 1) | below(word ^ (other * each), 1)) &
        (0x80 * each);
    if (stops != 0) return std::min(at + (std::countr_zero(stops) / 8), end);
  }
  return end;
}

// False leaves the value to the parser.
bool take_value(const char*& at, const char* end, Value& value, CellForm& form) {
  if (*at == '"') {
    const char* const close = find_stop(at + 1, end, ' ', '"', '\\');
    value = Value::text({at + 1, close});
    form = CellForm::string;
    at = close + 1;
    return close != end && *close == '"';
  }
  const std::string_view token(at, find_stop(at, end, ' ' + 1, ',', '}'));
  at = token.end();
  value = token == "null" ? Value{} : Value::text(token);
  form = token == "true" || token == "false" ? CellForm::boolean : CellForm::number;
  return value.is_null() || form == CellForm::boolean || is_json_number(token);
}

}  // namespace

void JsonShape::cut_from(std::string_view row, std::span<const Hole> holes) {
  steps_.resize(holes.size());
  const char* at = row.begin();
  for (auto step = steps_.begin(); const Hole& hole : holes) {
    step->before.assign(at, hole.token.begin());
    step++->column = hole.column;
    at = hole.token.end();
  }
  end_.assign(at, row.end());
}

bool JsonShape::read(std::string_view text, Chunk& chunk, std::size_t row) const {
  const char* at = text.begin();
  std::size_t done = 0;
  for (const Step& step : steps_) {
    Value value;
    CellForm form{};
    if (text.end() - at <= std::ssize(step.before) || !std::equal(step.before.begin(), step.before.end(), at))
      break;
    at += step.before.size();
    if (!take_value(at, text.end(), value, form)) break;
    ++done;
    if (step.column == ColumnNames::none) continue;
    chunk.columns[step.column].values[row] = value;
    chunk.columns[step.column].forms[row] = form;
  }
  if (done != 0 && done == steps_.size() && std::string_view(at, text.end()) == end_) return true;
  for (const Step& step : std::span(steps_).first(done))
    if (step.column != ColumnNames::none) chunk.columns[step.column].values[row] = {};
  return false;
}

}  // namespace elek
