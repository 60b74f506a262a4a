// An answer that a web server gives in pages, which are joined into one file.
#pragma once

#include "base/error.h"
#include "feeds/files/folders/remote/downloader.h"
#include "feeds/files/folders/remote/page_marks.h"

namespace elek {

// By its Link header or its JSON. The address is whole.
PageMarks marks_of(const Downloader::Download& page, const std::string& next_page);

// Adds the later pages to the content of the first, or says why it cannot. Throws an outage.
std::optional<Error> join_pages(Downloader& downloader, const Downloader::Order& order,
                                const std::string& next_page, Downloader::Download& first);

}  // namespace elek
