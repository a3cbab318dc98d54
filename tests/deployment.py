"""A project on disk with its workers, as a test drives it."""

import asyncio
import contextlib
import functools
import json
import os
import re
import tempfile
import uuid
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import httpx2
import sqlalchemy as sa
from temporalio.client import Client
from temporalio.worker import Worker

import scenecall
from scenecall.helpers.money import from_nanos
from scenecall.ledger import breaker, schema, tables
from scenecall.ledger.database import Database
from scenecall.project import Project
from tests.processes import run_python, start_python

DEEPSEEK = "deepseek/deepseek-flash"
GLM = "glm/glm-5.3-flash"
FLAT = "other/flat"
DEAR = "other/dear"
API_KEY = "sk-test-0a1b2c3d4e5f"
TOKENS = {"SCENECALL_API_KEYS": "acme:token-a, 别家:token-b", "SCENECALL_OPERATOR_KEY": "token-op"}

PROMPT = "[system]\n" + "You are terse. 回答要简短。" * 20 + "\n\n[user]\n{text}\n"
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.05)
    return value


@functools.cache
def empty_ledger():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "ledger.db")
        with contextlib.closing(Database(f"sqlite:///{path}")) as database:
            schema.prepare(database, "CNY")
        return path.read_bytes()


class Deployment:
    def __init__(self, root, address, database_url, simulator):
        self.root, self.address, self.database_url = root, address, database_url
        self.simulator = simulator
        self.stack = contextlib.AsyncExitStack()
        self.database = self.stack.enter_context(contextlib.closing(Database(database_url)))
        self.queue = f"test-{uuid.uuid4().hex[:8]}"
        # Keyed calls derive their workflow ids from the tenant, and tests share a server.
        self.tenant = self.queue
        self.config = {
            "task_queue": self.queue,
            "budget": {"daily": 200},
            "providers": {
                "deepseek": {"kind": "deepseek", "base_url": simulator.url("deepseek")},
                "glm": {"kind": "glm", "base_url": simulator.url("glm")},
                "other": {
                    "kind": "openai",
                    "base_url": simulator.url("openai"),
                    "models": {
                        "flat": {"price": {"input": 2, "cached_input": 0.04, "output": 8}},
                        "dear": {"price": {"input": 20, "cached_input": 0.4, "output": 80}},
                    },
                },
            },
            "scenes": {},
        }
        self.scene("ask")
        self.write("prompts/ask/v1.txt", PROMPT)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def scene(self, name="ask", **settings):
        defaults = {"prompt": "ask", "version": "v1", "routes": [DEEPSEEK]}
        self.config["scenes"][name] = defaults | settings

    def provider(self, name, **settings):
        self.config["providers"][name] |= settings

    def save(self):
        """In one step, since a process that is starting may be reading it."""
        draft = f"{uuid.uuid4().hex}.yaml"
        self.write(draft, json.dumps(self.config, indent=2))
        return (self.root / draft).replace(self.root / "scenecall.yaml")

    async def connect(self):
        return await scenecall.connect(self.save(), client=await Client.connect(self.address))

    async def worker(self, database=None, **options):
        """A worker in this process, not yet running."""
        self._copy_empty_ledger()
        plugin = scenecall.ScenecallPlugin(Project.load(self.save()), database or self.database)
        client = await Client.connect(self.address)
        return Worker(client, task_queue=self.queue, plugins=[plugin], **options)

    def _copy_empty_ledger(self):
        """Migrating is a tenth of a short test. Workers that are processes still do it."""
        url = sa.make_url(self.database_url)
        is_new = url.drivername == "sqlite" and not Path(url.database).exists()
        if is_new and "currency" not in self.config:
            Path(url.database).write_bytes(empty_ledger())
            with self.database.transaction() as tx:
                tx.execute(sa.update(tables.ledger_info).values(ledger_id=uuid.uuid4().hex[:12]))

    async def start(self, database=None, **options):
        """Run a worker in this process until the test ends, and return a client."""
        # Once the test is over, a request that it left in flight is not worth waiting for.
        options.setdefault("graceful_shutdown_timeout", timedelta(seconds=1))
        await self.stack.enter_async_context(await self.worker(database, **options))
        return await self.connect()

    def environment(self, **extra):
        given = {"TEMPORAL_ADDRESS": self.address, "SCENECALL_DATABASE_URL": self.database_url}
        return os.environ | given | extra

    async def spawn(self, *command, ready="Worker ready", **environment):
        """Run `scenecall worker`, or another command, as a process, and wait until it is ready."""
        self.save()
        log = self.root / f"worker-{uuid.uuid4().hex[:6]}.log"
        with log.open("w") as stderr:
            process = start_python(
                *(command or ("-m", "scenecall", "worker")),
                cwd=self.root,
                env=self.environment(**environment),
                stdout=stderr,
                stderr=stderr,
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        await eventually(lambda: ready in log.read_text() or process.poll(), 90)
        assert process.poll() is None, log.read_text()
        process.log = log
        return process

    async def serve(self, **environment):
        """Run `scenecall serve` as a process, which has its address as `url`."""
        command = ("-m", "scenecall", "serve", "--port", "0")
        process = await self.spawn(*command, ready="Dashboard", **(TOKENS | environment))
        process.url = re.search(r"Dashboard +(\S+)", process.log.read_text())[1]
        return process

    async def cli(self, *arguments, **environment):
        self.save()
        return await asyncio.to_thread(
            run_cli, *arguments, cwd=self.root, env=self.environment(**environment)
        )

    async def run_flow(self, scenes, flow, *args, **options):
        return await scenes.client.start_workflow(
            flow.run, args=args, id=f"flow-{uuid.uuid4().hex[:8]}", task_queue=self.queue, **options
        )

    def select(self, table, *where):
        with self.database.transaction(writing=False) as tx:
            return tx.execute(sa.select(table).where(*where)).all()

    def rows(self, call_id=None):
        rows = sorted(self.select(tables.attempts), key=lambda r: (r.started_at, r.attempt))
        return [row for row in rows if call_id in (None, row.call_id)]

    def outcomes(self, call_id=None):
        return [row.outcome for row in self.rows(call_id)]

    def breaker(self, provider="deepseek"):
        """The provider's breaker that has seen the most faults, or None if none has seen any."""
        with self.database.transaction(writing=False) as tx:
            found = [
                b for b in breaker.of_provider(tx, provider).values() if b != breaker.Breaker()
            ]
        return max(found, key=lambda b: b.failures, default=None)

    @property
    def total(self) -> Decimal:
        return from_nanos(sum(row.cost_nanos for row in self.rows()))

    def assert_ledger_balances(self):
        """The promises that must hold whenever no call is running."""
        rows, days = self.rows(), self.select(tables.budgets)
        assert "pending" not in self.outcomes()
        assert sum(day.held_nanos for day in days) == 0
        platform = [day for day in days if day.scope == "platform"]
        assert sum(day.spent_nanos for day in platform) == sum(row.cost_nanos for row in rows)
        assert sum(row.sent for row in rows) == len(self.simulator.requests)
        if any(row.cost_estimated for row in rows):
            assert self.total >= self.simulator.bill
        else:
            assert self.total == self.simulator.bill


def run_cli(*arguments, **options):
    done = run_python("-m", "scenecall", *arguments, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


async def histories(client, query):
    """Of every run that matches, once the server's index has caught up with them."""
    while True:
        runs = [run async for run in client.list_workflows(query)]
        if runs and all(run.close_time for run in runs):
            handles = (client.get_workflow_handle(run.id, run_id=run.run_id) for run in runs)
            return [await handle.fetch_history() for handle in handles]
        await asyncio.sleep(0.2)


def history_bytes(history):
    return sum(event.ByteSize() for event in history.events)


def http_client(url, token="token-a"):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.AsyncClient(base_url=url, headers=headers, timeout=60)
