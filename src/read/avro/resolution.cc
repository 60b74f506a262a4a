#include "read/avro/resolution.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"

namespace elek::avro {
namespace {

constexpr std::string_view add_another = "Keep the field as it is, and add another that has a default.";

// More digits before the point change no value.
bool means_the_same(const Node& writer, const Node& reader) {
  if (writer.typed && reader.typed && writer.typed->type.kind == Kind::decimal)
    return reader.typed->type.kind == Kind::decimal && writer.typed->type.scale == reader.typed->type.scale &&
           writer.typed->type.precision <= reader.typed->type.precision;
  return writer.logical == reader.logical;
}

class Resolver {
 public:
  Resolver(Role writer, Role reader) : writer_(writer.name), reader_(reader.name) {
    const Node& root = reader.schema.root();
    pending_.push_back({&writer.schema.root(), &root, root.name.empty() ? "value" : root.name});
  }

  std::vector<Obstacle> run() {
    for (; !pending_.empty(); pending_.pop_front()) compare(pending_.front());
    return std::move(found_);
  }

 private:
  struct Pair {
    const Node* writer;
    const Node* reader;
    std::string path;
  };

  void compare(const Pair& pair) {
    const Node& writer = *pair.writer;
    if (writer.form == Form::choice) {
      for (const Node* branch : writer.parts) pending_.push_back({branch, pair.reader, pair.path});
      return;
    }
    const Node* reader = counterpart(writer, *pair.reader);
    if (reader == nullptr || reader->size != writer.size) {
      const bool renamed = writer.form == pair.reader->form && reader == nullptr;
      found_.push_back(
          {pair.path,
           fmt::format("{} may send {}, and {} expects {}", writer_, writer.describe(), reader_,
                       pair.reader->describe()),
           renamed ? "Keep the name, or list the other among the type's aliases." : add_another});
      return;
    }
    if (!means_the_same(writer, *reader))
      found_.push_back({pair.path,
                        fmt::format("{} sends {}, which {} would misread as {}", writer_, writer.describe(),
                                    reader_, reader->describe()),
                        add_another});
    if (!seen_.emplace(&writer, reader).second) return;
    if (!writer.parts.empty()) pending_.push_back({writer.parts[0], reader->parts[0], pair.path + "[]"});
    for (const std::string& symbol : writer.symbols)
      if (reader->fallback_symbol.empty() && !std::ranges::contains(reader->symbols, symbol))
        found_.push_back({pair.path, fmt::format("{} may send {}, which {} lacks", writer_, symbol, reader_),
                          "Keep the symbol, or give the enum a default first."});
    for (const Member& member : reader->members) compare(member, writer, pair.path + '.' + member.name);
  }

  void compare(const Member& member, const Node& writer, const std::string& path) {
    auto written = std::ranges::find(writer.members, member.name, &Member::name);
    if (written == writer.members.end())
      written = std::ranges::find_first_of(writer.members, member.aliases, {}, &Member::name);
    if (written != writer.members.end()) {
      pending_.push_back({written->type, member.type, path});
    } else if (!member.fallback) {
      found_.push_back({path,
                        fmt::format("{} does not send it, and {} has no valid default", writer_, reader_),
                        "Give the field a default, or list its other name among its aliases."});
    }
  }

  std::string_view writer_;
  std::string_view reader_;
  std::deque<Pair> pending_;
  std::set<std::pair<const Node*, const Node*>> seen_;
  std::vector<Obstacle> found_;
};

}  // namespace

std::vector<Obstacle> obstacles(Role writer, Role reader) { return Resolver(writer, reader).run(); }

}  // namespace elek::avro
