#include "commands/report/page.h"

#include <fmt/format.h>

#include <inja/inja.hpp>

#include "base/text.h"
#include "base/time/calendar.h"
#include "base/unicode.h"
#include "base/version.h"
#include "templates.h"

namespace elek {
namespace {

// Control characters and broken UTF-8 become escapes. Line ends stay, for what is shown as code.
void make_printable(Json& data) {
  if (data.is_structured())
    for (Json& part : data) make_printable(part);
  if (!data.is_string()) return;
  std::string text;
  for (const std::string_view line : split(data.get_ref<const std::string&>(), '\n'))
    text += printable(line) + '\n';
  data = text.substr(0, text.size() - 1);
}

// inja sorts an object's keys, and tables and models must stay in the pipeline's order.
void make_lists(Json& data) {
  for (const char* key : {"tables", "models"}) {
    if (!data.contains(key)) continue;
    Json list = Json::array();
    for (const auto& entry : data[key].items()) list.emplace_back(entry.value())["name"] = entry.key();
    data[key] = std::move(list);
  }
  if (data.is_structured())
    for (Json& part : data) make_lists(part);
}

std::string spelt_number(double number) {
  const std::string text = fmt::format("{:.10g}", std::abs(number));
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string digits =
      text.contains('e') ? text : grouped(std::stoll(text.substr(0, point))) + text.substr(point);
  return (number < 0 ? "−" : "") + digits;
}

void add_helpers(inja::Environment& pages) {
  using Arguments = inja::Arguments;
  pages.add_callback("n", 1, [](Arguments& given) {
    return given[0]->is_number_integer() ? grouped(given[0]->get<std::int64_t>())
                                         : spelt_number(given[0]->get<double>());
  });
  pages.add_callback("counted", 3, [](Arguments& given) {
    return counted(given[0]->get<std::int64_t>(), given[1]->get<std::string>(), given[2]->get<std::string>());
  });
  // For people, who must not take a few bad rows for none, or nearly all for all.
  pages.add_callback("share", 2, [](Arguments& given) {
    const double percent = *given[1] == 0 ? 0 : 100 * given[0]->get<double>() / given[1]->get<double>();
    if (percent > 0 && percent < 0.1) return std::string("<0.1%");
    return percent > 99.9 && percent < 100 ? ">99.9%" : fmt::format("{:.1f}%", percent);
  });
  pages.add_callback("width", 2, [](Arguments& given) {
    return fmt::format("{:.1f}%",
                       *given[1] == 0 ? 0 : 100 * given[0]->get<double>() / given[1]->get<double>());
  });
  pages.add_callback("span", 1,
                     [](Arguments& given) { return duration_words(given[0]->get<std::int64_t>() * second); });
}

}  // namespace

std::string render(Page page, Json data) {
  inja::Environment pages;
  pages.set_html_autoescape(true);
  pages.set_search_included_templates_in_files(false);
  add_helpers(pages);
  pages.include_template("style", pages.parse(templates::style));
  pages.include_template("head", pages.parse(templates::head));
  data["written"] = timestamp_text(now()).substr(0, 16) + " UTC";
  data["version"] = version();
  make_lists(data);
  make_printable(data);
  return pages.render(page == Page::morning ? templates::morning : templates::drill, inja::json(data));
}

}  // namespace elek
