#include "read/bytes/zip_members.h"

#include <fmt/format.h>
#include <zip.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/unicode.h"
#include "read/bytes/expansion.h"
#include "read/bytes/pgp_message.h"

namespace elek {
namespace {

Error corrupt_archive(std::string_view detail) {
  return {ErrorKind::input,
          fmt::format("the zip archive is cut short or corrupt ({})", printable(to_lower(detail))),
          {},
          "have it sent again"};
}

ZipHandle open_archive(const File& archive) {
  refuse_pgp_message(archive);
  auto opened = open_zip(archive);
  if (!opened) throw corrupt_archive(opened.error());
  return *std::move(opened);
}

}  // namespace

ZipMembers::ZipMembers(const File& archive)
    : handle_(open_archive(archive)), expansion_allowed_(Expansion(archive).allowed()) {
  const std::int64_t count = zip_get_num_entries(handle_.get(), 0);
  if (count > members_max)
    throw Error(ErrorKind::input,
                fmt::format("the zip archive has {} members, and the limit is {}", grouped(count),
                            grouped(members_max)),
                {}, "unpack it, or have it sent in parts");
  Expansion expansion(archive);
  for (std::uint64_t index = 0; std::cmp_less(index, count); ++index) {
    zip_stat_t member{};
    if (zip_stat_index(handle_.get(), index, 0, &member) != 0)
      throw corrupt_archive(zip_strerror(handle_.get()));
    expansion.add(member.size);
    members_bytes_ += member.size;
    const std::string name = printable(replace_all(member.name, "\\", "/"));
    if (!name.ends_with('/') && !indexes_.emplace(name, index).second)
      throw Error(ErrorKind::input, "the zip archive has two members named " + in_quotes(name), {},
                  "have it sent with one of them");
  }
}

File ZipMembers::open(const std::string& name) const {
  if (!indexes_.contains(name)) throw Error(ErrorKind::input, "the zip archive has no such member");
  zip_stat_t member{};
  zip_stat_index(handle_.get(), indexes_.at(name), 0, &member);
  if (member.encryption_method != ZIP_EM_NONE)
    throw Error(ErrorKind::input, "the zip archive is encrypted", {},
                "unpack it with its password, or have it sent without one");
  if (zip_compression_method_supported(member.comp_method, 0) == 0)
    throw Error(
        ErrorKind::input,
        fmt::format("it is compressed by zip's method {}, which elek cannot read", member.comp_method), {},
        "unpack it, or have it compressed with deflate");
  const std::unique_ptr<zip_file, int (*)(zip_file*)> stream(zip_fopen_index(handle_.get(), member.index, 0),
                                                             zip_fclose);
  if (!stream) throw corrupt_archive(zip_strerror(handle_.get()));
  File copy = File::temporary();
  // A member that is packed itself has its share of what the archive may expand to.
  const double share = static_cast<double>(member.size) / static_cast<double>(members_bytes_ + 1);
  copy.expansion_allowed =
      std::max({member.size, Expansion::bytes_allowed / indexes_.size(),
                static_cast<std::uint64_t>(share * static_cast<double>(expansion_allowed_))});
  std::string block(std::min<std::uint64_t>(256 * kibibyte, member.size + 1), '\0');
  // A wrong checksum shows only in the read after the last byte.
  for (std::uint64_t offset = 0;; stop_if_interrupted()) {
    const zip_int64_t count = zip_fread(stream.get(), block.data(), block.size());
    if (count < 0) throw corrupt_archive(zip_file_strerror(stream.get()));
    if (count == 0) return copy;
    const std::string_view bytes(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() > member.size - offset) throw corrupt_archive("a member is larger than it says");
    copy.write(std::exchange(offset, offset + bytes.size()), bytes);
  }
}

}  // namespace elek
