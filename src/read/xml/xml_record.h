#pragma once

#include "read/xml/xml_parser.h"
#include "read/xml/xml_shape.h"

namespace elek {

// Turns one element at a time into a JSON object. Attributes and children are its members, by their local
// names. Several of one name are a list, and all values are strings, or null if they are blank.
class XmlRecord {
 public:
  // `shape` may be null.
  explicit XmlRecord(const PathTree* shape) : shape_(shape) {}

  // Also for the elements around the records.
  void note_namespaces(XmlHandler::Attributes attributes);

  void open(std::string_view name, XmlHandler::Attributes attributes);
  void text(std::string_view piece);
  // Returns the record, if this was its end. It is valid until the next call.
  std::optional<std::string_view> close(std::string_view name);

  [[nodiscard]] bool is_open() const { return depth_ != 0; }
  [[nodiscard]] bool is_too_large() const;
  // Whether the list to unnest was only ever taken for empty, because no record had it.
  [[nodiscard]] bool has_only_missed_its_list() const { return has_missed_list_ && !has_met_list_; }

 private:
  struct Member {
    std::string name;
    std::string json;  // of each value, with commas between
    bool is_a_list = false;
  };
  struct Element {
    const PathTree* shape = nullptr;
    std::vector<Member> members;
    std::string text;
    bool is_nil = false;
    bool has_children = false;
  };

  // Whether it is data, and not a declaration or a hint for a schema.
  [[nodiscard]] bool is_a_field(std::string_view attribute) const;
  // Where the JSON of its next value goes.
  std::string& add_value(Element& element, std::string_view name);
  void write(const Element& element, std::string& out);
  void write_members(const Element& element, std::string& out);

  const PathTree* shape_;
  std::vector<Element> open_;  // those past the depth are kept for their memory
  std::size_t depth_ = 0;
  std::size_t bytes_ = 0;
  bool has_too_many_names_ = false;
  bool has_met_list_ = false;
  bool has_missed_list_ = false;
  std::set<std::string, std::less<>> instance_prefixes_{"xsi"};
  std::string json_;
};

}  // namespace elek
