"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def find_postgres():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Postgres:
    def __init__(self, binaries, fsync=False):
        self._binaries, self._fsync = binaries, fsync
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._directory = Path(tempfile.mkdtemp(prefix="scenecall-postgres-"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]

    def __enter__(self):
        if self._user:
            shutil.chown(self._directory, self._user)
        self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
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

    def _run(self, program, *arguments):
        subprocess.run(
            [self._binaries / program, *arguments],
            env={"PGDATA": str(self._directory / "data"), "LC_ALL": "C"},
            cwd=self._directory,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
