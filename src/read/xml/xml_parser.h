#pragma once

#include <exception>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"

struct XML_ParserStruct;

namespace elek {

// Without its namespace prefix.
inline std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

// Elements come by their local names.
class XmlHandler {
 public:
  struct Attributes {
    // By its local name. Empty if absent.
    std::string_view operator[](std::string_view name) const;

    const char** pairs;  // of a whole name and a value, up to a null
  };

  virtual ~XmlHandler() = default;
  virtual void open(std::string_view name, Attributes attributes) = 0;
  virtual void close(std::string_view /*name*/) {}
  virtual void text(std::string_view /*piece*/) {}
};

// Expat, in bounded memory. It fetches nothing, and an entity that it would have to fetch is a fault.
class XmlParser {
 public:
  // Words a fault of the document.
  using Complain = Error (*)(std::string_view what, std::int64_t line);
  struct Options {
    Complain complain;
    const char* encoding = nullptr;  // in place of the declared one
    bool allows_document_type = false;
  };

  XmlParser(XmlHandler& handler, const Options& options);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;

  // No bytes end the document. Throws its fault, or what the handler has thrown.
  void parse(std::string_view bytes);
  [[nodiscard]] std::int64_t line() const;

 private:
  static void deliver(void* self, const auto& call);
  void watch_entities();
  void require_declared(std::string_view entity) const;
  void require_declared_in(std::string_view text) const;

  XmlHandler& handler_;
  Options options_;
  std::size_t memory_ = 0;  // that expat has taken
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::exception_ptr failure_;
  std::size_t depth_ = 0;
  std::set<std::string, std::less<>> entities_{"amp", "apos", "gt", "lt", "quot"};
  bool has_document_type_ = false;
  std::string* tag_ = nullptr;  // gets the text of the tag at hand
};

}  // namespace elek
