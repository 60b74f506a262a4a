"""The application's database, as a test of a source sees it."""

import secrets

import pymysql
from stores import Duckdb, Postgres, Sqlite, fetch


class Source:
    def settings(self, **more):
        return {"database": {"url": self.url, **({} if "query" in more else {"table": "items"}), **more}}

    def items(self, *rows):
        """The table that most tests read."""
        self.sql("CREATE TABLE items (k integer PRIMARY KEY, v integer, rev integer DEFAULT 1)")
        self.add(*rows)

    def add(self, *rows, rev=1):
        if rows:
            self.sql("INSERT INTO items VALUES " + ", ".join(f"({k}, {v}, {rev})" for k, v in rows))


class SqliteSource(Source, Sqlite):
    url = location = "app.db"


class DuckdbSource(Source, Duckdb):
    url = location = "app.duckdb"


class PostgresSource(Source, Postgres):
    def __init__(self, server):
        super().__init__(server.url)
        self.process, self.url = server, self.location

    def slots(self):
        return [name for (name,) in self.sql(f"SELECT slot_name FROM {self.own_slots}")]

    own_slots = "pg_replication_slots WHERE database = current_database() AND NOT temporary"

    def as_admin(self, statement):
        admin = Postgres.__new__(Postgres)
        admin.location = f"{self.process.admin_url.rsplit('/', 1)[0]}/{self.name}"
        return admin.sql(statement)

    def drop(self):
        self.as_admin(
            "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots "
            "WHERE database = current_database() AND active"
        )
        super().drop()


class MysqlSource(Source):
    kind = "mysql"

    def __init__(self, server):
        self.server, self.name = server, None
        name = "test_" + secrets.token_hex(6)
        self.sql(f"CREATE DATABASE {name}")
        self.name, self.url = name, f"mysql://root:{server.password}@127.0.0.1:{server.port}/{name}"

    def connect(self):
        login = {
            "user": "root",
            "password": self.server.password,
            "unix_socket": f"{self.server.folder}/socket",
        }
        return pymysql.connect(**login, database=self.name, autocommit=True, sql_mode="")

    def sql(self, query):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return fetch(cursor)

    def drop(self):
        self.sql(f"DROP DATABASE {self.name}")
