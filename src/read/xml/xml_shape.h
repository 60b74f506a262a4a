// XML does not show whether one child is a list of one, or whether an element with attributes is a value. The
// columns and paths that read it do, and their shape is a PathTree:
//
// - A node is a list if it has the child `xml_item`, which is the shape of its elements.
// - A node with a `column` is a single value.
// - A list that `is_asked_for` is unnested, so that it is empty if it is missing.
#pragma once

#include "read/json/path_tree.h"

namespace elek {

constexpr std::string_view xml_item = "0";
// The member under which an element that has attributes or children keeps its own text. It comes first if it
// is the element's value, and last if it stood among children.
constexpr std::string_view xml_text = "_value";

// Null if the node is, or is no list.
inline const PathTree* items_of(const PathTree* node) {
  return node != nullptr && !node->children.empty() ? node->child(xml_item) : nullptr;
}

}  // namespace elek
