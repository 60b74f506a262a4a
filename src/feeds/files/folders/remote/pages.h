// An answer that a web server gives in pages, which are joined into one file.
#pragma once

#include <expected>

#include "base/error.h"
#include "feeds/files/folders/remote/downloader.h"

namespace elek {

// The whole address of the page after this one, by its Link header or its JSON; empty after the last. An
// Error of kind `input` if there are more, and it does not say where.
std::expected<std::string, Error> next_page_of(const Downloader::Download& page);

// Adds the later pages to the content of the first, or says why it cannot. Throws an outage.
std::optional<Error> join_pages(Downloader& downloader, const Downloader::Order& order,
                                Downloader::Download& first);

}  // namespace elek
