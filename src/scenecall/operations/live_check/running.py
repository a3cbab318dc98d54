"""Choose the routes, say the most that trying them can cost, and try each in turn."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from scenecall.calls.context import WorkerContext
from scenecall.errors import BreakerOpen, BudgetExceeded, ConfigError, SceneError
from scenecall.helpers.money import format_nanos
from scenecall.ledger import schema
from scenecall.operations.checks import Check
from scenecall.operations.live_check import probes
from scenecall.operations.live_check.findings import findings, passed_its_hold, was_answered
from scenecall.operations.live_check.probes import Probe
from scenecall.operations.live_check.sending import Prober
from scenecall.project import Project
from scenecall.project.scenes import Scene
from scenecall.providers.routes import Route
from scenecall.providers.transport import Transport
from scenecall.runtime.home import Home
from scenecall.simulator.provider import Simulator
from scenecall.wire import Answer

_SAID_ONCE = ("model", "thinking", "cap")
"""Findings that any reply may show, each time with other figures."""


async def run_live_checks(project: Project, home: Home) -> AsyncIterator[Check]:
    """Yield the checks as they are made. Nothing is sent until the bound has been taken."""
    try:
        async with contextlib.AsyncExitStack() as stack:
            if home.simulated:
                project = stack.enter_context(Simulator()).stand_in_for(project)
                detail = "the provider is simulated, so this says nothing of your real routes"
                yield Check("live", "warning", detail)
            currency = project.config.currency
            database = stack.enter_context(schema.opened(home.database_url(), currency))
            ledger_id = schema.prepare(database, currency, upgrade=False)
            context = WorkerContext(_storing_messages(project), database, ledger_id, {})
            async for check in _try_routes(context, stack):
                yield check
    except SceneError as error:
        yield Check("live", "failed", str(error))


def _storing_messages(project: Project) -> Project:
    """Findings and the tool round need the stored answers. Probes hold no user's text."""
    privacy = project.config.privacy.model_copy(update={"store_messages": True})
    return replace(project, config=project.config.model_copy(update={"privacy": privacy}))


async def _try_routes(
    context: WorkerContext, stack: contextlib.AsyncExitStack
) -> AsyncIterator[Check]:
    project, config = context.project, context.project.config
    planned: list[tuple[Route, list[Probe]]] = []
    for name, is_used in _route_names(project).items():
        try:
            route = config.route(name)
            if route.filed and route.provider not in context.transports:
                context.transports[route.provider] = Transport(route.settings)
                stack.push_async_callback(context.transports[route.provider].close)
        except ConfigError as error:
            yield Check("live", "failed" if is_used else "warning", f"{name} is not tried: {error}")
            continue
        if not route.filed:
            yield Check("live", "ok", f"{name} is not filed, so nothing is sent to it")
            continue
        embedding = [s for s in project.versions if s.settings.embeds and name in s.routes]
        if embedding or not route.price.has_output:
            lengths = dict.fromkeys([s.settings.dimensions for s in embedding] or [None])
            planned.append((route, probes.embedding_probes(route, lengths)))
            continue
        thinks = any(s.settings.thinking and name in s.routes for s in project.versions)
        planned.append((route, probes.probes_for(route, thinks)))
    if not planned:
        yield Check("live", "failed", "There is no route to try. Name one in default_routes.")
        return

    requests = [(route, probe) for route, its_probes in planned for probe in its_probes]
    now, seconds = datetime.now(UTC), len(requests) * probes.DEADLINE_SECONDS
    most = sum(probes.most_nanos(route, probe, now, seconds) for route, probe in requests)
    names = ", ".join(route.name for route, _ in planned)
    yield Check(
        "live",
        "ok",
        f"up to {len(requests)} requests to {names} will cost at most "
        f"{format_nanos(most, config.currency)}\n"
        "Only a route that bills past its hold can exceed that, and it is then sent nothing more.",
    )
    prober = Prober(context, most)
    for route, its_probes in planned:
        said: list[Check] = []
        async for check in _try_route(prober, route, its_probes):
            if not any(_repeats(check, earlier) for earlier in said):
                said.append(check)
                yield check
    spent = format_nanos(prober.spent_nanos, config.currency)
    yield Check("spent", "ok", f"{spent}, in the ledger as the flow {prober.flow}")


def _route_names(project: Project) -> dict[str, bool]:
    """Return every route that the config names, and whether a scene or a prompt may use it."""
    config = project.config
    alone = (s for s in project.prompts_without_scene.values() if isinstance(s, Scene))
    used = [name for scene in (*project.versions, *alone) for name in scene.routes]
    names = dict.fromkeys([*used, *(config.default_routes or [])], True)
    for name in (*config.model_aliases.values(), *_listed_models(project)):
        names.setdefault(name, False)
    return names


def _listed_models(project: Project) -> Iterator[str]:
    for provider, settings in project.config.providers.items():
        yield from (f"{provider}/{m}" for m in (*settings.models, *(settings.filed_models or ())))


def _repeats(check: Check, earlier: Check) -> bool:
    alike = (check.name, check.state) == (earlier.name, earlier.state)
    return alike and (check.name in _SAID_ONCE or check.detail == earlier.detail)


async def _try_route(prober: Prober, route: Route, its_probes: list[Probe]) -> AsyncIterator[Check]:
    last_answer: Answer | None = None
    failed: set[str] = set()
    for probe in its_probes:
        if probe.name != probes.PLAIN.name and probes.PLAIN.name in failed:
            return  # The rest would fail alike.
        if probe is probes.CACHE and probes.CACHE_FILL.name in failed:
            continue
        if probe is probes.TOOL_RESULT and not (last_answer and last_answer.tool_calls):
            continue
        try:
            after = last_answer if probe is probes.TOOL_RESULT else None
            seen = await prober.send(route, probe, after)
        except SceneError as error:
            yield _not_sent(route, probe, error)
            return
        for check in findings(seen):
            yield check
        if passed_its_hold(seen):
            return
        last_answer = seen.answer
        if not was_answered(seen):
            failed.add(probe.name)


def _not_sent(route: Route, probe: Probe, error: SceneError) -> Check:
    detail = f"not sent: {error}"
    if isinstance(error, BreakerOpen):
        detail += f"\nOnce that is mended: `scenecall breaker reset {route.provider}`."
    elif isinstance(error, BudgetExceeded):
        detail += "\nThese requests are held to the budget, as any call is."
    return Check(probe.name, "failed", detail, route.name)
