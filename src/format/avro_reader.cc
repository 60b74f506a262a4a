#include "format/formats.h"

#include <arrow/util/compression.h>
#include <arrow/util/crc32.h>

#include "avro/decoder.h"
#include "base/unicode.h"
#include "format/json_rows.h"
#include "format/text_cutter.h"

namespace elek {
namespace {

constexpr std::size_t avro_block_max = 4 * record_bytes_max;
constexpr std::size_t avro_sync_size = 16;

Error damaged_avro(const std::string& how) {
  return {ErrorKind::input, "the Avro file is cut short or corrupt: " + how, {}, "have it sent again"};
}

Error huge_avro_block() {
  return {ErrorKind::input, "a block of it is larger than the limit of 64 MB", {}, "write smaller blocks"};
}

template <typename T>
T or_damaged(arrow::Result<T> result) {
  if (!result.ok()) throw damaged_avro("a block cannot be decompressed");
  return std::move(result).ValueUnsafe();
}

class BlockCodec {
 public:
  explicit BlockCodec(std::string_view name) : snappy_(name == "snappy") {
    using arrow::Compression;
    if (name == "null") return;
    if (!snappy_ && name != "deflate" && name != "zstandard" && name != "bzip2")
      throw Error(ErrorKind::input, "elek does not read the Avro codec " + in_quotes(name), {},
                  "use deflate, snappy, zstandard or bzip2");
    arrow::util::GZipCodecOptions options;
    options.gzip_format = arrow::util::GZipFormat::DEFLATE;
    codec_ = or_damaged(arrow::util::Codec::Create(snappy_               ? Compression::SNAPPY
                                                   : name == "deflate"   ? Compression::GZIP
                                                   : name == "zstandard" ? Compression::ZSTD
                                                                         : Compression::BZ2,
                                                   options));
  }

  // Valid until the next call.
  std::string_view inflate(std::string_view block) {
    if (!codec_) return block;
    out_.clear();
    if (snappy_) return unsnap(block);
    const auto stream = or_damaged(codec_->MakeDecompressor());
    while (!stream->IsFinished()) {
      if (out_.size() > avro_block_max) throw huge_avro_block();
      constexpr std::int64_t piece = 128 * kibibyte;
      char* room = out_.room(piece);
      const auto step = or_damaged(stream->Decompress(std::ssize(block), unsigned_bytes(block.begin()), piece,
                                                      reinterpret_cast<std::uint8_t*>(room)));
      if (step.bytes_read == 0 && step.bytes_written == 0) throw damaged_avro("a block ends too soon");
      block.remove_prefix(static_cast<std::size_t>(step.bytes_read));
      out_.grow_to(room + step.bytes_written);
    }
    return out_.view();
  }

 private:
  static const std::uint8_t* unsigned_bytes(const char* bytes) {
    return reinterpret_cast<const std::uint8_t*>(bytes);
  }

  // Snappy starts with its size, and Avro puts a checksum after it.
  std::string_view unsnap(std::string_view block) {
    if (block.size() < 5) throw damaged_avro("a block ends too soon");
    const std::int64_t zigzag = avro::Bytes(block).number();
    const auto size = (static_cast<std::uint64_t>(zigzag) << 1U) ^ static_cast<std::uint64_t>(zigzag >> 63);
    if (size > avro_block_max) throw huge_avro_block();
    char* room = out_.room(size);
    out_.grow_to(room + or_damaged(codec_->Decompress(std::ssize(block) - 4, unsigned_bytes(block.begin()),
                                                      static_cast<std::int64_t>(size),
                                                      reinterpret_cast<std::uint8_t*>(room))));
    if (arrow::internal::crc32(0, room, out_.size()) != std::byteswap(load<std::uint32_t>(block.end() - 4)))
      throw damaged_avro("a block's checksum is wrong");
    return out_.view();
  }

