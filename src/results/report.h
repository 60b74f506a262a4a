// What a command found, as plain data. `api` turns it into JSON and `cli` into text.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "results/drill.h"
#include "results/fates.h"
#include "results/story.h"
#include "types/type.h"

namespace elek {

enum class Severity : std::uint8_t { error, warning };

enum class Cause : std::uint8_t {
  file,
  schema,
  rejected,
  scale,
  deleted,
  manifest,
  check,
  halt,
  gap,
  cursor
};
constexpr std::array<std::string_view, 10> cause_names{"file",     "schema", "rejected", "scale", "deleted",
                                                       "manifest", "check",  "halt",     "gap",   "cursor"};
constexpr std::string_view name_of(Cause cause) { return cause_names[std::to_underlying(cause)]; }

// One version of something with a name, one range of a log, or what was new in a source when it was asked.
enum class BatchKind : std::uint8_t { file, range, extract };

struct BatchTraits {
  std::string_view row_place;  // what its rows are numbered by
  std::string_view later;      // what waits behind it
  bool has_versions;           // so that the sender can mend it
  bool has_envelopes;          // each row comes with a time, a key and headers of its own
};
constexpr BatchTraits traits_of(BatchKind kind) {
  return std::array{BatchTraits{"line", "files", true, false}, BatchTraits{"offset", "messages", false, true},
                    BatchTraits{"row", "rows", false, true}}[std::to_underlying(kind)];
}

// Why a batch was stopped.
struct Hold {
  Cause cause;
  std::string message;
  std::string batch;
  ReasonTally evidence;  // what would have been rejected
  struct Sample {
    std::int64_t line;
    std::string reasons;  // JSON
    std::string raw;      // empty if the table is private
  };
  std::vector<Sample> samples;
  bool has_rows = true;  // that could be released
  std::int64_t lost = 0;
  BatchKind kind = BatchKind::file;
  std::string sender;
  bool is_of_the_table = false;  // its source has changed, and `batch` names that
  std::string rename;            // OLD=NEW, which may be that change
};

enum class Outcome : std::uint8_t { pass, warn, fail, skipped };
constexpr std::array<std::string_view, 4> outcome_names{"pass", "warn", "fail", "skipped"};
constexpr std::string_view name_of(Outcome outcome) { return outcome_names[std::to_underlying(outcome)]; }

constexpr Outcome outcome_of(bool passed, Severity severity) {
  if (passed) return Outcome::pass;
  return severity == Severity::error ? Outcome::fail : Outcome::warn;
}

// One thing that a check objects to. A waiver covers it as long as it grows no larger.
struct Finding {
  std::uint64_t key;
  double size = 1;
};

struct CheckResult {
  std::string name;
  std::string on;
  Outcome outcome = Outcome::pass;
  std::optional<double> value;
  std::string message;
  std::string batch;  // of a batch check
  std::string window;
  std::string group;  // that is furthest off, with what it measures and what was usual
  std::optional<double> measured;
  std::optional<double> baseline;
  std::vector<Finding> findings;
  bool waived = false;
  std::string sender;  // that it is about

  [[nodiscard]] bool objects() const {
    return (outcome == Outcome::warn || outcome == Outcome::fail) && !waived;
  }
};

// A rule of the contract, and whether elek upholds it.
struct RuleNote {
  Place place;
  std::string column;
  std::string rule;
  bool enforced = true;
  std::string how;  // or why not
};

// How far a table has come in its topic.
struct TopicReport {
  struct Partition {
    std::int32_t number;
    std::int64_t offset;              // the next to be loaded
    std::optional<std::int64_t> end;  // unless the broker could not be asked

    [[nodiscard]] std::int64_t lag() const { return std::max<std::int64_t>(end.value_or(0) - offset, 0); }
  };
  std::string name;
  std::string group;
  std::vector<Partition> partitions;

  [[nodiscard]] std::optional<std::int64_t> lag() const;
};

// How a table reads its database.
struct DatabaseReport {
  std::string name;
  std::string reads;  // snapshot, cursor or log
  std::string position;
  bool sees_deletes = true;
  std::string slot;
  std::optional<std::int64_t> kept_bytes;  // of the source's log, for the slot
  std::optional<std::int64_t> lag_bytes;
};

// "sales", or with a sender "sales from north".
std::string label_of(const std::string& table, const std::string& sender);

// Of a table, or of one of its senders.
struct TableReport {
  struct Batches {
    std::int64_t committed = 0;
    std::int64_t unchanged = 0;
    std::int64_t held = 0;
    std::int64_t waiting = 0;
  };

