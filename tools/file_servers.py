"""Serves a folder over HTTP or SFTP, on loopback. `file_servers.py web|sftp FOLDER` prints the address."""

import asyncio
import hashlib
import os
import ssl
import sys
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote


class Request(BaseHTTPRequestHandler):
    server: "Web"

    def answer(self, status: int, body: bytes = b"", length: int | None = None, **headers: str | int) -> None:
        self.server.statuses.append(status)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": length or len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self) -> None:
        self.server.requests.append(self)
        path = self.server.folder / unquote(self.path.split("?")[0][1:])
        if self.server.instead:
            self.server.instead.pop(0)(self)
        elif path.is_file():
            body = path.read_bytes()
            tag = f'"{hashlib.sha256(body).hexdigest()}"'
            is_known = self.headers["If-None-Match"] == tag
            self.answer(304 if is_known else 200, b"" if is_known else body, ETag=tag)
        else:
            self.answer(404)

    def log_message(self, *_: object) -> None:
        pass


class Web(ThreadingHTTPServer):
    """The functions in `instead` answer the next requests, one each."""

    def __init__(self, folder: Path, certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Request)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.folder = folder
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.instead: list[Callable[[Request], None]] = []
        self.requests: list[Request] = []
        self.statuses: list[int] = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Sftp:
    """For the user `partner`, with `password` or `client_key`. The folder gets the file .known_hosts."""

    password = "open-sesame"
    hands_out_once = False
    hides_downloads = False  # from its listings

    def __init__(self, folder: Path) -> None:
        import asyncssh  # it is slow to load

        host_key = asyncssh.generate_private_key("ssh-ed25519")
        self.client_key = asyncssh.generate_private_key("ssh-rsa")
        self.downloads: list[str] = []

        def may_enter(user: str, password: str) -> bool:
            return (user, password) == ("partner", self.password)

        def read(files: object, file: IO[bytes], offset: int, size: int) -> object:
            if offset == 0:
                self.downloads.append(os.path.relpath(os.fsdecode(file.name), folder))
            return asyncssh.SFTPServer.read(files, file, offset, size)

        def close(_: object, file: IO[bytes]) -> None:
            if self.hands_out_once:
                os.unlink(file.name)
            file.close()

        def format_longname(_: object, name: Any) -> None:
            name.longname = name.filename  # its form is the server's choice

        async def scandir(files: object, path: bytes) -> AsyncIterator[Any]:
            async for name in asyncssh.SFTPServer.scandir(files, path):
                if not (self.hides_downloads and os.fsdecode(name.filename) in self.downloads):
                    yield name

        logins = {"password_auth_supported": lambda _: True, "validate_password": staticmethod(may_enter)}
        files = type(
            "Files",
            (asyncssh.SFTPServer,),
            {"read": read, "close": close, "scandir": scandir, "format_longname": format_longname},
        )

        async def listen() -> Any:
            return await asyncssh.listen(
                "127.0.0.1",
                0,
                server_host_keys=[host_key],
                server_factory=type("Logins", (asyncssh.SSHServer,), logins),
                authorized_client_keys=asyncssh.import_authorized_keys(
                    self.client_key.export_public_key().decode()
                ),
                sftp_factory=lambda channel: files(channel, chroot=os.fsencode(folder)),
            )

        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.server = self.wait_for(listen())
        port = self.server.get_port()
        self.url = f"sftp://partner@127.0.0.1:{port}"
        self.known_hosts = folder / ".known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}")

    def wait_for(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def stop(self) -> None:
        async def close() -> None:
            self.server.close()

        self.wait_for(close())


if __name__ == "__main__":
    served = Path(sys.argv[2])
    print((Web(served) if sys.argv[1] == "web" else Sftp(served)).url, flush=True)
    threading.Event().wait()
