"""`scenecall worker` and `scenecall dev`"""

import asyncio
import logging
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import Simulate
from scenecall.cli.output import log_to_terminal, say

if TYPE_CHECKING:
    from scenecall.runtime.server import Server

Port = Annotated[int | None, typer.Option(min=1, max=65535, help="Default: any free port.")]


def worker() -> None:
    """Serve scenes until stopped. Creates or migrates the ledger's tables."""
    from scenecall.worker import run_worker

    log_to_terminal(logging.INFO)
    asyncio.run(run_worker())


def dev(simulate: Simulate = False, port: Port = None, ui_port: Port = None) -> None:
    """Run the embedded Temporal server, its UI and a worker until stopped."""
    from scenecall.worker import run_worker

    def announce(server: "Server", task_queue: str) -> None:
        say(f"Temporal     {server.address}")
        say(f"Temporal UI  {server.ui_url or 'that of the server in TEMPORAL_ADDRESS'}")
        say(f"Task queue   {task_queue}")
        if simulate:
            say("Provider     simulated: no model is called and nothing is paid")
        say("Ready. Call scenes from this directory; Ctrl-C stops.")

    log_to_terminal(logging.INFO)
    asyncio.run(run_worker(simulate=simulate, port=port, ui_port=ui_port, on_ready=announce))
