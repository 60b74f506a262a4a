"""Each store as a test sees it: a location for elek, and SQL whose results look like SQLite's."""

import datetime
import secrets
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import psycopg
from psycopg.types.string import TextLoader


def as_in_sqlite(cell):
    if isinstance(cell, datetime.datetime):
        return str(cell.replace(tzinfo=None))
    if isinstance(cell, datetime.date | datetime.time):
        return str(cell)
    if isinstance(cell, Decimal):
        return float(cell) if len(cell.normalize().as_tuple().digits) <= 15 else str(cell)
    return cell


def fetch(cursor):
    return [tuple(map(as_in_sqlite, row)) for row in cursor.fetchall()] if cursor.description else []


class Sqlite:
    kind, location = "sqlite", "store.db"

    def __init__(self, folder):
        self.path = folder / self.location

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def sql(self, query, parameters=()):
        with closing(self.connect()) as store:
            return fetch(store.execute(query, parameters))

    def tables(self):
        return (
            {name for (name,) in self.sql("SELECT name FROM sqlite_master")} if self.path.exists() else set()
        )

    def contents(self):
        return self.path.read_bytes()

    def drop(self):
        for file in self.path.parent.glob(self.location + "*"):
            file.unlink()

    clear = drop


class Duckdb(Sqlite):
    kind, location = "duckdb", "store.duckdb"

    def connect(self):
        return duckdb.connect(self.path, config={"autoinstall_known_extensions": False})


class Postgres:
    kind = "postgres"

    def __init__(self, url):
        self.server, self.name = url, "test_" + secrets.token_hex(6)
        self.location = f"{url.rsplit('/', 1)[0]}/{self.name}"
        self.administer(f"CREATE DATABASE {self.name}")

    def administer(self, statement):
        with psycopg.connect(self.server, autocommit=True) as server:
            server.execute(statement)

    def connect(self):
        store = psycopg.connect(self.location, autocommit=True, options="-c timezone=UTC -c datestyle=ISO")
        store.adapters.register_loader("jsonb", TextLoader)
        return store

    def sql(self, query, parameters=()):
        with self.connect() as store:
            return fetch(store.execute(query.replace("?", "%s") if parameters else query, parameters or None))

    def tables(self):
        own = "table_schema NOT IN ('pg_catalog', 'information_schema')"
        return {name for (name,) in self.sql(f"SELECT table_name FROM information_schema.tables WHERE {own}")}

    def contents(self):
        with self.connect() as store:
            store.execute("SET search_path = public, _elek")
            return repr({name: store.execute(f"TABLE {name}").fetchall() for name in sorted(self.tables())})

    def drop(self):
        self.administer(f"DROP DATABASE {self.name} WITH (FORCE)")

    def clear(self):
        self.drop()
        self.administer(f"CREATE DATABASE {self.name}")
