"""The `scenecall agent` and `approvals` commands."""

import asyncio
import contextlib
import getpass
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenecall.cli import agent_views
from scenecall.cli.options import AsJson, Simulate, read_arguments
from scenecall.cli.output import say, say_json
from scenecall.errors import ConfigError
from scenecall.helpers.logs import log_to_terminal
from scenecall.helpers.text import json_text

if TYPE_CHECKING:
    from scenecall.client.agent_handle import AgentHandle
    from scenecall.client.scenes import Scenes
    from scenecall.contract.agent_events import ApprovalRecord


def agent(
    agent_id: Annotated[str, typer.Argument(help="The agent's workflow id.")],
    approve: Annotated[str | None, typer.Option(metavar="ID", help="Let a tool run.")] = None,
    reject: Annotated[str | None, typer.Option(metavar="ID", help="Refuse a tool.")] = None,
    reason: Annotated[str, typer.Option(help="Why it is refused. The model is told.")] = "",
    arguments: Annotated[
        str | None, typer.Option(metavar="JSON", help="With --approve: replace these arguments.")
    ] = None,
    send: Annotated[str | None, typer.Option(metavar="TEXT", help="Send it a message.")] = None,
    close: Annotated[bool, typer.Option("--close", help="End it once it has answered.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="End it at once.")] = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Show its messages.")] = False,
    events: Annotated[bool, typer.Option("--events", help="Show its events so far.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Show events until it ends.")] = False,
    after: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, help="Show only the events after this offset.")
    ] = 0,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Show how far an agent is, decide what it asks to do, send it a message, or end it."""
    from scenecall.connecting import connect

    if arguments is not None and not approve:
        raise ConfigError("--arguments goes with --approve.")
    if transcript and (events or follow):
        raise ConfigError("Give --transcript or --events, not both.")
    edits = None if arguments is None else read_arguments(arguments)

    async def visit() -> None:
        async with await connect(simulate=simulate) as scenes:
            handle = scenes.agent(agent_id)
            if reject:
                await handle.reject(reject, reason, by=getpass.getuser())
            if approve:
                await handle.approve(approve, arguments=edits, by=getpass.getuser())
            if send is not None:
                await handle.send(send)
            if cancel:
                await handle.cancel()
            elif close:
                await handle.close()
            if transcript:
                (say_json if as_json else agent_views.show_transcript)(await handle.transcript())
            elif events or follow:
                await _show_events(scenes, handle, after, follow, as_json)
            else:
                await _show_progress(scenes, handle, as_json)

    log_to_terminal(logging.WARNING)
    asyncio.run(visit())


async def _show_progress(scenes: "Scenes", handle: "AgentHandle[Any]", as_json: bool) -> None:
    from scenecall.client.agent_runs import latest_run

    progress = await handle.progress()
    has_ended = not (await latest_run(scenes.client, handle.id)).is_running
    if as_json:
        say_json(asdict(progress) | {"ended": has_ended})
    else:
        agent_views.show_progress(progress, has_ended)


async def _show_events(
    scenes: "Scenes", handle: "AgentHandle[Any]", after: int, follow: bool, as_json: bool
) -> None:
    from scenecall.ledger.database import Database
    from scenecall.operations.agent_view import events_so_far, key_of

    with contextlib.closing(Database(scenes.home.database_url())) as database:
        key = await key_of(scenes.client, database, handle.id)
        events = handle.events(after) if follow else events_so_far(database, handle, key, after)
        async with contextlib.aclosing(events):
            async for event in events:
                say(json_text(asdict(event)) if as_json else agent_views.event_line(event))


def approvals(
    decided: Annotated[
        bool, typer.Option("--decided", help="List the latest decisions instead.")
    ] = False,
    tenant: Annotated[str | None, typer.Option(help="List only this tenant's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many to list.")] = 100,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """List the approvals that wait in any agent, oldest first."""
    from scenecall.connecting import connect

    async def read() -> "list[ApprovalRecord]":
        async with await connect(simulate=simulate) as scenes:
            return await scenes.approvals(tenant=tenant, decided=decided, limit=limit)

    log_to_terminal(logging.WARNING)
    records = asyncio.run(read())
    if as_json:
        say_json(list(map(asdict, records)))
    else:
        (agent_views.show_decided if decided else agent_views.show_waiting)(records)
