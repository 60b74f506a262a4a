#include "read/json/json_splitter.h"

#include <fmt/format.h>

#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"

namespace elek {
namespace {

constexpr std::size_t piece_bytes = 64 * kibibyte;

constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

std::size_t ValueEnd::find(std::string_view piece) {
  for (std::size_t at = 0; at < piece.size(); ++at) {
    const char c = piece[at];
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
      if (!in_string_ && depth_ == 0) return at + 1;
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      if (--depth_ <= 0) return depth_ == 0 ? at + 1 : at;
    } else if (depth_ == 0 && (c == ',' || is_space(c))) {
      return at;
    }
  }
  return std::string_view::npos;
}

JsonSplitter::JsonSplitter(TextCutter& text, std::string_view root) : text_(text), root_(root) {
  if (root.starts_with("$.") || root == "$") root.remove_prefix(1);
  if (root.ends_with("[*]")) root.remove_suffix(3);
  for (const std::string_view step : split(root, root.starts_with('/') ? '/' : '.'))
    if (!step.empty()) path_.emplace_back(step);
  is_keyed_ = !path_.empty() && path_.back() == "*";
}

char JsonSplitter::look() {
  for (;;) {
    std::string_view ahead = text_.peek(2);
    if (ahead.empty()) return 0;
    if (!is_space(ahead[0])) return ahead[0] == '\0' ? '?' : ahead[0];
    if (ahead.size() < 256) ahead = text_.peek(piece_bytes);
    const auto size = static_cast<std::size_t>(std::ranges::find_if_not(ahead, is_space) - ahead.begin());
    // A CR that comes last may be half of a CR LF.
    text_.skip(size == ahead.size() && size > 1 && ahead.ends_with('\r') ? size - 1 : size);
  }
}

void JsonSplitter::fail(std::string_view wanted) {
  if (look() == 0)
    throw Error(ErrorKind::input, "the JSON is cut short", {.line = text_.line()}, "have it sent again");
  throw Error(ErrorKind::input, fmt::format("this is not valid JSON, as {} should come here", wanted),
              {.line = text_.line()});
}

void JsonSplitter::expect(char wanted) {
  if (look() != wanted) fail(fmt::format("\"{}\"", wanted));
  text_.skip(1);
}

std::string_view JsonSplitter::pass_value(bool keep) {
  look();
  const std::int64_t line = text_.line();
  ValueEnd end;
  for (std::size_t scanned = 0, wanted = 1;; wanted = (2 * scanned) + piece_bytes) {
    const std::string_view ahead = text_.peek(std::min(wanted, record_bytes_max + 2));
    if (ahead.size() == scanned)
      throw Error(ErrorKind::input,
                  "the JSON is cut short, or a bracket or quote that opens here is never closed",
                  {.line = line}, "have it sent again");
    if (const std::size_t size = end.find(ahead.substr(scanned)); size != std::string_view::npos) {
      if (scanned + size == 0 && wanted == 1) fail("a value");
      text_.skip(scanned + size);
      first_ = false;
      return ahead.substr(0, scanned + size);
    }
    scanned = ahead.size();
    if (keep && scanned > record_bytes_max) throw record_too_long(line);
    if (keep) continue;
    const std::size_t passed = scanned - (ahead.ends_with('\r') ? 1 : 0);
    text_.skip(passed);
    scanned -= passed;
  }
}

bool JsonSplitter::enter(std::size_t depth) {
  first_ = true;
  if (depth < path_.size()) {
    if (look() != '{')
      throw Error(ErrorKind::input, fmt::format("the root {} is not in an object here", in_quotes(root_)),
                  {.line = text_.line()}, "check the source's root");
    text_.skip(1);
    open_objects_ = depth + 1;
    found_root_ = found_root_ || (is_keyed_ && open_objects_ == path_.size());
    return false;
  }
  found_root_ = true;
  in_array_ = look() == '[';
  if (in_array_) text_.skip(1);
  return !in_array_;
}

// Takes one member of the innermost object on the path, or its end. True if that member is a row.
bool JsonSplitter::next_member() {
  if (look() == '}') {
    text_.skip(1);
    first_ = false;
    if (--open_objects_ == 0 && !found_root_)
      throw Error(ErrorKind::input, fmt::format("the document has nothing at the root {}", in_quotes(root_)),
                  {.line = text_.line()}, "check the source's root");
    return false;
  }
  if (!first_) expect(',');
  if (look() != '"') fail("a key in quotes");
  key_ = pass_value(true);
  const std::string_view name = std::string_view(key_).substr(1, key_.size() - 2);
  expect(':');
  if (is_keyed_ && open_objects_ == path_.size()) return true;
  if (name == path_[open_objects_ - 1]) return enter(open_objects_);
  constexpr std::size_t names_max = 10;
  if ((look() == '[' || look() == '{') && passed_over_.size() < names_max) {
    std::string path;
    for (const std::string& step : std::span(path_).first(open_objects_ - 1)) path += step + '.';
    path += name;
    if (!std::ranges::contains(passed_over_, path)) passed_over_.push_back(std::move(path));
  }
  pass_value(false);
  return false;
}

std::string_view JsonSplitter::with_key(std::string_view value) {
  const std::string_view members = trim(value.substr(1));
  keyed_row_ = !value.starts_with('{')
                   ? fmt::format(R"({{"_key":{},"_value":{}}})", key_, value)
                   : fmt::format(R"({{"_key":{}{}{})", key_, members == "}" ? "" : ",", members);
  return keyed_row_;
}

std::optional<Chunk::Origin> JsonSplitter::next() {
  for (bool at_row = false; !at_row;) {
    if (in_array_ && look() == ']') {
      text_.skip(1);
      in_array_ = first_ = false;
    } else if (in_array_) {
      if (!first_) expect(',');
      at_row = true;
    } else if (open_objects_ > 0) {
      at_row = next_member();
    } else if (look() == 0) {
      return std::nullopt;
    } else if (text_.peek(byte_order_mark.size()).starts_with(byte_order_mark)) {
      text_.skip(byte_order_mark.size());  // files were joined
    } else {
      if (look() != '{' && look() != '[') fail("an object or an array");
      found_root_ = false;
      at_row = enter(0);
    }
  }
  look();
  last_line_ = std::max(text_.line(), last_line_ + 1);
  const std::string_view value = pass_value(true);
  return Chunk::Origin{last_line_, is_keyed_ ? with_key(value) : value};
}

}  // namespace elek
