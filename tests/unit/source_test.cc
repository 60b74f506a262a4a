// The exam that every kind of source sits.
#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <sqlite3.h>
#include <zip.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "base/io/child_process.h"
#include "base/text.h"
#include "commands/load/commands.h"
#include "commands/open_pipeline.h"
#include "commands/replay/replay.h"
#include "unit/toy_source.h"

namespace elek {
namespace {

// The other end of a source.
struct Sender {
  std::string keys;                                // of `source`
  std::function<void(const std::string&)> send;    // one batch, as JSON Lines
  std::shared_ptr<const Source> source = nullptr;  // if the pipeline cannot name it
  bool starts_with_a_snapshot = false;
};

Sender send_files(const std::filesystem::path& folder) {
  return {"files: '*.jsonl'", [folder, sent = 0](const std::string& rows) mutable {
            std::ofstream(folder / fmt::format("{}.jsonl", ++sent)) << rows;
          }};
}

Sender send_pages(const std::filesystem::path& /*folder*/) {
  const auto toy = std::make_shared<ToySource>();
  return {"files: none", [toy](const std::string& rows) { toy->pages.push_back(rows); }, toy};
}

Sender send_messages(const std::filesystem::path& folder) {
  const char* brokers = std::getenv("ELEK_TEST_KAFKA");
  if (brokers == nullptr) throw std::runtime_error("run this under tools/broker.py");
  const std::string topic = folder.filename();
  std::array<char, 512> fault{};
  rd_kafka_conf_t* options = rd_kafka_conf_new();
  rd_kafka_conf_set(options, "bootstrap.servers", brokers, nullptr, 0);
  rd_kafka_conf_set(options, "enable.idempotence", "true", nullptr, 0);
  const std::shared_ptr<rd_kafka_t> producer(
      rd_kafka_new(RD_KAFKA_PRODUCER, options, fault.data(), fault.size()), rd_kafka_destroy);
  rd_kafka_NewTopic_t* request = rd_kafka_NewTopic_new(topic.c_str(), 1, 1, fault.data(), fault.size());
  rd_kafka_queue_t* answers = rd_kafka_queue_new(producer.get());
  rd_kafka_CreateTopics(producer.get(), &request, 1, nullptr, answers);
  rd_kafka_event_destroy(rd_kafka_queue_poll(answers, 60'000));
  rd_kafka_queue_destroy(answers);
  rd_kafka_NewTopic_destroy(request);
  return {fmt::format("kafka: {{brokers: '{}', topic: {}}}", brokers, topic),
          [producer, topic](const std::string& rows) {
            rd_kafka_topic_t* target = rd_kafka_topic_new(producer.get(), topic.c_str(), nullptr);
            for (const std::string_view row : split(trim(rows), '\n'))
              rd_kafka_produce(target, 0, RD_KAFKA_MSG_F_COPY, std::string(row).data(), row.size(), nullptr,
                               0, nullptr);
            EXPECT_EQ(rd_kafka_flush(producer.get(), 60'000), RD_KAFKA_RESP_ERR_NO_ERROR);
            rd_kafka_topic_destroy(target);
          }};
}

Sender send_change_events(const std::filesystem::path& folder) {
  Sender topic = send_messages(folder);
  topic.keys.insert(topic.keys.size() - 1, ", envelope: debezium");
  return {topic.keys, [send = topic.send](const std::string& rows) {
            std::string events;
            for (const std::string_view row : split(trim(rows), '\n'))
              events += fmt::format("{{\"op\": \"c\", \"after\": {}}}\n", row);
            send(events);
          }};
}

std::string as_upserts(const std::string& rows) {
  std::string sql;
  for (const std::string_view text : split(trim(rows), '\n')) {
    const auto row = nlohmann::json::parse(text);
    sql += fmt::format("INSERT INTO t VALUES ({}, {}) ON CONFLICT (k) DO UPDATE SET v = excluded.v;",
                       row["k"].get<int>(), row["v"].get<int>());
  }
  return sql;
}

// Each row is a change of its own, so that a later one does not hide it.
Sender send_past_a_cursor(const std::filesystem::path& folder) {
  sqlite3* opened = nullptr;
  sqlite3_open((folder / "app.db").c_str(), &opened);
  const std::shared_ptr<sqlite3> app(opened, sqlite3_close);
  sqlite3_exec(opened, "CREATE TABLE t (k, v, n INTEGER PRIMARY KEY)", nullptr, nullptr, nullptr);
  return {"database: {url: app.db, table: t, cursor: n}", [app](const std::string& rows) {
            for (const std::string_view row : split(trim(rows), '\n')) {
              const auto sql = fmt::format("INSERT INTO t (k, v) VALUES ('{0}' ->> 'k', '{0}' ->> 'v')", row);
              EXPECT_EQ(sqlite3_exec(app.get(), sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
            }
          }};
}

Sender send_through_the_postgres_log(const std::filesystem::path& folder) {
  const char* url = std::getenv("ELEK_TEST_POSTGRES");
  if (url == nullptr) throw std::runtime_error("run this under tools/postgres.py");
  const std::string schema = replace_all(folder.filename(), "-", "_");
  const auto execute = [](PGconn* app, const std::string& sql) {
    PQclear(PQexec(app, sql.c_str()));
    EXPECT_STREQ(PQerrorMessage(app), "");
  };
  const std::shared_ptr<PGconn> app(PQconnectdb(url), [=](PGconn* connection) {
    execute(connection,
            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active");
    PQfinish(connection);
  });
  execute(app.get(),
          fmt::format("CREATE SCHEMA {0}; SET search_path = {0}; CREATE TABLE t (k int PRIMARY KEY, v int)",
                      schema));
  return {.keys = fmt::format("database: {{url: '{}', table: {}.t, changes: log}}", url, schema),
          .send = [=](const std::string& rows) { execute(app.get(), as_upserts(rows)); },
          .starts_with_a_snapshot = true};
}

// Its state is the number of records that it has sent.
Sender send_through_a_tap(const std::filesystem::path& folder) {
  std::ofstream(folder / "tap.sh") << R"sh([ "$1" != --discover ] || exit 0
    sent=$(cat "${2:-/dev/null}")
    tail -n "+$((sent + 1))" records
    echo "{\"type\": \"STATE\", \"value\": $(wc -l <records)}")sh";
  std::ofstream(folder / "records") << "";
  return {"tap: {command: [sh, tap.sh]}", [folder](const std::string& rows) {
            for (const std::string_view row : split(trim(rows), '\n'))
              std::ofstream(folder / "records", std::ios::app)
                  << R"({"type": "RECORD", "stream": "t", "record": )" << row << "}\n";
          }};
}

Sender send_archives(const std::filesystem::path& folder) {
  return {"files: '*.zip'", [folder, sent = 0](const std::string& rows) mutable {
            zip_t* archive = zip_open((folder / fmt::format("{}.zip", ++sent)).c_str(), ZIP_CREATE, nullptr);
            zip_file_add(archive, "t.jsonl", zip_source_buffer(archive, rows.data(), rows.size(), 0), 0);
            EXPECT_EQ(zip_close(archive), 0);
          }};
}

// Each batch is the file of the next day.
Sender send_to_a_server(const char* kind, const std::filesystem::path& folder, const std::string& keys) {
  const auto server = std::make_shared<ChildProcess>(
      std::vector<std::string>{"python", "tools/file_servers.py", kind, folder}, std::filesystem::path());
  std::string address(200, '\0');
  for (std::size_t size = 0; !address.contains('\n');) {
    const auto count = server->read(std::span(address).subspan(size), second);
    if (!count) throw std::runtime_error(std::string(server->last_errors()));
    size += *count;
  }
  const auto date = [today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())](int n) {
    return fmt::format("{:%F}", today + std::chrono::days(n - 5));
  };
  return {fmt::format("files: '{}/{{date}}.jsonl', {}", address.substr(0, address.find('\n')),
                      replace_all(keys, "FIRST", date(1))),
          [server, folder, date, sent = 0](const std::string& rows) mutable {
            const auto path = folder / (date(++sent) + ".jsonl");
            std::ofstream(path) << rows;
            last_write_time(path, last_write_time(path) - std::chrono::minutes(1));
          }};
}

Sender send_over_http(const std::filesystem::path& folder) {
  return send_to_a_server("web", folder, "since: FIRST");
}

Sender send_over_sftp(const std::filesystem::path& folder) {
  return send_to_a_server("sftp", folder, "password: open-sesame, known_hosts: .known_hosts");
}

std::filesystem::path new_folder() {
  auto folder = std::filesystem::temp_directory_path() / fmt::format("elek-{}", std::random_device()());
  std::filesystem::create_directory(folder);
  return folder;
}

struct Candidate {
  const char* name;
  Sender (*open)(const std::filesystem::path&);
};

class AnySource : public testing::TestWithParam<Candidate> {
 protected:
  AnySource() {
    std::ofstream(folder / "t.yaml")
        << "{apiVersion: v3.1.0, kind: DataContract, id: t, version: 1.0.0, status: active, "
           "schema: [{name: t, properties: [{name: k, logicalType: integer, primaryKey: true}, "
           "{name: v, logicalType: integer}]}]}";
    configure("");
    if (sender.starts_with_a_snapshot) load();
  }
  ~AnySource() override { std::filesystem::remove_all(folder); }

  void configure(const std::string& keys) {
    const std::string text = fmt::format(
        "{{store: s.db, tables: {{t: {{contract: t.yaml, source: {{{}}}, on_change: update, {}}}}}}}",
        sender.keys, keys);
    pipeline = open_pipeline(parse_yaml(text, "elek.yaml"), folder, "");
    if (sender.source) pipeline.tables[0].source = sender.source;
  }

  void send(const std::vector<std::pair<int, int>>& rows) const {
    std::string text;
    for (const auto& [key, value] : rows) text += fmt::format("{{\"k\": {}, \"v\": {}}}\n", key, value);
    sender.send(text);
  }

  Report perform(const std::function<void(elek::Run&)>& command) {
    Report report;
    Session session{resources, observer, report};
    elek::Run run(pipeline, "test", false, session);
    command(run);
    return report;
  }

  TableReport load() {
    return perform([](elek::Run& run) { load_tables(run.loaders()); }).tables.at(0);
  }

  // "1=10 2=20"
  std::string stored() {
    std::vector<std::string> rows;
    open_store(pipeline.store, StoreAccess::read, resources)
        ->read()
        ->query("SELECT k || '=' || v FROM t ORDER BY k", {},
                [&](SqlRow row) { rows.push_back(row[0].text()); });
    return fmt::to_string(fmt::join(rows, " "));
  }

  // Reads the next batch as a run would, and leaves the writing to the test.
  void read_one(const std::function<void(elek::Run&, BatchWriter&)>& write) {
    perform([&](elek::Run& run) {
      TableReport result;
      const Destination to{*run.store, run.tables[0], run.id, run.session, result};
      const auto feed = pipeline.tables[0].source->open(to, {.store = pipeline.store.location});
      ASSERT_TRUE(feed->survey());
      const auto batch = feed->next();
      BatchWriter writer(to, *batch);
      ASSERT_TRUE(writer.read({pipeline.tables[0].input, "t", run.session}));
      write(run, writer);
    });
  }

  const std::string positive = "rules: [{name: positive, assert: v > 0}], breaker: {min_rows: 1}, ";
  std::filesystem::path folder = new_folder();
  Sender sender = GetParam().open(folder);
  Resources resources;
  Observer observer;
  Pipeline pipeline;
};

TEST_P(AnySource, EachRowComesOnceAndInOrder) {
  send({{1, 10}, {2, 20}});
  send({{1, 11}});
  EXPECT_EQ(load().counts.received, 3);
  EXPECT_EQ(load().counts.received, 0);
  send({{2, 21}});
  EXPECT_EQ(load().counts[Fate::updated], 1);
  EXPECT_EQ(stored(), "1=11 2=21");
}

TEST_P(AnySource, ThePositionMovesOnlyWithTheCommit) {
  send({{1, 10}});
  read_one([](elek::Run& run, BatchWriter& writer) {
    const auto transaction = run.store->write();
    Gate gate(*transaction, run.tables[0], run.session.resources);
    EXPECT_TRUE(writer.write_within(gate));
    gate.finish();
  });
  EXPECT_EQ(load().counts[Fate::loaded], 1);
}

TEST_P(AnySource, OfTwoRunsThatReadABatchOneWritesIt) {
  send({{1, 10}});
  read_one([&](elek::Run& /*run*/, BatchWriter& writer) {
    // A slot has one reader at a time.
    if (pipeline.tables[0].source->about().reads_a_slot) {
      EXPECT_TRUE(load().error.has_value());
      EXPECT_TRUE(writer.write());
    } else {
      EXPECT_EQ(load().counts[Fate::loaded], 1);
      EXPECT_FALSE(writer.write());
    }
  });
}

TEST_P(AnySource, LaterRowsWaitForAHeldBatchUntilItIsReleased) {
  configure(positive);
  send({{1, -1}, {2, 20}});
  const std::string held = load().holds.at(0).batch;
  send({{3, 30}});
  EXPECT_EQ(load().counts, Counts::all_halted(2));
  EXPECT_EQ(perform([&](elek::Run& run) { release_batch(run, {"", held}, "known", false); })
                .tables[0]
                .counts.rejected(),
            1);
  EXPECT_EQ(load().counts.received, 1);
  EXPECT_EQ(stored(), "2=20 3=30");
}

TEST_P(AnySource, ADiscardedBatchIsPassedOver) {
  configure(positive);
  send({{1, -1}, {2, 20}});
  const std::string held = load().holds.at(0).batch;
  perform([&](elek::Run& run) { discard_batch(run, {"", held}, "wrong"); });
  send({{3, 30}});
  EXPECT_TRUE(load().holds.empty());
  EXPECT_EQ(stored(), "3=30");
}

TEST_P(AnySource, AHaltedBatchGoesOnAtItsBadRow) {
  configure(positive + "on_error: halt");
  send({{1, 10}, {2, -1}, {3, 30}});
  EXPECT_EQ(load().holds.at(0).cause, Cause::halt);
  EXPECT_EQ(stored(), "1=10");
  configure("on_error: halt");
  EXPECT_EQ(load().counts.received, 2);
  EXPECT_EQ(stored(), "1=10 2=-1 3=30");
}

TEST_P(AnySource, AReplayedRowKeepsItsArrival) {
  configure(positive + "on_error: quarantine");
  send({{1, -1}, {2, -2}});
  load();
  send({{1, 10}});
  load();
  configure("");
  perform([](elek::Run& run) { replay(run, {}, {}, false); });
  EXPECT_EQ(stored(), "1=10 2=-2");
}

INSTANTIATE_TEST_SUITE_P(
    Sources, AnySource,
    testing::Values(Candidate{"files", send_files}, Candidate{"kafka", send_messages},
                    Candidate{"kafka_debezium", send_change_events}, Candidate{"cursor", send_past_a_cursor},
                    Candidate{"postgres_log", send_through_the_postgres_log},
                    Candidate{"tap", send_through_a_tap}, Candidate{"zip", send_archives},
                    Candidate{"http_server", send_over_http}, Candidate{"sftp_server", send_over_sftp},
                    Candidate{"toy", send_pages}),
    [](const auto& candidate) { return candidate.param.name; });

}  // namespace
}  // namespace elek
