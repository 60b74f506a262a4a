#include "read/formats.h"

#include <utility>
#include "read/avro/block_codec.h"
#include "read/avro/decoder.h"
#include "read/bytes/expansion.h"
#include "read/json/json_rows.h"
#include "read/text_cutter.h"

namespace elek {
namespace {

constexpr std::size_t avro_sync_size = 16;

class AvroReader final : public Reader {
 public:
  explicit AvroReader(const ReadRequest& request)
      : file_(request.file),
        rows_(request.columns, request.resources.workers()),
        chunk_bytes_(request.resources.chunk_bytes),
        rows_max_(Chunk::rows_fitting(request.columns.size())),
        expansion_(request.file) {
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
    if (size > size_ - position_) throw avro::damaged_file("it ends too soon");
    if (size > avro::block_bytes_max) throw avro::huge_block();
    read_.resize(size);
    read_.resize(file_.read(std::exchange(position_, position_ + size), read_));
    return read_;
  }

  std::int64_t number() {
    std::array<char, 10> bytes{};
    const std::string_view start(bytes.data(), file_.read(position_, bytes));
    if (std::ranges::all_of(start, [](char byte) { return (byte & 0x80) != 0; }))
      throw avro::damaged_file("it ends too soon");
    avro::Bytes in(start);
    const std::int64_t value = in.number();
    position_ += start.size() - in.rest().size();
    return value;
  }

  // Returns whether a row lies ahead.
  bool next_block() {
    while (left_ == 0) {
      if (!block_.rest().empty()) throw avro::damaged_file("a block has more bytes than rows");
      if (position_ >= size_) return false;
      left_ = static_cast<std::uint64_t>(number());
      const std::string_view bytes = take(static_cast<std::uint64_t>(number()) + avro_sync_size);
      if (!bytes.ends_with(sync_)) throw avro::damaged_file("a block lacks its end mark");
      block_ = avro::Bytes(codec_->inflate(bytes.substr(0, bytes.size() - avro_sync_size)));
      expansion_.add(block_.rest().size());
      if (left_ > block_.rest().size()) throw avro::damaged_file("a block has more rows than bytes");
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
  std::optional<avro::BlockCodec> codec_;
  Expansion expansion_;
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