  bool snappy_;
  std::unique_ptr<arrow::util::Codec> codec_;
  Buffer out_;
};

class AvroReader final : public Reader {
 public:
  explicit AvroReader(const ReadRequest& request)
      : file_(request.file),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes),
        rows_max_(Chunk::rows_fitting(request.columns.size())) {
    if (size_ == 0) throw empty_file();
    if (take(std::min<std::uint64_t>(size_, 4)) != "Obj\1")
      throw Error(ErrorKind::input, "it is not an Avro container file");
    std::string schema;
    std::string codec = "null";
    while (std::int64_t count = number()) {
      if (count < 0) number();
      for (; count != 0; count += count < 0 ? 1 : -1) {
        const std::string key(take(static_cast<std::uint64_t>(number())));
        const std::string_view value = take(static_cast<std::uint64_t>(number()));
        if (key == "avro.schema") schema = value;
        if (key == "avro.codec") codec = value;
      }
    }
    sync_ = take(avro_sync_size);
    codec_.emplace(codec);
    decoder_.emplace(std::make_shared<const avro::Schema>(std::span(&schema, 1)), request.options.avro_schema,
                     [&columns = request.columns](std::string_view name) {
                       return columns.find(name) != ColumnNames::none;
                     });
  }

  bool cut(Chunk& chunk) override {
    chunk.bytes.clear();
    for (chunk.rows_max = 0; chunk.rows_max < rows_max_ && chunk.bytes.size() < chunk_bytes_ && next_block();
         ++chunk.rows_max, --left_) {
      json_.clear();
      try {
        decoder_->append_json(block_, json_);
      } catch (const Error& error) {
        throw Error(ErrorKind::input, error.what(), {"", line_});
      }
      JsonRows::append_record(chunk.bytes, line_++, json_);
    }
    chunk.file_position = position_;
    return chunk.rows_max != 0;
  }

  void scan(Chunk& chunk, std::size_t worker) override { rows_.scan_records(chunk, worker); }

  [[nodiscard]] Outline outline() const override { return rows_.outline(); }

 private:
  // Valid until the next call.
  std::string_view take(std::uint64_t size) {
    if (size > size_ - position_) throw damaged_avro("it ends too soon");
    if (size > avro_block_max) throw huge_avro_block();
    read_.resize(size);
    read_.resize(file_.read(std::exchange(position_, position_ + size), read_));
    return read_;
  }

  std::int64_t number() {
    std::array<char, 10> bytes{};
    const std::string_view start(bytes.data(), file_.read(position_, bytes));
    if (std::ranges::all_of(start, [](char byte) { return (byte & 0x80) != 0; }))
      throw damaged_avro("it ends too soon");
    avro::Bytes in(start);
    const std::int64_t value = in.number();
    position_ += start.size() - in.rest().size();
    return value;
  }

  // Returns whether a row lies ahead.
  bool next_block() {
    while (left_ == 0) {
      if (!block_.rest().empty()) throw damaged_avro("a block has more bytes than rows");
      if (position_ >= size_) return false;
      left_ = static_cast<std::uint64_t>(number());
      const std::string_view bytes = take(static_cast<std::uint64_t>(number()) + avro_sync_size);
      if (!bytes.ends_with(sync_)) throw damaged_avro("a block lacks its end mark");
      block_ = avro::Bytes(codec_->inflate(bytes.substr(0, bytes.size() - avro_sync_size)));
      if (left_ > block_.rest().size()) throw damaged_avro("a block has more rows than bytes");
    }
    return true;
  }

  const File& file_;
  std::uint64_t size_ = file_.size();
  std::uint64_t position_ = 0;
  JsonRows rows_;
  std::size_t chunk_bytes_;
  std::size_t rows_max_;
  std::string read_;
  std::string sync_;
  std::optional<BlockCodec> codec_;
  std::optional<avro::Decoder> decoder_;
  avro::Bytes block_{""};
  std::uint64_t left_ = 0;
  std::int64_t line_ = 1;
  std::string json_;
};

}  // namespace

std::unique_ptr<Reader> open_avro(const ReadRequest& request) {
  return std::make_unique<AvroReader>(request);
}

}  // namespace elek
