"""One Temporal server and one provider, which every side shares."""

import asyncio
import contextlib
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

from temporalio.client import Client

from scenecall.runtime.binary import temporal_binary

SYSTEM = "You are terse. 回答要简短。" * 20
MAX_TOKENS = 200
LOCAL = {"attempt_mode": "local"}
MODES = {"scenecall": {}, "scenecall, attempt_mode: local": LOCAL}
POLL_RATE = "history.transferProcessorMaxPollRPS=2000"


class Stage:
    def __init__(self, stack, root):
        self.stack, self.root = stack, root
        self._provider = self.process("-m", "benchmarks.provider", stdin=subprocess.PIPE)
        self.url = self._provider.stdout.readline().strip()

    def process(self, *arguments, program=sys.executable, **options):
        options = {"stdout": subprocess.PIPE, "text": True} | options
        process = self.stack.enter_context(subprocess.Popen([program, *arguments], **options))
        self.stack.callback(process.kill)
        return process

    def totals(self):
        """The provider's count of requests, and its bill."""
        print(file=self._provider.stdin, flush=True)
        count, bill = self._provider.stdout.readline().split()
        return int(count), Decimal(bill)

    def project(self, name, budget=1_000_000, settings=None, **provider):
        """Write a project with a SQLite ledger, whose task queue has its name."""
        (self.root / name / "prompts" / "ask").mkdir(parents=True)
        prompt = f"[system]\n{SYSTEM}\n[user]\n{{text}}"
        (self.root / name / "prompts" / "ask" / "v1.txt").write_text(prompt, "utf-8")
        models = {"flat": {"price": {"input": 2, "output": 8}}}
        scene = {"prompt": "ask", "version": "v1", "routes": ["p/flat"]}
        provider = {"kind": "openai", "base_url": self.url, "models": models} | provider
        config = {
            "task_queue": name,
            "budget": {"daily": budget},
            "providers": {"p": provider},
            "scenes": {"ask": scene | {"max_output_tokens": MAX_TOKENS} | (settings or {})},
        }
        (path := self.root / name / "scenecall.yaml").write_text(json.dumps(config))
        return path

    async def worker(self, side, *arguments):
        process = self.process("-m", f"benchmarks.sides.{side}", *map(str, arguments))
        if not await asyncio.to_thread(process.stdout.readline):
            raise RuntimeError(f"the worker of {side} did not start")
        return process


@contextlib.asynccontextmanager
async def set_up(on_disk=False, metrics=False):
    """Temporal keeps its state in memory, or in a file as the embedded server does."""
    for name in [
        n for n in os.environ if n.startswith(("TEMPORAL_", "SCENECALL_", "LLM_", "OTEL_"))
    ]:
        del os.environ[name]
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    async with contextlib.AsyncExitStack() as stack:
        stage = Stage(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        port = _free_port()
        command = ["server", "start-dev", "--headless", "--port", str(port), "--log-level", "never"]
        command += ["--db-filename", str(stage.root / "temporal.db")] if on_disk else []
        if metrics:
            stage.metrics_port = _free_port()
            command += ["--metrics-port", str(stage.metrics_port)]
        settings = (POLL_RATE, "frontend.enableServerVersionCheck=false")
        command += [f"--dynamic-config-value={setting}" for setting in settings]
        server = stage.process(*command, program=temporal_binary())
        while f":{port}" not in (line := server.stdout.readline()):
            if not line:
                raise RuntimeError("Temporal did not start")
        stage.server = server
        os.environ |= {"TEMPORAL_ADDRESS": f"127.0.0.1:{port}", "BENCHMARK_PROVIDER": stage.url}
        yield stage


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


async def connect(**options):
    return await Client.connect(os.environ["TEMPORAL_ADDRESS"], **options)


async def serve(worker):
    """For a side's worker process. The line that it prints says that it is up."""
    async with worker:
        print("ready", flush=True)
        await asyncio.Event().wait()
