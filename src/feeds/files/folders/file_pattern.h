#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feeds/files/folders/name_date.h"

namespace re2 {
class RE2;
}

namespace elek {

// A glob with *, ?, [a-z], ** for any folders, and {date} or {date:FORMAT}. Wildcards skip hidden files,
// Excel's lock files and unfinished uploads, and the ending matches in any letter case.
class FilePattern {
 public:
  static std::expected<FilePattern, std::string> compile(std::string_view written);

  struct Match {
    std::optional<FileDate> date;
  };
  [[nodiscard]] std::optional<Match> match(std::string_view name) const;
  // Whether the name would match if {date} were any text.
  [[nodiscard]] bool resembles(std::string_view name) const;

  // How nearly a name that does not match would do so.
  enum class Nearness : std::uint8_t {
    none,
    loose,  // but for more words in it, letter case, separators or its ending
    close,  // and it has a date in its place, if in another spelling or with more after it
  };
  [[nodiscard]] Nearness nearness(std::string_view name) const;
  // Whether it is named as clients name an upload until it is through, and the pattern does not ask for that.
  [[nodiscard]] bool is_unfinished(std::string_view name) const;

  // The leading folders without a wildcard, with their last slash.
  [[nodiscard]] const std::string& root() const { return root_; }
  // Whether a folder this far below the root (from 0) can hold a match.
  [[nodiscard]] bool may_enter(std::string_view folder, std::size_t depth) const;
  [[nodiscard]] bool has_folders() const { return recursive_ || !folders_.empty(); }
  [[nodiscard]] bool dated() const { return dated_; }

 private:
  using Regex = std::shared_ptr<const re2::RE2>;

  std::string root_;
  NameDate date_;
  Regex whole_;
  Regex lenient_;
  std::string glob_;     // below the root
  mutable Regex loose_;  // these two are made once they are needed
  mutable Regex close_;
  std::vector<Regex> folders_;  // up to the first **
  bool recursive_ = false;
  bool dated_ = false;
};

}  // namespace elek
