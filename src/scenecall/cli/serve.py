"""The `scenecall worker`, `dev` and `serve` commands."""

import asyncio
import contextlib
import importlib.util
import logging
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import Simulate
from scenecall.cli.output import say
from scenecall.errors import ConfigError
from scenecall.helpers.logs import log_to_terminal

if TYPE_CHECKING:
    from scenecall.client.scenes import Scenes

NEEDS_EXTRA = "The HTTP API and the dashboard need scenecall's `server` extra."

TemporalPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="For Temporal. Default: any free port.")
]
UiPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="For Temporal's UI. Default: any free port.")
]
HttpPort = Annotated[
    int | None,
    typer.Option(
        min=1, max=65535, help="For the dashboard and the HTTP API. Default: any free port."
    ),
]


def has_server_extra() -> bool:
    return all(map(importlib.util.find_spec, ("fastapi", "uvicorn", "jinja2", "prometheus_client")))


def worker() -> None:
    """Serve scenes until stopped. Creates or migrates the ledger's tables."""
    from scenecall.worker.running import run_worker

    asyncio.run(run_worker())


def dev(
    simulate: Simulate = False,
    port: TemporalPort = None,
    ui_port: UiPort = None,
    http_port: HttpPort = None,
) -> None:
    """Run the embedded Temporal server, its UI, a worker and the dashboard until stopped.

    The worker also serves the flows and activities in workflows/ and activities/.
    """
    from scenecall.project import Project
    from scenecall.worker.project_flows import find_flows
    from scenecall.worker.running import resident_worker, stop_signal

    async def run() -> None:
        async with contextlib.AsyncExitStack() as stack:
            stop = stack.enter_context(stop_signal())
            flows = find_flows(Project.load())
            scenes = await stack.enter_async_context(
                resident_worker(
                    workflows=flows.workflows,
                    activities=flows.activities,
                    simulate=simulate,
                    port=port,
                    ui_port=ui_port,
                )
            )
            url = NEEDS_EXTRA
            if has_server_extra():
                from scenecall.server import hosting

                listener = stack.enter_context(hosting.listen("127.0.0.1", http_port or 0))
                url = await stack.enter_async_context(hosting.serving(scenes, listener))
            _announce(scenes, url)
            for label, served in (("Flows", flows.workflows), ("Activities", flows.activities)):
                say(f"{label:<12} {', '.join(each.__name__ for each in served) or 'none'}")
            say("Ready. Call scenes from this directory; Ctrl-C stops.")
            await stop.wait()

    log_to_terminal(logging.INFO)
    asyncio.run(run())


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 is any free port.")
    ] = 8400,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs tokens.")
    ] = "127.0.0.1",
    simulate: Simulate = False,
) -> None:
    """Serve the HTTP API and the dashboard until stopped."""
    if not has_server_extra():
        raise ConfigError(f"{NEEDS_EXTRA} Install it.")
    from scenecall.connecting import connect
    from scenecall.server import hosting
    from scenecall.worker.running import stop_signal

    hosting.require_tokens(host, simulate)

    async def run() -> None:
        with hosting.listen(host, port) as listener, stop_signal() as stop:
            async with (
                await connect(simulate=simulate) as scenes,
                hosting.serving(scenes, listener) as url,
            ):
                _announce(scenes, url)
                await stop.wait()

    log_to_terminal(logging.INFO)
    asyncio.run(run())


def _announce(scenes: "Scenes", url: str) -> None:
    say(f"Temporal     {scenes.server.address}")
    say(f"Temporal UI  {scenes.server.ui_url or 'that of the server in TEMPORAL_ADDRESS'}")
    say(f"Task queue   {scenes.task_queue}")
    say(f"Dashboard    {url}")
    if scenes.simulated:
        say("Provider     simulated: no model is called and nothing is paid")
