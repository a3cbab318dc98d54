"""A temporary project for the tour, with a real server and a real worker process."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from temporalio.client import Client

from scenecall.cli.serve import NEEDS_EXTRA, has_server_extra
from scenecall.client.scenes import Scenes
from scenecall.connecting import connect
from scenecall.errors import Unavailable
from scenecall.helpers.yamltext import Document
from scenecall.operations.ledger_view import LedgerView, open_ledger_view
from scenecall.operations.starter import write_starter
from scenecall.project.config_file import load_config
from scenecall.runtime.embedded import EmbeddedServer
from scenecall.runtime.home import Home
from scenecall.testing import Simulator

COOLDOWN_SECONDS = 6

_VOLATILE_PROMPT = """\
[system]
今天是2026年12月25日。你正在为{user_name}服务。

[user]
{text}
"""


@dataclass
class Stage:
    home: Home
    simulator: Simulator
    scenes: Scenes
    address: str
    ui_url: str
    settings: dict[str, Any]
    dashboard_url: str = NEEDS_EXTRA
    worker: asyncio.subprocess.Process | None = None

    @property
    def _log(self) -> Path:
        return self.home.config_path.with_name("worker.log")

    async def start_worker(self) -> None:
        """Write `settings` as the config, start a worker, and wait until it is ready.

        The config is written as JSON, which is also valid YAML.
        """
        self.home.config_path.write_text(json.dumps(self.settings, indent=2))
        environment = {
            "TEMPORAL_ADDRESS": self.address,
            "DEEPSEEK_API_KEY": "simulated",
            **(
                {"GLM_API_KEY": "simulated"}
                if self.settings["providers"]["glm"]["filed_models"]
                else {}
            ),
        }
        with self._log.open("w") as log:
            self.worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "worker.py"),
                cwd=self.home.config_path.parent,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        while not self.logged("Worker ready"):
            if self.worker.returncode is not None:
                raise Unavailable(f"The demo's worker did not start: {self._log.read_text()}")
            await asyncio.sleep(0.05)

    async def stop_worker(self, *, kill: bool = False) -> None:
        if self.worker is not None and self.worker.returncode is None:
            (self.worker.kill if kill else self.worker.terminate)()
            await self.worker.wait()

    def logged(self, phrase: str) -> list[str]:
        lines = self._log.read_text(encoding="utf-8").splitlines()
        return [line.split(" ", 2)[2] for line in lines if phrase in line]

    def ledger(self) -> contextlib.AbstractContextManager[LedgerView]:
        return open_ledger_view(load_config(self.home.config_path)[0], self.home.database_url())


@contextlib.asynccontextmanager
async def set_up() -> AsyncIterator[Stage]:
    _forget_real_settings()
    async with contextlib.AsyncExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scenecall-demo-")))
        os.environ["TEMPORAL_CONFIG_FILE"] = str(root / "no-profiles.toml")
        simulator = stack.enter_context(Simulator())
        settings = _write_project(root, simulator)
        home = Home(root / "scenecall.yaml")
        embedded = EmbeddedServer(home.directory / "temporal")
        stack.callback(embedded.leave)
        server = await asyncio.to_thread(embedded.join)
        scenes = await connect(home.config_path, client=await Client.connect(server.address))
        stage = Stage(home, simulator, scenes, server.address, server.ui_url, settings)
        stack.push_async_callback(stage.stop_worker, kill=True)
        await stage.start_worker()
        if has_server_extra():
            from scenecall.server import hosting

            os.environ[hosting.UI_VARIABLE] = server.ui_url
            scenes.simulated = True
            listener = stack.enter_context(hosting.listen("127.0.0.1", 0))
            stage.dashboard_url = await stack.enter_async_context(hosting.serving(scenes, listener))
        yield stage


def _forget_real_settings() -> None:
    """Unset the shell's settings, so the tour touches no real server, ledger or account."""
    for name in list(os.environ):
        if name.startswith(("TEMPORAL_", "SCENECALL_", "LLM_", "DEEPSEEK_", "GLM_")):
            del os.environ[name]


def _write_project(root: Path, simulator: Simulator) -> dict[str, Any]:
    write_starter(root)
    (root / "prompts" / "greeting").mkdir()
    (root / "prompts" / "greeting" / "v1.txt").write_text(_VOLATILE_PROMPT, encoding="utf-8")

    starter = (root / "scenecall.yaml").read_text(encoding="utf-8")
    settings: dict[str, Any] = Document.parse(starter, "scenecall.yaml").data
    settings["budget"] = {"daily": 0.05}
    for kind, provider in settings["providers"].items():
        provider["base_url"] = simulator.url(kind)
        provider["breaker"] = {"failures": 3, "cooldown_seconds": COOLDOWN_SECONDS}
    settings["scenes"]["summarize"]["patience_seconds"] = 1  # The tour need not sit out the outage.
    settings["scenes"]["greeting"] = settings["scenes"]["summarize"] | {"prompt": "greeting"}
    (root / "scenecall.yaml").write_text(json.dumps(settings))
    return settings
