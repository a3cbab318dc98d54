"""Start Python processes: as forks of `tests.fork_server` if it is running, or else afresh."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

SOCKET_VARIABLE = "SCENECALL_TEST_FORK_SOCKET"


@contextlib.contextmanager
def fork_server():
    """Serve this process, and those that inherit its environment."""
    with tempfile.TemporaryDirectory(prefix="scenecall-") as directory:
        path = f"{directory}/forks"
        with subprocess.Popen(
            [sys.executable, "-m", "tests.fork_server", path],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # After Ctrl-C it stays up for the tests' teardown.
        ) as server:
            if server.stdout.readline():  # If an import is broken, let each test say so.
                os.environ[SOCKET_VARIABLE] = path
            try:
                yield
            finally:
                os.environ.pop(SOCKET_VARIABLE, None)


def start_python(*arguments, stdout, stderr, cwd=None, env=None):
    """Run `-m module ...` or `script.py ...`, with no input, and its output going to files."""
    if SOCKET_VARIABLE in os.environ and (arguments[0] == "-m" or arguments[0][0] != "-"):
        return Fork(arguments, stdout, stderr, cwd or ".", os.environ if env is None else env)
    streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
    return subprocess.Popen([sys.executable, *arguments], cwd=cwd, env=env, **streams)


def run_python(*arguments, **options):
    """As `subprocess.run` with its output captured as text."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = start_python(*arguments, stdout=stdout, stderr=stderr, **options)
        try:
            code = process.wait()
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())


class Fork:
    """A real process, with the methods of `subprocess.Popen` that wait and send signals."""

    def __init__(self, arguments, stdout, stderr, cwd, env):
        self.args, self.returncode = [os.fspath(argument) for argument in arguments], None
        self._connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, self._connection.close)
        self._connection.connect(os.environ[SOCKET_VARIABLE])
        request = {"arguments": self.args, "cwd": Path(cwd).resolve(), "env": dict(env)}
        with Path(os.devnull).open() as stdin:
            streams = [stream.fileno() for stream in (stdin, stdout, stderr)]
            message = json.dumps(request, default=os.fspath).encode()
            socket.send_fds(self._connection, [message], streams)
        self.pid = int(self._connection.recv(16))

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        exited = select.poll()
        exited.register(self._connection, select.POLLIN)
        if not exited.poll(None if timeout is None else timeout * 1000):
            raise subprocess.TimeoutExpired(self.args, timeout)
        # Left unread, so that any number of threads may wait.
        self.returncode = int(self._connection.recv(16, socket.MSG_PEEK))
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
