// YAML text to Settings.
#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/io/file.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/yaml/setting.h"

namespace elek {
namespace {

constexpr std::size_t file_bytes_max = 16 * mebibyte;
// Counted after aliases are expanded, since a few lines of them can name billions of values.
constexpr std::size_t values_max = 250'000;
constexpr std::size_t text_bytes_max = 2 * file_bytes_max;

class Converter {
 public:
  Converter(const std::string& file, std::string_view source) : file_(file), source_(source) {}

  Setting convert(const YAML::Node& node, std::size_t depth) {
    const Place place = place_of(node.Mark());
    if (depth > nesting_max) refuse(fmt::format("this is nested more than {} deep", nesting_max), place);
    text_bytes_ += node.IsScalar() ? node.Scalar().size() : 0;
    if (++values_ > values_max || text_bytes_ > text_bytes_max)
      refuse(fmt::format("with its aliases expanded, the file has more than {} values or {} MB of text",
                         grouped(values_max), text_bytes_max / mebibyte),
             place);
    if (node.IsScalar()) return convert_scalar(node);
    if (node.IsMap()) return convert_map(node, depth);
    Setting setting(node.IsSequence() ? Setting::Shape::list : Setting::Shape::null, place);
    for (const YAML::Node& item : node) setting.add(convert(item, depth + 1));
    return setting;
  }

  [[nodiscard]] Place place_of(const YAML::Mark& mark) const {
    return {file_, mark.line + 1, mark.column + 1};
  }

