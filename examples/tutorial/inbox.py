"""Stands in for a chat: it takes alerts on port 8765, and adds their text to alerts.log."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open("alerts.log", "a") as log:
            print(alert["text"], file=log)
        self.send_response_only(204)
        self.end_headers()


HTTPServer(("127.0.0.1", 8765), Inbox).serve_forever()
