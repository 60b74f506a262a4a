#include "read/xml/xml_parser.h"

#include <expat.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/resources.h"
#include "base/unicode.h"

namespace elek {
namespace {

// Expat holds a tag or comment whole, and keeps each name and declaration that it meets.
constexpr std::size_t expat_memory_max = 6 * record_bytes_max;

// Its allocator takes no argument by which the parser could be known.
thread_local std::size_t* memory_of_running_parser = nullptr;

struct alignas(std::max_align_t) Allocation {
  std::size_t size;
  std::size_t* total;
};

void* reallocate_counted(void* bytes, std::size_t size) {
  Allocation* old = bytes != nullptr ? static_cast<Allocation*>(bytes) - 1 : nullptr;
  const Allocation before = old != nullptr ? *old : Allocation{0, memory_of_running_parser};
  size += sizeof(Allocation);
  if (size > expat_memory_max - (*before.total - before.size)) return nullptr;
  auto* fresh = static_cast<Allocation*>(std::realloc(old, size));
  if (fresh == nullptr) return nullptr;
  *fresh = {size, before.total};
  *before.total += size - before.size;
  return fresh + 1;
}

void free_counted(void* bytes) {
  if (bytes == nullptr) return;
  Allocation* allocation = static_cast<Allocation*>(bytes) - 1;
  *allocation->total -= allocation->size;
  std::free(allocation);
}

XML_Parser new_parser(const char* encoding, std::size_t& memory) {
  static constexpr XML_Memory_Handling_Suite counted{
      [](std::size_t size) { return reallocate_counted(nullptr, size); }, reallocate_counted, free_counted};
  memory_of_running_parser = &memory;
  XML_Parser parser = XML_ParserCreate_MM(encoding, &counted, nullptr);
  if (parser == nullptr) throw std::bad_alloc();
  return parser;
}

std::string_view words_for(XML_Error code, bool is_at_end) {
  if (code == XML_ERROR_NO_MEMORY) return "one tag is too long, or it has too many different names";
  if (code == XML_ERROR_AMPLIFICATION_LIMIT_BREACH) return "its entities expand past the limit";
  if (code == XML_ERROR_EXTERNAL_ENTITY_HANDLING) return "it uses an external entity, which is never fetched";
  if (code == XML_ERROR_INVALID_TOKEN)
    return "a bare & or <, or a character that XML or the encoding does not have";
  if (is_at_end && (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN))
    return "it ends before its elements are closed, so it seems cut short";
  return XML_ErrorString(code);
}

}  // namespace

std::string_view XmlHandler::Attributes::operator[](std::string_view name) const {
  for (const char** pair = pairs; *pair != nullptr; pair += 2)
    if (local_name(pair[0]) == name) return pair[1];
  return {};
}

// An exception must not cross the parser, which is C.
void XmlParser::deliver(void* self, const auto& call) {
  auto& parser = *static_cast<XmlParser*>(self);
  try {
    if (!parser.failure_) call(parser);
  } catch (...) {
    parser.failure_ = std::current_exception();
    XML_StopParser(parser.parser_.get(), XML_FALSE);
  }
}

XmlParser::XmlParser(XmlHandler& handler, const Options& options)
    : handler_(handler), options_(options), parser_(new_parser(options.encoding, memory_), XML_ParserFree) {
  XML_SetUserData(parser_.get(), this);
  XML_SetElementHandler(
      parser_.get(),
      [](void* self, const char* element, const char** attributes) {
        deliver(self, [&](XmlParser& parser) {
          if (++parser.depth_ > nesting_max)
            throw parser.options_.complain(fmt::format("it is nested more than {} deep", nesting_max),
                                           parser.line());
          // Under one with an external part, expat drops an unknown entity from an attribute without a word.
          if (std::string tag; parser.has_document_type_ && *attributes != nullptr) {
            parser.tag_ = &tag;
            XML_DefaultCurrent(parser.parser_.get());
            parser.tag_ = nullptr;
            parser.require_declared_in(tag);
          }
          parser.handler_.open(local_name(element), {attributes});
        });
      },
      [](void* self, const char* element) {
        deliver(self, [&](XmlParser& parser) {
          --parser.depth_;
          parser.handler_.close(local_name(element));
        });
      });
  XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
    deliver(self, [&](XmlParser& parser) { parser.handler_.text({text, static_cast<std::size_t>(size)}); });
  });
  XML_SetStartDoctypeDeclHandler(parser_.get(), [](void* self, const char*, const char*, const char*, int) {
    deliver(self, [](XmlParser& parser) { parser.watch_entities(); });
  });
}

// Only a document type can declare entities. Expat itself bounds how far they expand.
void XmlParser::watch_entities() {
  if (!options_.allows_document_type) throw options_.complain("it declares a document type", line());
  has_document_type_ = true;
  XML_SetExternalEntityRefHandler(
      parser_.get(),
      [](XML_Parser, const char*, const char*, const char*, const char*) -> int { return XML_STATUS_ERROR; });
  XML_SetSkippedEntityHandler(parser_.get(), [](void* self, const char* name, int is_parameter) {
    deliver(self, [&](XmlParser& parser) {
      if (is_parameter == 0) parser.require_declared(name);
    });
  });
  XML_SetEntityDeclHandler(parser_.get(),
                           [](void* self, const char* name, int is_parameter, const char* value, int size,
                              const char*, const char*, const char*, const char*) {
                             deliver(self, [&](XmlParser& parser) {
                               if (is_parameter != 0 || value == nullptr) return;
                               parser.require_declared_in({value, static_cast<std::size_t>(size)});
                               parser.entities_.emplace(name);
                             });
                           });
  XML_SetDefaultHandlerExpand(parser_.get(), [](void* self, const char* text, int size) {
    deliver(self, [&](XmlParser& parser) {
      if (parser.tag_ != nullptr) parser.tag_->append(text, static_cast<std::size_t>(size));
    });
  });
}

void XmlParser::require_declared(std::string_view entity) const {
  if (!entity.starts_with('#') && !entities_.contains(entity))
    throw options_.complain(
        fmt::format("it uses the entity {} before declaring it, and no declaration is fetched",
                    in_quotes(entity)),
        line());
}

void XmlParser::require_declared_in(std::string_view text) const {
  while (text.contains('&')) {
    text.remove_prefix(text.find('&') + 1);
    require_declared(text.substr(0, text.find(';')));
  }
}

void XmlParser::parse(std::string_view bytes) {
  memory_of_running_parser = &memory_;
  const XML_Status status =
      XML_Parse(parser_.get(), bytes.begin(), static_cast<int>(bytes.size()), bytes.empty() ? 1 : 0);
  if (failure_) std::rethrow_exception(failure_);
  if (status != XML_STATUS_OK)
    throw options_.complain(words_for(XML_GetErrorCode(parser_.get()), bytes.empty()), line());
}

std::int64_t XmlParser::line() const {
  return static_cast<std::int64_t>(XML_GetCurrentLineNumber(parser_.get()));
}

}  // namespace elek
