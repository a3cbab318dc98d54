"""A project's embedded Temporal server. Its first user starts it, and its last stops it."""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from scenecall.contract.search_attributes import BASIC, OWNERS
from scenecall.errors import ConfigError, Unavailable
from scenecall.runtime.binary import temporal_binary
from scenecall.runtime.locks import FileLock

START_TIMEOUT_SECONDS = 60
STOP_TIMEOUT_SECONDS = 5

_HOST = "127.0.0.1"
# Below those that the system hands out, which any connection could take before the server binds.
_PORTS = range(20_000, 32_000)
_SETTINGS = (
    "history.transferProcessorMaxPollRPS=2000",  # The default adds about 50 ms to each task.
    # One machine needs no more, and priority holds only within a partition.
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
    'matching.longPollExpirationInterval="10s"',  # A frozen worker's polls swallow tasks.
    "frontend.namespaceCount=10000",  # Long polls, of all clients. The default is 1,200.
    "system.enableActivityEagerExecution=true",
    "frontend.enableCancelWorkerPollsOnShutdown=true",  # A worker that stops is unlisted at once.
    "frontend.enableServerVersionCheck=false",  # It reports to Temporal's own servers.
)


@dataclass(frozen=True)
class ServerInfo:
    pid: int
    address: str
    ui_url: str


class EmbeddedServer:
    """One process's use of the server whose state is in `directory`. Its methods block."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._info_file = directory / "server.json"
        self._use = FileLock(directory / "users.lock")
        self._process: subprocess.Popen[bytes] | None = None

    def join(self, port: int | None = None, ui_port: int | None = None) -> ServerInfo:
        """Start using the server and return its addresses.

        The ports apply only if this starts it.
        """
        with self._lock("change").exclusive():
            info = self._info() if self._running() else self._start(port, ui_port)
            self._use.shared()
        return info

    def leave(self) -> None:
        """Stop using the server, and stop the server if no other process uses it."""
        if not self._directory.exists():
            return
        with self._lock("change").exclusive():
            self._use.release()
            if self._running() and not self._lock("users").held_by_another():
                self._stop(self._info().pid)

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._directory / f"{name}.lock")

    def _running(self) -> bool:
        """Return whether the server holds its lock. A process id could have been reused."""
        return self._lock("server").held_by_another()

    def _info(self) -> ServerInfo:
        return ServerInfo(**json.loads(self._info_file.read_text()))

    def _start(self, port: int | None, ui_port: int | None) -> ServerInfo:
        binary = temporal_binary()
        port, ui_port = _free_ports(port, ui_port)
        command = [str(binary), "server", "start-dev", "--ip", _HOST, "--log-level", "error"]
        command += ["--port", str(port), "--ui-port", str(ui_port)]
        command += ["--db-filename", str(self._directory / "temporal.db")]
        command += [f"--dynamic-config-value={setting}" for setting in _SETTINGS]
        command += [f"--search-attribute={key.name}=Keyword" for key in (*BASIC, *OWNERS)]
        log_path = self._directory / "server.log"
        with self._lock("server").exclusive() as alive, log_path.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[alive.fileno()],
                start_new_session=True,  # Ctrl-C in one terminal must not stop it for the others.
            )
        info = ServerInfo(self._process.pid, f"{_HOST}:{port}", f"http://{_HOST}:{ui_port}")
        self._info_file.write_text(json.dumps(asdict(info)))
        give_up = time.monotonic() + START_TIMEOUT_SECONDS
        # It prints its addresses once the namespace and the search attributes are ready.
        while f":{port}\n" not in log_path.read_text(errors="replace"):
            if self._process.poll() is not None or time.monotonic() > give_up:
                self._process.kill()
                raise Unavailable(f"The embedded Temporal server did not start. See {log_path}.")
            time.sleep(0.05)
        return info

    def _stop(self, pid: int) -> None:
        for stop in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, stop)
            give_up = time.monotonic() + STOP_TIMEOUT_SECONDS
            while self._running() and time.monotonic() < give_up:
                time.sleep(0.02)
            if not self._running():
                break
        if self._process is not None and self._process.pid == pid:
            self._process.wait()


def _free_ports(*wanted: int | None) -> list[int]:
    """Return the wanted ports, with a free one in place of each None.

    There is no fixed default, because two projects could then connect to each other's server.
    """
    with contextlib.ExitStack() as sockets:
        return [sockets.enter_context(_listen(port)).getsockname()[1] for port in wanted]


def _listen(wanted: int | None) -> socket.socket:
    for port in [wanted] if wanted else secrets.SystemRandom().sample(_PORTS, 100):
        try:
            return socket.create_server((_HOST, port))
        except OSError as error:
            reason = error.strerror
    raise ConfigError(f"Cannot use that port: {reason}")
