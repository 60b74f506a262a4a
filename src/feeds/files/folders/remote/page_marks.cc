#include "feeds/files/folders/remote/page_marks.h"

#include <re2/re2.h>

#include "base/text.h"
#include "base/unicode.h"
#include "read/json/json_members.h"
#include "read/json/path_tree.h"

namespace elek {
namespace {

// "@odata.nextLink" is odatanextlink.
std::string letters_of(std::string_view key) {
  std::string name = to_lower(key);
  std::erase_if(name, [](char c) { return !is_letter(c); });
  return name;
}

bool is_list(const JsonMember& member) {
  return member.form == CellForm::nested && member.json.starts_with('[');
}

class MarkReader {
 public:
  PageMarks read(std::string_view document) {
    if (document.starts_with('{')) read_object(members_of(document), 0);
    if (rows_ <= 0 || is_last_) return {.is_empty = rows_ == 0};
    const double before = offset_.value_or((std::max(page_.value_or(1), 1.0) - 1) * size_.value_or(rows_));
    const bool is_paged = offset_ || page_ || size_;
    const bool has_more_rows = is_paged && total_ > before + rows_ && size_.value_or(rows_) <= rows_;
    if (marks_.more.empty() && (has_more_rows || pages_ > std::max(page_.value_or(1), 1.0))) {
      marks_.more = has_more_rows ? "its total" : "its number of pages";
      marks_.may_be_on_last_page = !offset_ && page_.value_or(0) < 2;
    }
    return marks_;
  }

  PageMarks read(std::string_view document, const std::string& next_page) {
    PageMarks usual = read(document);
    const std::optional<JsonMember> next = member_at(document, next_page);
    if (!next) {
      // A last page may leave the member out, but its name may also be misspelt.
      if (usual.address.empty() && usual.more.empty()) usual.more = unknown_link(document, 0);
      usual.may_be_on_last_page = !usual.is_stated;
      return usual;
    }
    if (next->value.is_null() || next->json == "false" || trim(next->value.text()).empty())
      return {.more = usual.is_stated ? usual.more : ""};
    if (next->form != CellForm::string) return {.more = in_quotes(next_page)};
    return {.address = std::string(trim(next->value.text()))};
  }

 private:
  // A key that is itself spelt like the path wins, as @odata.nextLink is.
  std::optional<JsonMember> member_at(std::string_view json, const std::string& path) {
    const std::vector<std::string> steps = steps_of(path);
    std::optional<JsonMember> found;
    for (const std::string& step : steps) {
      if (found && found->value.is_null()) return found;
      const std::vector<JsonMember> members = members_of(found ? found->json : json);
      if (const auto whole = std::ranges::find(members, path, &JsonMember::key); whole != members.end())
        return *whole;
      const auto inner = std::ranges::find(members, step, &JsonMember::key);
      if (inner == members.end()) return std::nullopt;
      found = *inner;
    }
    return found;
  }

  // The name of a member beside the rows that may lead to a later page.
  std::string unknown_link(std::string_view object, int depth) {
    static const RE2 paged_address(
        R"((?is)(https?:|/|\?).*(page|[?&](p|offset|skip|start|after|cursor)=).*)");
    static const RE2 leads_back(".*(self|prev|first|last|current|context|request).*|href|url|uri|link|id");
    for (const JsonMember& member : members_of(object)) {
      if (member.value.is_null() || RE2::FullMatch(letters_of(member.key), leads_back)) continue;
      if (member.form == CellForm::string && RE2::FullMatch(member.value.text(), paged_address))
        return in_quotes(member.key);
      if (depth < 2 && member.json.starts_with('{'))
        if (std::string inner = unknown_link(member.json, depth + 1); !inner.empty()) return inner;
    }
    return "";
  }

  std::vector<JsonMember> members_of(std::string_view json) {
    std::vector<JsonMember> members;
    return split_json(json, texts_, members) ? members : std::vector<JsonMember>();
  }

