// What `init` has to find out about XML, which does not say where its rows and lists are.
#pragma once

#include "commands/init/files/sorting.h"

namespace elek {

// The path of the elements that are most like rows, as a source's `root`.
std::string find_xml_root(const ReadRequest& request);

// Gives the samples' options a shape in which each child that ever comes twice is a list.
void find_xml_lists(Samples& samples, const Resources& resources);

}  // namespace elek
