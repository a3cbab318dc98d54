"""Check a deployment, part by part, and say how to fix what is wrong."""

import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from temporalio.client import Client

from scenecall.client.declared_agents import load_agents
from scenecall.client.waiting import rpc_errors
from scenecall.contract.failures import CODEC_FIX
from scenecall.errors import ConfigError, SceneError
from scenecall.ledger import releases, schema
from scenecall.ledger.database import Database
from scenecall.operations.alerting import alerts_check
from scenecall.operations.balances import balance_checks
from scenecall.operations.checks import Check, State
from scenecall.operations.ledger_view import open_ledger_view
from scenecall.operations.live_check.running import run_live_checks
from scenecall.operations.mcp_checks import check_server
from scenecall.operations.scene_status import changed_scenes
from scenecall.project import Project, checking, rollout, serving
from scenecall.providers.prices import price_table
from scenecall.runtime import codec, namespace
from scenecall.runtime.home import Home
from scenecall.runtime.namespace import WORKER_SILENT_SECONDS
from scenecall.runtime.server import Server
from scenecall.worker.plugin import require_keys

PRICES_STALE_DAYS = 120


async def run_checks(
    live: bool = False, simulate: bool = False, balance: bool = False
) -> AsyncIterator[Check]:
    """Yield each check as it is made. Nothing is spent unless `live` is set."""
    try:
        project = Project.load()
    except SceneError as error:
        yield Check(
            "config", "failed", f"{error}\nThe other checks need it, so correct that first."
        )
        return
    home = Home(project.path, simulate).simulated_if_dev_is()
    yield Check("config", "ok", f"{project.path}, with {len(project.scenes)} scenes")
    yield _prompts(project)
    if project.config.agents:
        yield _agents(project)
    for name in project.config.mcp_servers:
        yield await check_server(project, name)
    database, ledger_id = _database(project, home)
    changes: list[Check] = []
    if ledger_id is not None:
        project, changes = _as_served(project, home)
    yield _keys(project, home, live)
    yield database
    for check in changes:
        yield check
    if ledger_id is not None:
        yield _alerts(project, home)
    # Routes are tried before any worker is deployed, and trying them needs none.
    async for check in _temporal(project, home, ledger_id, "warning" if live else "failed"):
        yield check
    yield prices_check(datetime.now(UTC))
    for warning in project.price_warnings:
        yield Check("prices", "warning", warning)
    if balance:
        for check in await balance_checks(project.config, home.simulated):
            yield check
    if live and ledger_id is not None:
        async for check in run_live_checks(project, home):
            yield check


def _prompts(project: Project) -> Check:
    refusals = (scene.refusal(project.prefix_mode) for scene in project.versions)
    if problems := [*project.prompts.errors, *filter(None, refusals)]:
        return Check(
            "prompts", "failed", f"{problems[0]}\n`scenecall prompts check` lists them all."
        )
    review = checking.review_prompts(project.prompts, project.builder.lock)
    checking.review_project(project, review)
    if review.mistakes:
        advice = "`scenecall prompts check` lists them all."
        return Check("prompts", "warning", f"{review.mistakes[0]}\n{advice}")
    return Check(
        "prompts", "ok", f"{len(project.prompts.prompts)} load, and every scene's is usable"
    )


def _agents(project: Project) -> Check:
    try:
        load_agents(project)
    except SceneError as error:
        return Check("agents", "failed", str(error))
    return Check("agents", "ok", f"{len(project.config.agents)} declared, and their tools load")


def _keys(project: Project, home: Home, live: bool) -> Check:
    if home.simulated:
        return Check("keys", "ok", "not needed: the simulator is what runs here")
    try:
        require_keys(project)
    except SceneError as error:
        return Check("keys", "failed", str(error))
    untried = "" if live else "; not tried against the providers, which --live does"
    return Check("keys", "ok", f"set for every filed route{untried}")


