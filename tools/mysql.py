"""A scratch MySQL, for the tests of sources."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self


class Server:
    """On loopback, in a temporary folder, and in a time zone that elek must not rely on."""

    def __init__(self, *options: str) -> None:
        group = subprocess.check_output([Path(__file__).with_name("env"), "mysql"], text=True)
        self.folder = Path(tempfile.mkdtemp(prefix="elek-mysql-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.password = secrets.token_hex(8)
        self.command = [
            f"{group.strip()}/bin/mysqld",
            "--no-defaults",
            f"--datadir={self.folder}/data",
            "--innodb-redo-log-capacity=8M",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=OFF",
            "--sync-binlog=0",
            "--performance-schema=OFF",
            *options,
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]

    def __enter__(self) -> Self:
        subprocess.run([*self.command, "--initialize-insecure"], check=True, capture_output=True)
        (self.folder / "init.sql").write_text(f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';\n")
        options = [
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--init-file={self.folder}/init.sql",
            "--mysqlx=OFF",
            "--default-time-zone=+05:30",
        ]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen([*self.command, *options], stdout=log, stderr=log)
        while "ready for connections" not in (self.folder / "log").read_text():
            if self.process.poll() is not None:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)
