"""A project's `.scenecall/` directory, and the defaults that live in it."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from scenecall.errors import ConfigError
from scenecall.helpers.text import digest
from scenecall.runtime.locks import FileLock

DATABASE_VARIABLE = "SCENECALL_DATABASE_URL"
"""The ledger's database: `sqlite:///…`, or `postgresql://…` with the extra `postgres`. Default:
SQLite in `.scenecall/`."""


@dataclass(frozen=True)
class Home:
    """A project's `.scenecall/` directory.

    A simulation has a ledger and a task queue of its own, so it never mixes with real calls.
    """

    config_path: Path
    simulated: bool = False

    @property
    def directory(self) -> Path:
        return self.config_path.resolve().parent / ".scenecall"

    def database_url(self) -> str:
        if not self.simulated and (given := os.environ.get(DATABASE_VARIABLE)):
            return given
        self.create()
        path = self.directory / ("simulated.db" if self.simulated else "ledger.db")
        return f"sqlite:///{quote(str(path))}"

    @property
    def has_ledger(self) -> bool:
        named = self.simulated or os.environ.get(DATABASE_VARIABLE)
        return bool(named) or (self.directory / "ledger.db").exists()

    @property
    def has_simulation(self) -> bool:
        return (self.directory / "simulated.db").exists()

    def create(self) -> None:
        """Create the directory if needed, with a .gitignore, because it holds users' text."""
        if not self.directory.exists():
            try:
                self.directory.mkdir(mode=0o700, exist_ok=True)
                (self.directory / ".gitignore").write_text("*\n")
            except OSError as error:
                raise ConfigError(f"Cannot create {self.directory}: {error.strerror}") from None

    def task_queue(self, configured: str) -> str:
        if not self.simulated:
            return configured
        return f"{configured}-simulated-{digest(f'{socket.gethostname()}{self.directory}')[:8]}"

    @property
    def resident_worker(self) -> FileLock:
        """Return the lock that long-running workers share.

        While it is held, a caller does not need to start a worker of its own.
        """
        name = "simulated-workers" if self.simulated else "workers"
        return FileLock(self.directory / "temporal" / f"{name}.lock")

    def simulated_if_dev_is(self) -> "Home":
        """Return the simulated home if only `dev --simulate` runs here, or else this home."""
        simulation = Home(self.config_path, simulated=True)
        simulating = simulation.resident_worker.held_by_another()
        return simulation if simulating and not self.resident_worker.held_by_another() else self
