"""Calls that are planned and attempted directly, with no Temporal, on a clock that a test moves."""

import json
from datetime import UTC, datetime, timedelta

from scenecall import wire
from scenecall.calls.admission import Admission
from scenecall.calls.attempt import Attempt
from scenecall.calls.context import WorkerContext
from scenecall.calls.planning import Planner
from scenecall.calls.queueing import RetryLater
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract.options import build_request
from scenecall.ledger import attempts, schema
from scenecall.ledger.database import Database
from scenecall.operations.ledger_view import LedgerView
from scenecall.project import Project
from scenecall.providers.transport import Transport

PRICE = {"input": 2, "cached_input": 0.04, "output": 8}


class Calls:
    def __init__(self, root, database_url, simulator, stack):
        self._root, self._simulator, self._stack = root, simulator, stack
        self.now, self._started = datetime(2026, 1, 1, tzinfo=UTC), 0
        self.database = Database(database_url, clock=lambda: self.now)
        stack.callback(self.database.close)
        self._ledger_id = schema.prepare(self.database, "CNY")
        (root / "prompts").mkdir()
        (root / "prompts" / "ask.prompt").write_text("{{text}}")
        self.configure()

    def configure(self, provider=None, model=None, scene=None, budget=None):
        """Provider `p` has the models `flat` and `spare`. Each has a scene of its own."""
        models = {"flat": {"price": PRICE, **(model or {})}, "spare": {"price": PRICE}}
        settings = {"kind": "openai", "base_url": self._simulator.url(), "models": models}
        config = {
            "budget": {"daily": 1, **(budget or {})},
            "providers": {"p": settings | (provider or {})},
            "scenes": {
                "ask": {"prompt": "ask", "routes": ["p/flat"], **(scene or {})},
                "spare": {"prompt": "ask", "routes": ["p/spare"]},
                "vectors": {"kind": "embedding", "routes": ["p/flat"]},
            },
        }
        (self._root / "scenecall.yaml").write_text(json.dumps(config))
        project = Project.load(self._root / "scenecall.yaml")
        transport = Transport(project.config.providers["p"])
        self._stack.push_async_callback(transport.close)
        self.context = WorkerContext(project, self.database, self._ledger_id, {"p": transport})

    def pass_time(self, seconds):
        self.now += timedelta(seconds=seconds)

    async def plan(self, scene="ask", values=None, **options):
        request = build_request(scene, {"text": "x"} if values is None else values, None, options)
        return await self.plan_request(request)

    async def plan_request(self, request):
        self._started += 1
        call = wire.StartedCall({}, f"call-{self._started}", started_at=self._started)
        planner = Planner(self.context, request, call, call.call_id, "run")
        return await planner.plan(self.context.project.scene(request.scene))

    async def attempt(self, plan, reask=0, request=None, activity_attempt=1):
        asked = wire.RouteRequest(plan, 0, reask)
        return await Attempt(
            self.context,
            asked,
            request or paid_request_for(asked),
            seconds_to_deadline=20,
            activity_attempt=activity_attempt,
        ).run()

    async def retry(self, plan):
        """Attempt a call as Temporal would, until it is answered or fails for good."""
        while True:
            try:
                return await self.attempt(plan)
            except RetryLater as later:
                self.pass_time(later.seconds)

    async def admit(self, plan, activity_attempt=1, waiting_in=None):
        """Ask for admission once. If it is given, the request stays in flight."""
        asked = wire.RouteRequest(plan, 0, 0)
        arguments = (self.context, asked, paid_request_for(asked).worst_case)
        return await self.database.write(
            lambda tx: Admission(tx, *arguments).admit(activity_attempt, waiting_in)
        )

    async def rows(self, plan):
        return await self.database.read(attempts.of_call, plan.call_id)

    async def status(self):
        config = self.context.project.config
        return await self.database.read(lambda tx: LedgerView(config, tx).status()["providers"][0])
