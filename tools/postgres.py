"""Runs a command beside a scratch PostgreSQL, whose URL it gets in ELEK_TEST_POSTGRES."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

NOBODY = 65534


class Server:
    """On loopback, in a temporary folder. Its user `elek`, no superuser, may create databases and slots."""

    def __init__(self, **settings: str) -> None:
        group = subprocess.check_output([Path(__file__).with_name("env"), "postgres"], text=True)
        self.programs = Path(group.strip()) / "bin"
        self.folder = Path(tempfile.mkdtemp(prefix="elek-postgres-"))
        self.account: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:
            os.chown(self.folder, NOBODY, NOBODY)
            self.account |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://elek:{secrets.token_hex(8)}@127.0.0.1:{self.port}/elek"
        self.admin_url = f"postgresql://admin:{secrets.token_hex(8)}@127.0.0.1:{self.port}/elek"
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": str(self.port),
            "unix_socket_directories": "",
            **settings,
        }

    def __enter__(self) -> Self:
        # A locale whose order is not that of the bytes, as most databases have.
        locale = "--encoding=UTF8 --locale=C --locale-provider=icu --icu-locale=en"
        initdb = f"-D data -U admin --no-sync --auth=scram-sha-256 --pwfile=password {locale}".split()
        (self.folder / "password").write_text(urlsplit(self.admin_url).password or "")
        (self.folder / "password").chmod(0o644)
        subprocess.run(
            [self.programs / "initdb", *initdb], check=True, stdout=subprocess.DEVNULL, **self.account
        )
        password = self.url.split("@")[0].split(":")[2]
        script = (
            f"CREATE ROLE elek LOGIN CREATEDB REPLICATION PASSWORD '{password}'\n"
            "CREATE ROLE reader\n"
            "CREATE DATABASE elek OWNER elek\n"
        )
        subprocess.run(
            [self.programs / "postgres", "--single", "-F", "-D", "data", "postgres"],
            input=script,
            text=True,
            check=True,
            capture_output=True,
            **self.account,
        )
        self.start()
        return self

    def start(self, **options: Any) -> None:
        flags = [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", *flags],
                stdout=log,
                stderr=log,
                **self.account,
                **options,
            )
        while subprocess.run([self.programs / "pg_isready", "-q", "-d", self.url]).returncode != 0:
            if self.process.poll() is not None:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)

    def crash(self) -> None:
        """Stops at once, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)


def for_tests(**settings: str) -> Server:
    """Quick rather than durable, and with defaults that elek must not rely on."""
    return Server(
        fsync="off",
        autovacuum="off",  # its workers would keep an ordinary user from dropping a database
        timezone="Asia/Kolkata",
        datestyle="German",
        default_transaction_isolation="repeatable read",
        **settings,
    )


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with for_tests(wal_level="logical") as server:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"ELEK_TEST_POSTGRES": server.url}).returncode)
