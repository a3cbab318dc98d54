"""The `scenecall agent` command."""

import asyncio
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import AsJson, Simulate
from scenecall.cli.output import say, say_json
from scenecall.helpers.logs import log_to_terminal
from scenecall.helpers.text import json_text

if TYPE_CHECKING:
    from scenecall.wire import AgentProgress


def agent(
    agent_id: Annotated[str, typer.Argument(help="Its workflow id.")],
    approve: Annotated[str | None, typer.Option(metavar="ID", help="Let a tool run.")] = None,
    reject: Annotated[str | None, typer.Option(metavar="ID", help="Refuse a tool.")] = None,
    reason: Annotated[str, typer.Option(help="Why it is refused. The model is told.")] = "",
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Show how far an agent is, and approve or refuse what it asks to do."""
    from scenecall.connecting import connect

    async def visit() -> "AgentProgress":
        async with await connect(simulate=simulate) as scenes:
            handle = scenes.agent(agent_id)
            if reject:
                await handle.reject(reject, reason)
            if approve:
                await handle.approve(approve)
            return await handle.progress()

    log_to_terminal(logging.WARNING)
    progress = asyncio.run(visit())
    if as_json:
        say_json(asdict(progress))
        return
    say(f"Step {progress.steps} of at most {progress.max_steps}; spent {progress.cost}.")
    for tool in progress.running:
        say(f"Running {tool}")
    for approval in progress.approvals:
        say(f"Waiting for approval {approval.id}: {approval.tool} {json_text(approval.arguments)}")
