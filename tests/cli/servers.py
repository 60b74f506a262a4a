"""Real servers for the tests, on loopback."""

import json
import select
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer


def eventually(action, seconds=90):
    """Repeats an action until it returns something other than False, and raises nothing."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = action()
            assert result is not False
            return result
        except Exception:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def running(command, log, **options):
    with open(log, "a") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


class Service(ThreadingHTTPServer):
    """A validator, webhook or registry. A test sets `status`, `delay` and `answer`, and reads `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.status, self.delay, self.requests = 200, 0, []
        self.answer = lambda body: {"results": [{"valid": True} for _ in body.get("rows", [])]}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        time.sleep(self.server.delay)
        answer = self.server.answer(body)
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    def do_GET(self):
        self.server.requests.append((self.headers, self.path))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answer(self.path)).encode())

    def log_message(self, *_):
        pass


class Cutter(ThreadingTCPServer):
    """Relays to a port, and cuts the line at the `count`th request, or answer, that has `marker` in it."""

    def __init__(self, port, marker, count, delivers, answers=False):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target, self.marker, self.count, self.delivers = port, marker, count, delivers
        self.answers = answers
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Relay(BaseRequestHandler):
    def handle(self):
        cutter, client = self.server, self.request
        with socket.create_connection(("127.0.0.1", cutter.target)) as server, suppress(ConnectionError):
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := (sender := select.select([client, server], [], [])[0][0]).recv(65536):
                receiver = server if sender is client else client
                if (sender is server) == cutter.answers and cutter.marker in piece:
                    cutter.count -= 1
                    if cutter.count == 0:
                        receiver.sendall(piece if cutter.delivers else piece[: len(piece) // 2])
                        return
                receiver.sendall(piece)
