"""Real servers for the tests, on loopback."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in sockets]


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