  // Says what cannot be seen in the lines up to a fault, if anything.
  void refuse_unseen_before(const YAML::Mark& fault) const {
    static const RE2 odd(fmt::format(R"(^ *(?:- +)*(?:-|[\w."']+:)? *({}))", odd_spaces));
    const bool is_json = trim(source_).starts_with('{');
    for (const auto [index, line] : std::views::enumerate(split(source_, '\n'))) {
      if (index > fault.line + 1) break;
      if (!is_json) refuse_tab(line, index + 1);
      if (absl::string_view space; RE2::PartialMatch(line, odd, &space))
        refuse_space(space, {file_, index + 1, space.begin() - line.begin() + 1});
    }
  }

 private:
  // Web pages and word processors put these where a space seems to be.
  static constexpr std::string_view odd_spaces = R"([\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}])";

  [[noreturn]] static void refuse_space(std::string_view space, const Place& place) {
    refuse(fmt::format("this line has {}, which YAML takes for text",
                       space == "\u00a0" ? "a no-break space" : "a no-break or other special space"),
           place, "type a plain space in its place");
  }

  void refuse_tab(std::string_view line, std::int64_t number) const {
    const std::size_t text = line.find_first_not_of(" \t\r");
    if (const std::size_t tab = line.find('\t');
        text != std::string_view::npos && tab < text && line[text] != '#')
      refuse("this line is indented with a tab, which YAML does not allow",
             {file_, number, static_cast<std::int64_t>(tab) + 1}, "indent with spaces");
  }

  void refuse_odd_indentation(const YAML::Mark& key) const {
    if (key.pos >= key.column && std::cmp_less(key.pos, source_.size()))
      refuse_tab(source_.substr(static_cast<std::size_t>(key.pos - key.column),
                                static_cast<std::size_t>(key.column) + 1),
                 key.line + 1);
  }

  // With such a space, `key: value` and `- item` are one text, and a word is another word. Prose may have
  // them.
  void refuse_odd_space(const YAML::Node& scalar) const {
    static const RE2 odd(fmt::format(R"(^(?:-|[a-z]\w*:)({0})|^({0})[^ ]*$|^[^ ]*({0})(?:#|$))", odd_spaces));
    if (std::array<std::string, 3> spaces;
        scalar.Tag() == "?" && !is_ascii(scalar.Scalar()) &&
        RE2::PartialMatch(scalar.Scalar(), odd, spaces.data(), &spaces[1], &spaces[2]))
      refuse_space(spaces[0] + spaces[1] + spaces[2], place_of(scalar.Mark()));
  }

  [[noreturn]] static void refuse(const std::string& message, const Place& place, std::string hint = {}) {
    throw Error(ErrorKind::usage, message, place, std::move(hint));
  }

  [[nodiscard]] std::string text_of(const YAML::Node& node) const {
    if (!is_utf8(node.Scalar()) || node.Scalar().contains('\0'))
      refuse("this text is not UTF-8", place_of(node.Mark()), "save the file as UTF-8");
    return node.Scalar();
  }

  [[nodiscard]] Setting convert_scalar(const YAML::Node& node) const {
    Place place = place_of(node.Mark());
    Setting scalar(Setting::Shape::scalar, place, text_of(node));
    if (node.Tag() == "?") scalar.set_unquoted();
    refuse_odd_space(node);
    std::string_view rest =
        source_.substr(std::min(static_cast<std::size_t>(node.Mark().pos), source_.size()));
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      rest.remove_prefix(1);
      ++place.column;
    } else if ((rest.starts_with('|') || rest.starts_with('>')) && rest.contains('\n')) {
      rest.remove_prefix(rest.find('\n') + 1);
      const std::size_t indent = std::min(rest.find_first_not_of(' '), rest.size());
      rest.remove_prefix(indent);
      place = {file_, place.line + 1, static_cast<std::int64_t>(indent) + 1};
    }
    if (rest.starts_with(node.Scalar())) scalar.set_text_place(place.line, place.column);
    return scalar;
  }

  Setting convert_map(const YAML::Node& node, std::size_t depth) {
    Setting map(Setting::Shape::map, place_of(node.Mark()));
    std::set<std::string> keys;
    std::vector<Setting> inherited;
    for (const auto& entry : node) {
      const Place place = place_of(entry.first.Mark());
      if (!entry.first.IsScalar()) refuse("a key must be plain text", place, "put it in quotes");
      std::string key = text_of(entry.first);
      refuse_odd_space(entry.first);
      if (node.Style() != YAML::EmitterStyle::Flow) refuse_odd_indentation(entry.first.Mark());
      text_bytes_ += key.size();
      Setting value = convert(entry.second, depth + 1);
      if (key == "<<") {
        inherited.push_back(std::move(value));
      } else if (keys.insert(key).second) {
        map.add(std::move(key), place, std::move(value));
      } else {
        refuse(in_quotes(key) + " is given twice", place, "remove one");
      }
    }
    for (const Setting& merged : inherited)
      for (const Setting& parent :
           merged.shape() == Setting::Shape::list ? merged.items() : std::span(&merged, 1))
        for (const Setting& entry : parent.entries())
          if (keys.insert(entry.name()).second) map.add(entry);
    return map;
  }

  const std::string& file_;
  std::string_view source_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace

Setting parse_yaml(const std::string& text, const std::string& name) {
  Converter converter(name, text);
  try {
    const YAML::Node document = YAML::Load(text);
    if (document.IsNull())
      throw Error(ErrorKind::usage, "the file is empty", {name},
                  "elek init drafts a pipeline and its contracts");
    return converter.convert(document, 0);
  } catch (const YAML::Exception& fault) {
    converter.refuse_unseen_before(fault.mark);
    throw Error(ErrorKind::usage, "this is not valid YAML: " + printable(fault.msg),
                converter.place_of(fault.mark),
                "check the indentation, and put values with {, [, : or # in quotes");
  }
}

Setting read_yaml(const std::filesystem::path& path) {
  std::string text;
  try {
    const File file = File::open(path);
    if (file.size() > file_bytes_max)
      throw Error(ErrorKind::input, fmt::format("the file is larger than {} MB", file_bytes_max / mebibyte),
                  {}, "check that it is no data file");
    text = file.text();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::usage, error.what(), {path.string()}, error.hint());
  }
  return parse_yaml(text, path.string());
}

}  // namespace elek
