"""A throwaway PostgreSQL server on loopback."""

import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.tools import first_line, unusable

on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
on_both_databases_slowly = pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)
"""For a costly test. Its run on PostgreSQL is left to `make test-slow`."""
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

# Below the ports that the system hands to connections, which could take ours while the server is
# down, and below those of the embedded Temporal server.
_PORTS = range(10_000, 20_000)


def find_postgres():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


@contextlib.contextmanager
def running_postgres():
    """For a test, which is skipped if this machine cannot run the server."""
    binaries = find_postgres() or unusable("PostgreSQL", "initdb is not installed")
    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(Postgres(binaries))
        except (OSError, LookupError, RuntimeError) as error:
            unusable("PostgreSQL", first_line(error))
        yield server


class Postgres:
    def __init__(self, binaries, fsync=False):
        self._binaries, self._fsync = binaries, fsync
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._directory = Path(tempfile.mkdtemp(prefix="scenecall-postgres-"))
        self._port = None

    def __enter__(self):
        try:
            if self._user:
                shutil.chown(self._directory, self._user)
            self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync")
            self._start_on_a_free_port()
        except BaseException:
            shutil.rmtree(self._directory)
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._directory)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._directory} -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def new_database(self):
        name, server = f"db_{uuid.uuid4().hex}", f"postgresql://test@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _start_on_a_free_port(self):
        """Only binding a port shows that it is free, so let the server try some."""
        for tries_left in reversed(range(10)):
            self._port = secrets.choice(_PORTS)
            try:
                self.start()
                return
            except RuntimeError:
                if not tries_left:
                    raise

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, *arguments],
            env={"PGDATA": str(self._directory / "data"), "LC_ALL": "C"},
            cwd=self._directory,
            user=self._user,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if done.returncode != 0:
            log = self._directory / "log"
            logged = log.read_text(errors="replace")[-1000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed: {done.stderr}{logged}")