  // Only an object that has the rows, or is named for paging, speaks of pages.
  void read_object(const std::vector<JsonMember>& members, int depth) {
    static const RE2 of_paging(
        "meta(data)?|links?|paging|pagination|page(info|able)?|info|cursors?|responsemetadata|(hydra)?view");
    for (const JsonMember& member : members) {
      const std::string name = letters_of(member.key);
      if (member.value.is_null()) continue;
      if (is_list(member)) {
        name == "links" || name == "link" ? read_links(member) : count_rows(member);
      } else if (!weigh(member, name) && member.form == CellForm::nested && depth < 2) {
        const std::vector<JsonMember> inner = members_of(member.json);
        if (RE2::FullMatch(name, of_paging)) {
          read_object(inner, depth + 1);
        } else if (name != "facets" && std::ranges::any_of(inner, is_list)) {
          read_object(inner, 2);
        }
      }
    }
  }

  void count_rows(const JsonMember& list) {
    rows_ = std::max(rows_, static_cast<double>(members_of(list.json).size()));
  }

  void read_links(const JsonMember& list) {
    for (const JsonMember& link : members_of(list.json)) {
      const std::vector<JsonMember> parts = members_of(link.json);
      if (std::ranges::any_of(parts, [](const JsonMember& part) {
            return part.key.starts_with("rel") && part.json == "\"next\"";
          }))
        read_next(link);
    }
  }

  void read_next(const JsonMember& next) {
    static const RE2 address("(?s)(https?:|/|\\?).*");
    const std::string_view text = next.value.text();
    if (next.form == CellForm::nested) {
      for (const JsonMember& part : members_of(next.json))
        if (!part.value.is_null() && !part.key.starts_with("rel") && part.form != CellForm::nested)
          read_next(part);
    } else if (RE2::FullMatch(text, address)) {
      marks_.address = text;
    } else if (!text.empty() && text != "false" && text != "0" && text != "-1") {
      marks_.more = in_quotes(next.key);
    }
  }

  // Whether it is a mark.
  bool weigh(const JsonMember& member, const std::string& name) {
    static const RE2 next(
        "(odata|hydra)?next(page|records)?(url|uri|link|href|token|cursor|offset)?|continuationtoken|after("
        "url|cursor)");
    static const RE2 has_more("has(more|next)(pages?|results)?|more(results)?|exceededtransferlimit");
    static const RE2 is_last("(is)?last(page)?|endofstream");
    const bool is_token = member.form == CellForm::string && (name == "cursor" || name == "offset") &&
                          !std::ranges::all_of(member.value.text(), is_digit);
    if (member.form == CellForm::boolean &&
        (RE2::FullMatch(name, has_more) || RE2::FullMatch(name, is_last))) {
      const bool says_more = (member.json == "true") == RE2::FullMatch(name, has_more);
      (says_more ? marks_.is_stated : is_last_) = true;
      if (says_more) marks_.more = in_quotes(member.key);
    } else if (RE2::FullMatch(name, next) || is_token) {
      read_next(member);
    } else if (member.form == CellForm::number) {
      weigh_number(name, std::strtod(std::string(member.json).c_str(), nullptr));
    } else {
      return false;
    }
    return true;
  }

  void weigh_number(const std::string& name, double number) {
    static const RE2 pages("(total)?pages|lastpage|pagecount");
    static const RE2 total("total(count|results|size|items|records|rows|entries|elements)?|count");
    static const RE2 size("limit|perpage|pagesize|maxresults");
    static const RE2 offset("offset|startat|skip");
    if (RE2::FullMatch(name, pages)) pages_ = number;
    if (RE2::FullMatch(name, total)) total_ = std::max(total_, number);
    if (RE2::FullMatch(name, size)) size_ = number;
    if (RE2::FullMatch(name, offset)) offset_ = number;
    if (name == "page" || name == "currentpage") page_ = number;
  }

  Chunk texts_;
  PageMarks marks_;
  bool is_last_ = false;
  double rows_ = -1;  // of its longest list
  double total_ = 0;
  double pages_ = 0;
  std::optional<double> page_;
  std::optional<double> size_;
  std::optional<double> offset_;
};

}  // namespace

PageMarks PageMarks::of(std::string_view document, const std::string& next_page) {
  return next_page.empty() ? MarkReader().read(trim(document)) : MarkReader().read(trim(document), next_page);
}

}  // namespace elek
