"""Each kind of export as a test sees it: its entry in the pipeline, and what a real reader gets."""

import json
import secrets
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import duckdb
from project import tools
from pyiceberg.catalog.rest import RestCatalog
from stores import as_in_sqlite

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def rows_of(table, columns=None):
    chosen = table.select(columns.split(", ")) if columns else table
    rows = zip(*(column.to_pylist() for column in chosen.columns), strict=True)
    return sorted((tuple(map(as_in_sqlite, row)) for row in rows), key=str)


class Folder:
    def __init__(self, p):
        self.root = p.folder / "lake"
        self.entry = {"parquet": "lake/"}

    def read(self, name="t"):
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.execute("SET TimeZone = 'UTC'")
            files = f"{self.root}/{name}/**/*.parquet"
            return db.execute("FROM read_parquet(?, hive_partitioning = false)", [files]).to_arrow_table()

    def rows(self, columns=None, name="t"):
        return rows_of(self.read(name), columns)

    def files(self, name="t"):
        """Those that readers get."""
        return set((self.root / name).rglob("*.parquet"))

    def everything(self, name="t"):
        return {path for path in (self.root / name).rglob("*") if path.is_file()}

    def leftovers(self):
        return self.everything() - self.files() - {self.root / "t/_elek"}


class Iceberg(Folder):
    def __init__(self, catalog, **properties):
        self.namespace = "n" + secrets.token_hex(6)
        self.root = catalog.folder / "warehouse" / self.namespace
        self.settings = {"catalog": catalog.url, "namespace": self.namespace}
        self.entry = {"iceberg": self.settings}
        self.client = RestCatalog("test", uri=catalog.url, **properties)

    def table(self, name="t"):
        return self.client.load_table((self.namespace, name))

    def read(self, name="t", **scan):
        return self.table(name).scan(**scan).to_arrow()

    def files(self, name="t"):
        return {
            Path(task.file.file_path.removeprefix("file://")) for task in self.table(name).scan().plan_files()
        }

    def read_by_rust(self):
        """The keys, and each file's partition, by which readers skip it."""
        reader = [f"{tools('iceberg-rust')}/bin/python", Path(__file__).with_name("rust_reader.py")]
        table, metadata = self.table(), self.root / "metadata.json"  # the catalog keeps its own in memory
        metadata.write_text(table.metadata.model_dump_json())
        manifests = table.current_snapshot().manifests(table.io)
        paths = [manifest.manifest_path.removeprefix("file://") for manifest in manifests]
        return tuple(json.loads(subprocess.check_output([*reader, metadata.as_uri(), *paths])))

    def leftovers(self):
        table, used = self.table(), set()
        for snapshot in table.snapshots():
            used.add(snapshot.manifest_list)
            for manifest in snapshot.manifests(table.io):
                used.add(manifest.manifest_path)
                used |= {entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io)}
        return self.everything() - {Path(path.removeprefix("file://")) for path in used}


class Gate(ThreadingHTTPServer):
    """Stands before a catalog. It wants one of `tokens` if there are any, and gives one for elek / sesame.
    `on_commit` gets a function that passes the request on, and returns the status to answer with."""

    def __init__(self, catalog):
        super().__init__(("127.0.0.1", 0), GateHandler)
        self.url, self.target = f"http://127.0.0.1:{self.server_port}", catalog.url
        self.tokens, self.status, self.on_commit, self.extra = set(), None, None, {}
        self.refuses_keys, self.rewrite = False, bytes
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class GateHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        gate, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if gate.status:
            return self.answer(gate.status, {})
        if self.path.endswith("/tokens"):
            form = parse_qs(body.decode())
            if (form["client_id"], form["client_secret"]) != (["elek"], ["sesame"]):
                return self.answer(400, {"error": "invalid_client", "error_description": body.decode()})
            gate.tokens.add(token := secrets.token_hex(8))
            return self.answer(200, {"access_token": token})
        if gate.tokens and token not in gate.tokens:
            return self.answer(401, {"error": {"message": f"{token} is no good"}})
        if gate.refuses_keys and self.headers["X-Iceberg-Access-Delegation"]:
            return self.answer(400, {})
        body = gate.rewrite(body)
        if b"add-snapshot" in body and (hook := gate.on_commit):
            gate.on_commit = None
            return self.answer(hook(lambda: self.forward(body)), {})
        status, answer = self.forward(body)
        return self.answer(status, answer | gate.extra if "metadata" in answer else answer)

    do_POST = do_GET

    def forward(self, body):
        request = urllib.request.Request(
            self.server.target + self.path, body or None, {"Content-Type": "application/json"}
        )
        try:
            with OPENER.open(request) as answer:
                return answer.status, json.load(answer)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def answer(self, status, body):
        """With no status, the line is cut."""
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
