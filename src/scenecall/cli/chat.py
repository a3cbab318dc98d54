"""The `scenecall chat` command."""

import contextlib
import logging
import secrets
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import Simulate
from scenecall.cli.output import note
from scenecall.errors import AgentEnded, ConfigError, UnknownCall
from scenecall.helpers.logs import log_to_terminal

if TYPE_CHECKING:
    from scenecall.client.scenes import Scenes
    from scenecall.project.config import Config

INTERRUPTED = 130


def chat(
    agent: Annotated[
        str | None, typer.Argument(help="An agent in scenecall.yaml. Default: its only session.")
    ] = None,
    session_id: Annotated[
        str | None, typer.Option("--id", help="Start the session of this id, or come back to it.")
    ] = None,
    tenant: Annotated[str | None, typer.Option(help="The tenant of a new session.")] = None,
    user: Annotated[str | None, typer.Option(help="The user of a new session.")] = None,
    simulate: Simulate = False,
) -> None:
    """Talk to an agent. Each line is a message; /close ends the session, and Ctrl-D leaves it."""
    from scenecall.cli.chat_session import Chat
    from scenecall.client.blocking import BlockingScenes
    from scenecall.connecting import connect
    from scenecall.project.config_file import config_path, load_config
    from scenecall.runtime.loop import BackgroundLoop

    log_to_terminal(logging.WARNING)
    # A tool's error is shown as its result, so its traceback would only bury the conversation.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
    config = load_config(config_path())[0]
    name = None if session_id else _chosen(config, agent)  # Before anything slow is started.
    agent_id = session_id or f"chat-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as stack:
        loop = stack.enter_context(contextlib.closing(BackgroundLoop()))
        connected = loop.run(connect(simulate=simulate))
        stack.callback(lambda: loop.run(connected.close()))
        scenes = BlockingScenes(loop, connected)
        session = Chat(scenes.agent(agent_id), config.currency)
        try:
            if session_id and (so_far := loop.run(_turn_so_far(connected, agent_id))):
                session.come_back(*so_far)
            else:
                name = name or _chosen(config, agent)
                session.begin(
                    name,
                    lambda: scenes.start_declared_agent(
                        name, id=agent_id, tenant=tenant, user=user, keep_open=True
                    ),
                )
            status = session.talk()
        except KeyboardInterrupt:
            note("")
            status = INTERRUPTED
        finally:
            if session.is_open:
                again = f"scenecall chat --id {shlex.quote(agent_id)}" + " --simulate" * simulate
                note(f"The session stays open. Come back with: {again}")
    raise typer.Exit(status)


def _chosen(config: "Config", name: str | None) -> str:
    if not config.agents:
        raise ConfigError("The config declares no agent. Add one under `agents:`, with its scene.")
    sessions = [each for each, agent in config.agents.items() if agent.keep_open]
    candidates = [name] if name else sessions or list(config.agents)
    if len(candidates) > 1 or candidates[0] not in config.agents:
        raise ConfigError(f"Name one of the config's agents: {', '.join(config.agents)}.")
    return candidates[0]


async def _turn_so_far(scenes: "Scenes", agent_id: str) -> tuple[int, set[str]] | None:
    """Return where the session's last turn ended, and the approvals decided since then.

    Return None if there is no such session.
    """
    from scenecall.client.agent_runs import run_of
    from scenecall.ledger import agent_lookup
    from scenecall.ledger.database import Database
    from scenecall.operations.agent_view import events_so_far, key_of

    with contextlib.closing(Database(scenes.home.database_url())) as database:
        try:
            key = await key_of(scenes.client, database, agent_id)
        except UnknownCall:
            return None
        if not ((run := await run_of(scenes.client, key)) and run.is_running):
            raise AgentEnded(
                f"The session '{agent_id}' has ended. `scenecall agent ID --transcript` shows it."
            )
        turn_end = await database.read(agent_lookup.last_turn_end, key)
        offset = turn_end.position if turn_end else 0
        events = events_so_far(database, scenes.agent(agent_id), key, offset)
        return offset, {event.id async for event in events if event.kind == "decision"}
