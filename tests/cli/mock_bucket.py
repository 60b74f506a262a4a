"""S3 for what SeaweedFS cannot do: keys that expire, and objects in cold storage."""

import io
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


def without_chunks(stream):
    parts = []
    while size := int(stream.readline().split(b";")[0], 16):
        parts.append(stream.read(size))
        stream.readline()
    while stream.readline().strip():
        pass
    return b"".join(parts)


class Bucket(ThreadingHTTPServer):
    """Its name is b. A session token lasts for `uses_max` requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), BucketHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.archived, self.uses, self.uses_max = {}, set(), Counter(), float("inf")
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class BucketHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        bucket, url, body = self.server, urlsplit(self.path), self.content()
        name, token = unquote(url.path).removeprefix("/b/"), self.headers["x-amz-security-token"]
        bucket.uses[token] += 1
        if bucket.uses[token] > bucket.uses_max:
            return self.refuse(400, "ExpiredToken")
        if prefix := parse_qs(url.query).get("prefix"):
            modified = "<LastModified>2026-07-01T00:00:00Z</LastModified>"
            entry = "<Contents><Key>{}</Key><Size>{}</Size>" + modified + "</Contents>"
            found = [
                entry.format(key, len(data))
                for key, data in sorted(bucket.objects.items())
                if key.startswith(prefix[0])
            ]
            return self.answer(200, f"<ListBucketResult>{''.join(found)}</ListBucketResult>".encode())
        if self.command == "PUT":
            bucket.objects[name] = body
            return self.answer(200)
        if name not in bucket.objects:
            return self.refuse(404, "NoSuchKey")
        if self.command == "GET" and name in bucket.archived:
            return self.refuse(403, "InvalidObjectState")
        return self.answer(200, bucket.objects[name])

    do_PUT = do_HEAD = do_GET

    def content(self):
        is_chunked = self.headers["Transfer-Encoding"] == "chunked"
        body = (
            without_chunks(self.rfile)
            if is_chunked
            else self.rfile.read(int(self.headers["Content-Length"] or 0))
        )
        return (
            without_chunks(io.BytesIO(body))
            if "aws-chunked" in self.headers.get("Content-Encoding", "")
            else body
        )

    def refuse(self, status, code):
        self.answer(status, f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode())

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Wed, 01 Jul 2026 00:00:00 GMT")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass
