#include "feeds/kafka/message_decoder.h"

#include "base/text.h"
#include "read/bytes/byte_stream.h"

namespace elek {
namespace {

using Part = MessageDecoder::Part;

// A schema is named by 0 and a number, or by 1 and a GUID.
constexpr std::size_t number_frame_size = 5;
constexpr std::size_t guid_frame_size = 17;

Message::Bytes frame_in_header(const Message& message, Part part) {
  const auto header = std::ranges::find(
      message.headers, part == Part::key ? "__key_schema_id" : "__value_schema_id", &Message::Header::first);
  return header != message.headers.end() ? header->second : std::nullopt;
}

std::string_view bytes_in(const Message& message, Part part) {
  return (part == Part::key ? message.key : message.value).value_or("");
}

}  // namespace

MessageDecoder::MessageDecoder(const std::optional<RegistrySettings>& registry, const ReadOptions& options,
                               const ColumnNames& columns, bool has_change_events)
    : settings_(registry), options_(options), columns_(columns), has_change_events_(has_change_events) {
  if (registry) registry_.emplace(registry->endpoint);
}

bool MessageDecoder::is_framed(const Message& message, Part part) {
  return bytes_in(message, part).starts_with('\0') || frame_in_header(message, part);
}

void MessageDecoder::forget_failures() {
  const auto has_failed = [](const auto& entry) { return !entry.second; };
  std::erase_if(writers_, has_failed);
  std::erase_if(known_, has_failed);
}

void MessageDecoder::follow_latest() {
  const Registry::Answer latest = registry_->schema(settings_->subject, "latest");
  if (!latest && settings_->subject_is_given)
    throw Error(ErrorKind::usage, latest.error(), {}, "check the registry's subject");
  reader_ = latest.value_or(nullptr);
  known_.clear();
}

MessageDecoder::Known& MessageDecoder::decoder_for(const std::string& reference, Part part) {
  if (const auto known = known_.find({part, reference}); known != known_.end()) return known->second;
  if (!writers_.contains({part, reference})) {
    const Registry::Answer found =
        registry_->writer_schema(reference, part == Part::key ? settings_->key_subject : settings_->subject);
    // A new writer is the sign that the subject may have a new version.
    if (found && *found && !options_.avro_schema && !has_change_events_) follow_latest();
    writers_.emplace(std::pair(part, reference), found);
  }
  const Registry::Answer& writer = writers_.at({part, reference});
  Known made = writer ? Known() : std::unexpected(writer.error());
  if (writer && *writer) {
    made->emplace(*writer, part == Part::value ? reader_ : nullptr,
                  [this](std::string_view name) { return columns_.find(name) != ColumnNames::none; });
    (*made)->spells_bytes_in_hex = has_change_events_;
  }
  return known_.emplace(std::pair(part, reference), std::move(made)).first->second;
}

std::expected<std::string_view, std::string> MessageDecoder::decode(const Message& message, Part part) {
  std::string_view bytes = bytes_in(message, part);
  last_schema_ = nullptr;
  if (bytes.size() > record_bytes_max) return std::unexpected("it is longer than the limit of 16 MB");
  if (!is_framed(message, part)) {
    if (!options_.encoding.empty()) bytes = json_ = to_utf8(std::string(bytes), options_.encoding);
    return bytes.starts_with("\xef\xbb\xbf") ? bytes.substr(3) : bytes;
  }
  if (!registry_) return std::unexpected("it seems to be Avro; set the source's registry");

  const Message::Bytes header = frame_in_header(message, part);
  const std::string_view frame = header.value_or(bytes.substr(0, number_frame_size));
  const bool by_number = frame.size() == number_frame_size && frame[0] == 0;
  if (by_number ? (frame[1] & 0x80) != 0 : frame.size() != guid_frame_size || frame[0] != 1)
    return std::unexpected("it does not start with a schema's id");
  if (!header) bytes.remove_prefix(frame.size());
  Known& known =
      decoder_for(by_number ? "ids/" + std::to_string(std::byteswap(load<std::uint32_t>(&frame[1])))
                            : "guids/" + uuid_text(frame.substr(1)),
                  part);
  if (!known) return std::unexpected(known.error());
  if (!*known) return bytes;
  last_schema_ = &(*known)->writer();
  try {
    json_.clear();
    (*known)->append_whole(bytes, json_);
  } catch (const Error& error) {
    return std::unexpected(error.what());
  }
  if (json_.size() > record_bytes_max) return std::unexpected("it is longer than the limit of 16 MB");
  return json_;
}

}  // namespace elek
