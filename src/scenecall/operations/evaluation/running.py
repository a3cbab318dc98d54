"""Make an evaluation's calls, and record its verdict."""

import asyncio
import contextlib
import secrets
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from scenecall.client.scenes import Scenes
from scenecall.errors import BudgetExceeded, SceneError, Unavailable
from scenecall.ledger import attempts, releases, schema
from scenecall.ledger.database import Database
from scenecall.operations.evaluation.golden import Case
from scenecall.project import Project, rollout
from scenecall.project.scenes import Scene
from scenecall.project.serving import served_now
from scenecall.runtime.home import Home
from scenecall.runtime.server import Server
from scenecall.worker.plugin import require_keys
from scenecall.worker.running import serving


@dataclass(frozen=True)
class CaseResult:
    name: str
    failures: list[str]
    call_id: str | None
    cost: Decimal
    seconds: float
    reasks: int
    judged: bool
    """False if the budget or an outage of our own stopped the call, which is not its fault."""
    id: Any = None


@dataclass(frozen=True)
class Run:
    scene: Scene
    results: list[CaseResult]

    @property
    def passes(self) -> int:
        return sum(not result.failures for result in self.results)

    @property
    def pass_rate(self) -> float:
        return self.passes / len(self.results)

    @property
    def complete(self) -> bool:
        return all(result.judged for result in self.results)

    @property
    def passed(self) -> bool:
        return self.complete and self.pass_rate >= self.scene.settings.min_pass_rate

    @property
    def cost(self) -> Decimal:
        return sum((result.cost for result in self.results), Decimal(0))

    @property
    def median_seconds(self) -> float:
        return statistics.median(result.seconds for result in self.results)


def current_version(project: Project, home: Home, scene: Scene) -> Scene:
    """Return the version to compare a candidate with: the pinned one, or else the config's."""
    with (
        schema.opened(home.database_url(), project.config.currency) as database,
        database.transaction(writing=False) as tx,
    ):
        served = served_now(tx, project, scene)
    return served if served.pin and not served.problems else scene


async def evaluate(
    project: Project,
    home: Home,
    versions: list[Scene],
    cases: list[Case],
    concurrency: int,
    on_result: Callable[[], None],
) -> list[Run]:
    """Run the cases on each version, record the first version's verdict, and return the runs.

    The calls go to a worker in this process, on a task queue of its own. It serves the files as
    they are on disk, and no live call can reach a version that is not yet cleared.
    """
    run_id = secrets.token_hex(6)
    served = [_for_evaluation(project, scene, f"{run_id}-{n}") for n, scene in enumerate(versions)]
    if not home.simulated:
        for each in served:
            require_keys(each)
    async with contextlib.AsyncExitStack() as stack:
        # Or its worker would migrate the ledger, and the fleet's older workers could not restart.
        database = stack.enter_context(schema.opened(home.database_url(), project.config.currency))
        server = await Server.connect(home, project.config)
        stack.push_async_callback(server.close)
        runs = []
        for scene, each in zip(versions, served, strict=True):
            async with serving(each, home, server.client) as worker:
                scenes = Scenes(server, worker.task_queue, None, home)
                runner = _Runner(scenes, database, scene.name, run_id, concurrency, on_result)
                runs.append(Run(scene, await asyncio.gather(*map(runner.run, cases))))
        if (run := runs[0]).complete:
            verdict = (run_id, len(cases), run.passes, run.passed)
            await database.write(
                releases.record_evaluation, rollout.candidate_of(run.scene), *verdict
            )
    return runs


def _for_evaluation(project: Project, scene: Scene, suffix: str) -> Project:
    """Return a project with only this scene, on a task queue of its own.

    The scene is never critical, so that an evaluation stops at the daily budget.
    """
    settings = scene.settings.model_copy(update={"core": False, "critical": False, "canary": None})
    only = replace(scene, settings=settings, track="evaluation", canary=None, variants={})
    queue = f"{project.config.task_queue}-evaluation-{suffix}"
    config = project.config.model_copy(update={"task_queue": queue})
    return replace(
        project, config=config, scenes={scene.name: only}, prompts_without_scene={}, baselines=[]
    )


class _Runner:
    def __init__(
        self,
        scenes: Scenes,
        database: Database,
        scene: str,
        run_id: str,
        concurrency: int,
        on_result: Callable[[], None],
    ) -> None:
        self._scenes, self._database, self._scene = scenes, database, scene
        self._tags, self._on_result = {"evaluation": run_id}, on_result
        self._slots = asyncio.Semaphore(concurrency)

    async def run(self, case: Case) -> CaseResult:
        async with self._slots:
            began, judged = time.monotonic(), True
            try:
                result = await self._scenes.call(
                    self._scene, case.input, messages=case.messages, tags=self._tags
                )
            except SceneError as error:
                seconds, call_id, cost = time.monotonic() - began, error.call_id, error.cost
                failures = [f"{type(error).__name__}: {error}"]
                judged = not isinstance(error, BudgetExceeded | Unavailable)
            else:
                seconds, call_id, cost = time.monotonic() - began, result.call_id, result.cost
                found = await asyncio.to_thread(list, case.expect.failures(case.input, result))
                failures = [f"the answer {failure}" for failure in found]
        rows = await self._database.read(attempts.of_call, call_id or "")
        reasks = sum(row.reason == "re-ask" for row in rows)
        self._on_result()
        cost = cost or Decimal(0)
        return CaseResult(case.name, failures, call_id, cost, seconds, reasks, judged, case.id)
