#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "feeds/tap/inbox.h"
#include "feeds/tap/message.h"
#include "feeds/tap/position.h"
#include "feeds/tap/repeats.h"

namespace elek::tap {
namespace {

// Those that are not passed over.
std::string records_in(const Inbox::Piece& piece) {
  std::string text;
  piece.rows->for_each([&](const Extract::Row& row) {
    if (row.op != Extract::Op::passed_over) text += row.cells;
  });
  return text;
}

TEST(TapMessage, IsReadInAnyOrderAndLetterCase) {
  using enum Message::Type;
  const std::vector<std::tuple<std::string, Message::Type, std::string>> cases{
      {R"({"record": {"a": 1.10}, "stream": "t", "type": "record"})", record, R"({"a": 1.10})"},
      {R"({"type": "STATE", "value": {"at": [1]} })", state, R"({"at": [1]})"},
      {R"({"type": "METRIC"})", other, ""},
      {R"({"type": "STATE"})", stray, ""},
      {"INFO connected", stray, ""},
      {R"({"type": "RECORD", "stream": "t", "record": {"a")", broken_record, ""},
      {R"(INFO {"type": "RECORD", "stream": "t", "record": {}})", broken_record, ""}};
  MessageParser parser;
  for (const auto& [line, type, body] : cases) {
    const simdjson::padded_string padded(line);
    const Message message = parser.parse(std::string_view(padded));
    EXPECT_EQ(message.type, type) << line;
    EXPECT_EQ(message.body, body) << line;
  }
}

TEST(TapInbox, HandsOnOnlyWhatAStateHasFollowed) {
  Inbox inbox;
  inbox.add("a", Extract::Op::put, "");
  EXPECT_FALSE(inbox.has_marked_rows());
  inbox.mark();
  inbox.add("b", Extract::Op::put, "");
  EXPECT_EQ(records_in(inbox.take()), "a");
  EXPECT_EQ(records_in(inbox.take()), "");
  inbox.close();
  const Inbox::Piece last = inbox.take();
  EXPECT_EQ(records_in(last), "b");
  EXPECT_EQ(last.after_the_state, 1);
}

TEST(TapInbox, KeepsVersionsApart) {
  Inbox inbox;
  inbox.add("a", Extract::Op::put, "1");
  inbox.add("b", Extract::Op::put, "2");
  inbox.mark();
  const Inbox::Piece first = inbox.take();
  const Inbox::Piece last = inbox.take();
  EXPECT_EQ(records_in(first) + first.version + records_in(last) + last.version, "a1b2");
  EXPECT_FALSE(first.reaches_the_mark);
  EXPECT_TRUE(last.reaches_the_mark);
}

TEST(TapPosition, TheTapGetsAStateThatNoTableIsBehind) {
  const std::vector<std::int64_t> tables{1, 2};
  const Round old{1, "old", "", tables};
  const Round last{2, "last", "base", tables};
  const auto base = [&](const Position& one, const Position& other) {
    return next_round(tables, std::array{one, other}).base;
  };
  EXPECT_EQ(base({"", last, 5, "fifth"}, {"", last, 3, "third"}), "third");
  EXPECT_EQ(base({"", last, 5, "fifth"}, {"", old, 9, "ninth"}), "base");
  EXPECT_EQ(base({"", {2, "last", "base", {1}}, 5, "fifth"}, {}), "");
}

TEST(TapRepeats, RecordsAtTheBookmarkComeOnce) {
  const auto sift = [](Repeats& repeats, const std::vector<int>& values) {
    Inbox::Piece piece;
    for (const int value : values) piece.rows->add(fmt::format(R"({{"n":{}}})", value), Extract::Op::put);
    repeats.sift(piece, "n");
    return records_in(piece);
  };
  Repeats first;
  sift(first, {9, 10, 10});
  Repeats next(first.next().value_or(std::vector<std::uint64_t>{}));
  EXPECT_EQ(sift(next, {10, 10, 10, 11}), R"({"n":10}{"n":11})");
}

}  // namespace
}  // namespace elek::tap
