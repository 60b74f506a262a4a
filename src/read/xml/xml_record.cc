#include "read/xml/xml_record.h"

#include "base/json.h"
#include "base/resources.h"

namespace elek {
namespace {

bool is_blank_xml(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

void append_value(std::string& out, std::string_view text) {
  is_blank_xml(text) ? void(out += "null") : append_json_string(out, text);
}

// No name in XML needs an escape.
void append_name(std::string& out, std::string_view name) {
  ((out += out.ends_with('{') ? "\"" : ",\"") += name) += "\":";
}

const PathTree* child_of(const PathTree* node, std::string_view name) {
  return node != nullptr && !node->children.empty() ? node->child(name) : nullptr;
}

}  // namespace

void XmlRecord::note_namespaces(XmlHandler::Attributes attributes) {
  for (const char** pair = attributes.pairs; *pair != nullptr; pair += 2)
    if (std::string_view(pair[0]).starts_with("xmlns:") &&
        std::string_view(pair[1]) == "http://www.w3.org/2001/XMLSchema-instance")
      instance_prefixes_.emplace(local_name(pair[0]));
}

bool XmlRecord::is_a_field(std::string_view attribute) const {
  const std::string_view prefix = attribute.substr(0, attribute.find(':'));
  return prefix != "xmlns" && attribute != "xml:space" &&
         (prefix == attribute || !instance_prefixes_.contains(prefix));
}

bool XmlRecord::is_too_large() const { return bytes_ > record_bytes_max || has_too_many_names_; }

std::string& XmlRecord::add_value(Element& element, std::string_view name) {
  constexpr std::size_t punctuation = 3;
  bytes_ += name.size() + punctuation;
  // Those of one name mostly follow each other.
  const auto known = std::ranges::find(element.members.rbegin(), element.members.rend(), name, &Member::name);
  if (known == element.members.rend()) {
    has_too_many_names_ = has_too_many_names_ || element.members.size() == columns_max;
    return element.members.emplace_back(std::string(name)).json;
  }
  known->is_a_list = true;
  return known->json += ',';
}

void XmlRecord::open(std::string_view name, XmlHandler::Attributes attributes) {
  const PathTree* shape = depth_ == 0 ? shape_ : child_of(open_[depth_ - 1].shape, name);
  if (depth_ == 0) bytes_ = 0;
  if (const PathTree* items = depth_ != 0 ? items_of(shape) : nullptr) {
    has_met_list_ = has_met_list_ || shape->is_asked_for;
    shape = items;
  }
  if (depth_ == open_.size()) open_.emplace_back();
  Element& element = open_[depth_++];
  element.shape = shape;
  element.members.clear();
  element.text.clear();
  element.is_nil = element.has_children = false;
  for (const char** pair = attributes.pairs; *pair != nullptr && !is_too_large(); pair += 2) {
    const std::string_view value = pair[1];
    if (is_a_field(pair[0])) {
      append_value(add_value(element, local_name(pair[0])), value);
      bytes_ += value.size();
    } else if (local_name(pair[0]) == "nil") {
      element.is_nil = value == "true" || value == "1";
    }
  }
}

void XmlRecord::text(std::string_view piece) {
  open_[depth_ - 1].text += piece;
  bytes_ += piece.size();
}

std::optional<std::string_view> XmlRecord::close(std::string_view name) {
  const Element& element = open_[--depth_];
  if (depth_ == 0) {
    json_.clear();
    write(element, json_);
    return json_;
  }
  Element& parent = open_[depth_ - 1];
  parent.has_children = true;
  write(element, add_value(parent, name));
  return std::nullopt;
}

void XmlRecord::write(const Element& element, std::string& out) {
  const PathTree* shape = element.shape;
  const bool is_a_value = shape != nullptr && shape->column != ColumnNames::none;
  const bool has_text = !is_blank_xml(element.text);
  // An empty element around the list to unnest says that the list is empty.
  const bool needs_an_object =
      depth_ == 0 || (shape != nullptr && !element.is_nil &&
                      (has_text ? child_of(shape, xml_text) != nullptr
                                : std::ranges::any_of(shape->children, &PathTree::is_asked_for)));
  if (element.members.empty() && !needs_an_object) return append_value(out, element.text);
  out += '{';
  if (!element.has_children && (has_text || element.is_nil || is_a_value)) {
    append_name(out, xml_text);
    append_value(out, element.text);
  }
  write_members(element, out);
  if (element.has_children && has_text) {
    append_name(out, xml_text);
    append_value(out, element.text);
  }
  out += '}';
}

void XmlRecord::write_members(const Element& element, std::string& out) {
  bool has_its_list = false;
  for (const Member& member : element.members) {
    const PathTree* shape = child_of(element.shape, member.name);
    has_its_list = has_its_list || (shape != nullptr && shape->is_asked_for);
    append_name(out, member.name);
    if (!member.is_a_list && items_of(shape) == nullptr) {
      out += member.json;
    } else {
      ((out += '[') += member.json == "null" ? std::string_view() : member.json) += ']';
    }
  }
  if (element.shape == nullptr || has_its_list) return;
  const auto list = std::ranges::find_if(element.shape->children, &PathTree::is_asked_for);
  if (list == element.shape->children.end()) return;
  // An empty element around it has no other children that it might go by.
  (depth_ == 0 || element.has_children ? has_missed_list_ : has_met_list_) = true;
  append_json_string(out += out.ends_with('{') ? "" : ",", list->key);
  out += ":[]";
}

}  // namespace elek