  std::string name;
  Batches batches;
  Counts counts;
  ReasonTally reasons;
  std::vector<Hold> holds;
  std::vector<RuleNote> not_enforced;
  std::optional<TopicReport> topic;
  std::optional<std::int64_t> open_quarantine;  // `status` only
  std::int64_t awaiting_validator = 0;
  std::int64_t escalated = 0;  // those of them that it has failed more often than `retries`
  std::optional<DatabaseReport> database;
  Repairs repairs;
  bool lacks_rows = false;        // that elek has written, so that it loads no more
  bool knows_what_waits = false;  // in `status`: the source was listed, for `batches.waiting`
  bool has_no_files = false;      // its pattern matches none
  std::string last_batch;         // in `status`, like the time of its commit
  std::string loaded_at;

  std::optional<Error> error;  // that has stopped it
  std::string failing_since;   // if that is an earlier run's
  bool was_read = false;       // to its end, by this command
  bool is_optional = false;
  std::vector<TableReport> senders;  // of a table with `sources`

  // Its senders, or else itself.
  auto sources(this auto& self) {
    return self.senders.empty() ? std::span(&self, 1) : std::span(self.senders);
  }
  // Of one of those; empty for itself.
  [[nodiscard]] std::string name_of(const TableReport& source) const {
    return &source == this ? "" : source.name;
  }
  // Makes its own figures those of its senders.
  void add_up();
};

struct StepTrace {
  std::string verb;
  std::string text;
  std::string why;
  std::int64_t rows_in = 0;
  std::int64_t rows = 0;
  std::optional<std::int64_t>
      unmatched;  // rows that found no partner in a join, or no earlier value in a diff
  std::optional<std::int64_t> multiplied;  // rows that a join added by finding several
};

struct ModelReport {
  std::string name;
  bool published = false;
  std::string computed = "nothing";  // or "windows", or "whole"
  std::string scope;                 // which windows, or why the whole
  std::string obstacle;              // why it is not published
  std::vector<StepTrace> trace;
  std::string sql;
};

// A list that a command shows: a table for people, and an array of objects for programs.
struct Listing {
  struct Cell {
    Cell() = default;
    Cell(const std::string& words);
    Cell(std::string_view words) : Cell(std::string(words)) {}
    Cell(const char* words) : Cell(std::string(words)) {}
    Cell(std::int64_t number);
    Cell(std::string text, std::string json) : text(std::move(text)), json(std::move(json)) {}
    // Masked if the column is secret.
    static Cell of(Value value, const Column& column);
    static Cell flag(bool set) { return {set ? "yes" : "no", set ? "true" : "false"}; }
    static Cell unless_empty(const std::string& words) { return words.empty() ? Cell() : Cell(words); }

    std::string text;
    std::string json = "null";
  };

  std::string name;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

// A command that would move things on.
struct Advice {
  std::string purpose;
  std::string command;
  bool urgent = true;       // something is stopped until then
  bool is_routine = false;  // it would stand in each status, so only programs and the page get it
};

// A batch as a command names it, among so many tables.
std::string batch_words(const std::string& batch, const std::string& table, const std::string& sender,
                        std::size_t tables);

struct Report {
  std::vector<TableReport> tables;
  std::vector<CheckResult> checks;
  std::vector<ModelReport> models;
  std::optional<DrillReport> drill;
  std::optional<Story> story;
  std::vector<Listing> listings;
  std::vector<std::string> messages;  // what the command did, or what to do next
  std::vector<Advice> advice;
  std::vector<std::string> warnings;
  bool objects = false;  // the command's own verdict is no

  std::optional<Error> error;  // what cut the command short, after the work reported here

  // Adds a warning unless it was given already.
  void warn(std::string message);
  void warn_of(const std::vector<std::string>& messages);
  // That one, or else the gravest that has stopped a table in this command. Null if there is none.
  [[nodiscard]] const Error* gravest_error() const;
  [[nodiscard]] bool needs_a_person() const;
  [[nodiscard]] bool needs_another_try() const;
};

}  // namespace elek
