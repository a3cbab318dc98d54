"""A run's folder, which is kept if the run fails."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from tests.postgres import find_postgres


class Evidence:
    """The workers' logs and Temporal's database are in the folder from the start."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="scenecall-chaos-"))
        self.verdict = None

    @property
    def _has_passed(self):
        return self.verdict is not None and not self.verdict.failed

    def gather(self, database_url, simulator):
        """Call this while PostgreSQL still runs."""
        if self._has_passed:
            return
        (self.root / "verdict.txt").write_text(self.verdict.text(None) if self.verdict else "")
        with (self.root / "requests.jsonl").open("w") as file:
            for request in list(simulator.requests):
                print(json.dumps(asdict(request), default=str), file=file)
        dump = [find_postgres() / "pg_dump", "--file", self.root / "ledger.sql", database_url]
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(dump, timeout=120)

    def close(self):
        if self._has_passed:
            shutil.rmtree(self.root)
        else:
            print(f"The logs, the requests and both databases are in {self.root}", file=sys.stderr)
