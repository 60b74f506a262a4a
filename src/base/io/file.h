#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace elek {

// An open file. Reads and writes name their offset, so threads may share one.
class File {
 public:
  // A file that is missing or forbidden is an Error of kind `input`; a failing disk is `unavailable`.
  static File open(const std::filesystem::path& path);
  // One that exists, to write to it too.
  static File open_to_change(const std::filesystem::path& path);
  // A new, empty file. `name` is what messages call it.
  static File create(const std::filesystem::path& path, std::string name, unsigned mode = 0666);
  // Makes the file if need be, and holds its lock. Nothing if another has that.
  static std::optional<File> try_lock(const std::filesystem::path& path);
  // A nameless file in TMPDIR, which vanishes with the process however that ends.
  static File temporary();
  // From now on, new temporary files lie on the disk encrypted, under keys that only this process has. Their
  // descriptors are then of no use for reading.
  static void encrypt_temporaries();
  // A nameless file that no disk has, for a little that another program must read or write.
  static File in_memory();
  // A temporary file with everything that a pipe holds, so that it can be read more than once.
  static File copy_of_stream(int descriptor);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Fills `out` unless the file ends first, and returns the number of bytes read.
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> out) const;
  // From its start, and no more than so many bytes.
  [[nodiscard]] std::string text(std::uint64_t bytes_max = UINT64_MAX) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }
  // By which another program can open it, for as long as this one has it open.
  [[nodiscard]] std::string path_for_others() const;
  [[nodiscard]] File duplicate() const;

  // What its content may expand to, if it has itself come out of something that was packed; or else 0.
  std::uint64_t expansion_allowed = 0;
  // What it was decrypted from, if anything.
  std::shared_ptr<const File> as_sent;
  // Set if it stands for only one part of its bytes, such as a sheet of a workbook.
  struct Part {
    std::string name;
    std::string digest;
  };
  std::optional<Part> part;

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
  std::string key_;  // if its bytes are encrypted on the disk
};

// Leaves a file or folder to its owner and group. Nothing happens if it is not there, or is someone else's.
void keep_from_others(const std::filesystem::path& path);
bool is_open_to_others(const std::filesystem::path& path);

// A 128-bit hash of the file's bytes, or of the part that it stands for, in hex.
std::string digest(const File& file);
// The same of all that `read` gives, up to the first time that it gives nothing.
std::string digest(const std::function<std::size_t(std::span<char>)>& read);

}  // namespace elek
