#pragma once

#include <map>

#include "feeds/files/folders/folder.h"
#include "read/reader.h"

namespace elek::drill {

// Rows of one file by their lines, which rise.
using Lines = std::vector<std::int64_t>;

// One of the user's files, with some of its rows left out, repeated or changed.
struct Excerpt {
  std::string file;
  Lines chosen;
  int copies_of_chosen = 1;
  int copies_of_others = 1;

  std::optional<std::size_t> column;
  bool chooses_all = false;
  enum class Fate : std::uint8_t {
    stays,
    renamed,
    dropped
  } fate = Fate::stays;  // of the column, in the whole file
  // What a chosen row has in the column, and in which form.
  std::function<std::string(std::int64_t line)> cell;
  CellForm form = CellForm::number;
  // A last row that has only these cells, by their columns.
  std::map<std::size_t, std::string> closing_row;
};

// How one table's deliveries differ from the real ones.
struct Damage {
  std::string table;
  std::string batch;
  std::map<std::string, std::vector<Excerpt>> files;  // each in place of the file of that name
  // What befalls the delivery itself. Each of these has a second act, in the same turn.
  enum class Mishap : std::uint8_t {
    none,
    offered_again,
    half_written,  // and then whole
    overwritten,   // with `files`, after it was loaded
    sent_again,    // as `files` has it, under another name
    folder_moved,
    folder_missing,  // and then back
  } mishap = Mishap::none;
};

// Reads the excerpts one after another, as one file. No damaged copy is ever written.
std::unique_ptr<Reader> open_excerpts(const ReadRequest& request, const Folder& folder,
                                      std::span<const Excerpt> excerpts);

}  // namespace elek::drill
