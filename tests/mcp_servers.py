"""Run `tests/mcp_server.py`, and read its notes."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from tests.deployment import eventually
from tests.mcp_server import TOKEN

SCRIPT = str(Path(__file__).with_name("mcp_server.py"))


class Shop:
    def __init__(self, directory, monkeypatch):
        self.directory, self.port, self.process = directory, 0, None
        monkeypatch.setenv("SHOP_TOKEN", TOKEN)

    def notes(self, word):
        path = self.directory / "notes.txt"
        lines = path.read_text().splitlines() if path.exists() else []
        return [line.partition(" ")[2] for line in lines if line.partition(" ")[0] == word]

    def over_stdio(self, *flags):
        place = {"command": sys.executable, "args": [SCRIPT, *flags], "cwd": str(self.directory)}
        return place | {"env": {"GIVEN": "${SHOP_TOKEN}"}}

    async def over_http(self, *flags):
        """Start the server, on the port that it had before, and return its settings."""
        starts = len(self.notes("port"))
        command = [sys.executable, SCRIPT, "--port", str(self.port), *flags]
        self.process = subprocess.Popen(command, cwd=self.directory)
        self.port = int((await eventually(lambda: self.notes("port")[starts:], 90))[0])
        headers = {"Authorization": "Bearer ${SHOP_TOKEN}"}
        return {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": headers}

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def is_running(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(int(pid), 0)
        return True
    return False