def _database(project: Project, home: Home) -> tuple[Check, str | None]:
    try:
        with contextlib.closing(Database(home.database_url())) as database:
            ledger_id = schema.prepare(database, project.config.currency, upgrade=False)
        with open_ledger_view(project.config, home.database_url()) as ledger:
            started = [s for s in project.versions if releases.has_baseline(ledger.tx, s.name)]
            obstacles = [rollout.why_not_cleared(ledger.tx, scene) for scene in started]
    except ConfigError as error:  # It names its own fix.
        return Check("database", "failed", str(error)), None
    except SceneError as error:
        fix = "Check SCENECALL_DATABASE_URL, and that the database is running."
        return Check("database", "failed", f"{error}\n{fix}"), None
    if obstacle := next(filter(None, obstacles), None):
        return Check("database", "failed", obstacle), ledger_id
    return Check("database", "ok", f"{database}, ledger {ledger_id}"), ledger_id


def _as_served(project: Project, home: Home) -> tuple[Project, list[Check]]:
    """Return the project under its pins, which may use other routes, and a check of each change."""
    try:
        with open_ledger_view(project.config, home.database_url()) as ledger:
            changes = changed_scenes(ledger.tx, project.config, lambda: project)
            served = serving.project_now(ledger.tx, project)
    except SceneError as error:
        return project, [Check("pin", "failed", str(error))]
    return served, [Check(change["kind"], change["state"], change["text"]) for change in changes]


def _alerts(project: Project, home: Home) -> Check:
    try:
        with open_ledger_view(project.config, home.database_url()) as ledger:
            return alerts_check(ledger.tx)
    except SceneError as error:
        return Check("alerts", "failed", str(error))


async def _temporal(
    project: Project, home: Home, ledger_id: str | None, without_workers: State
) -> AsyncIterator[Check]:
    queue = home.task_queue(project.config.task_queue)
    try:
        async with contextlib.AsyncExitStack() as stack:
            server = await Server.connect(home, project.config)
            stack.push_async_callback(server.close)
            with rpc_errors():
                workers = await namespace.recent_workers(server.client, queue)
    except SceneError as error:
        yield Check("temporal", "failed", str(error))
        return
    yield Check("temporal", "ok", f"{server.address}, namespace {server.client.namespace}")
    if check := await _codec(server.client, workers):
        yield check
    on_other_ledgers = [w for w in workers if namespace.ledger_in(w) not in (None, ledger_id)]
    of_first_release = [
        w for w in workers if namespace.ledger_in(w) and not namespace.project_in(w)
    ]
    if on_other_ledgers and ledger_id is not None:
        fix = "Give every worker, and this command, the same SCENECALL_DATABASE_URL."
        worker = codec.without_sample(on_other_ledgers[0])
        yield Check("workers", "failed", f"{worker} uses another ledger.\n{fix}")
    elif of_first_release:
        harm = "It ignores pins, and the caps for users and months. Upgrade it."
        yield Check("workers", "warning", f"{of_first_release[0]} runs release 0.1.0.\n{harm}")
    elif workers:
        when = f"in the last {WORKER_SILENT_SECONDS} s, though one may have stopped since"
        yield Check("workers", "ok", f"{len(workers)} polled task queue '{queue}' {when}")
    elif server.ui_url is None:
        yield Check(
            "workers", without_workers, f"None polls '{queue}'. Start one: `scenecall worker`."
        )
    else:
        yield Check("workers", "ok", "none is running; with the embedded server, a call starts one")


async def _codec(client: Client, workers: list[str]) -> Check | None:
    """Compare this process's payload codec with the workers'. Return None if there is none."""
    for worker in workers:
        if mismatch := await codec.mismatch(client, worker):
            problem = f"{codec.without_sample(worker)} has {mismatch}."
            return Check("codec", "failed", f"{problem}\n{CODEC_FIX}")
    if (own := client.data_converter.payload_codec) is None:
        return None
    return Check("codec", "ok", f"{type(own).__name__}; no worker is known to have another")


def prices_check(now: datetime) -> Check:
    as_of = price_table().as_of
    age = now - datetime.strptime(as_of, "%Y-%m").replace(tzinfo=UTC)
    if age.days > PRICES_STALE_DAYS:
        fix = "Compare them with your provider's; upgrade scenecall or set `price` in the config."
        return Check("prices", "warning", f"The built-in prices are from {as_of}.\n{fix}")
    return Check("prices", "ok", f"the built-in prices are from {as_of}")
