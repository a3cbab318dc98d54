"""The `scenecall call` command."""

import asyncio
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenecall.cli.options import (
    AsJson,
    InputJson,
    MessagesJson,
    Simulate,
    Variant,
    read_input,
    read_messages,
)
from scenecall.cli.output import note, say, say_json
from scenecall.errors import ConfigError, RoutesExhausted, SceneError
from scenecall.helpers.logs import log_to_terminal

if TYPE_CHECKING:
    from scenecall.client.call_handle import CallHandle
    from scenecall.contract.options import CallOptions
    from scenecall.contract.results import CallResult


def call(
    scene: Annotated[str, typer.Argument(help="A scene in scenecall.yaml.")],
    input: InputJson = "{}",
    messages: MessagesJson = "[]",
    key: Annotated[
        str | None,
        typer.Option(help="An idempotency key. Calls with the same key share one answer."),
    ] = None,
    deadline: Annotated[float | None, typer.Option(help="Seconds for the whole call.")] = None,
    tenant: Annotated[str | None, typer.Option(help="The tenant that the call is for.")] = None,
    user: Annotated[str | None, typer.Option(help="The user that the call is for.")] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A label for the call's rows. Repeat it for more."),
    ] = None,
    variant: Variant = None,
    model: Annotated[str | None, typer.Option(help="A route, in place of the scene's.")] = None,
    conversation: Annotated[str | None, typer.Option(help="The call to continue from.")] = None,
    stream: Annotated[bool, typer.Option("--stream", help="Print text as it arrives.")] = False,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Call a scene once. With no server given or running, bring one up for the call."""
    log_to_terminal(logging.WARNING)
    options: CallOptions = {"key": key, "deadline": deadline, "tenant": tenant, "user": user}
    options |= {"variant": variant, "model": model, "conversation": conversation}
    options["stream"] = stream and not as_json
    try:
        options |= {"tags": _tags(tag or []), "messages": read_messages(messages)}
        result = asyncio.run(_call(scene, read_input(input), options, simulate))
    except SceneError as error:
        if as_json:
            say_json(_error_as_json(error))
        elif error.call_id and error.cost:
            note(f"Call {error.call_id} failed, and cost {error.cost:f}.")
        raise
    if as_json:
        say_json(asdict(result))
        return
    say("" if stream else result.text)
    facts = [
        f"{result.provider}/{result.model}" + (" (simulated)" if result.simulated else ""),
        f"{result.attempts} attempt{'s' if result.attempts > 1 else ''}",
        f"{result.cost:f} {result.currency}",
        *(["cut at the output cap"] if result.truncated else []),
        *(["shared with an equal request"] if result.shared else []),
        f"call {result.call_id}",
    ]
    note(" · ".join(facts))


async def _call(
    scene: str, values: dict[str, Any], options: "CallOptions", simulate: bool
) -> "CallResult[Any]":
    from scenecall.connecting import connect
    from scenecall.project.price_warnings import log_price_warnings_once

    log_price_warnings_once()
    async with await connect(simulate=simulate) as scenes:
        handle = await scenes.start(scene, values, **options)
        try:
            return await (_print(handle) if options["stream"] else handle.result(withdraw=True))
        except asyncio.CancelledError:  # Ctrl-C
            await handle.cancel()
            note(f"Cancelled call {handle.call_id}.")
            raise


async def _print(handle: "CallHandle[Any]") -> "CallResult[Any]":
    printed = False
    async for event in handle.events(withdraw=True):
        if event.kind == "text":
            say(event.text, end="")
        elif event.kind == "reset" and printed:
            say()
            note(f"That attempt failed. Attempt {event.attempt} starts again:")
        printed = event.kind == "text"
    assert event.result is not None, "the events end with the result"
    return event.result


def _tags(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise ConfigError(f"--tag {wrong[0]}: write a tag as NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _error_as_json(error: SceneError) -> dict[str, Any]:
    described: dict[str, Any] = {"error": type(error).__name__, "message": str(error)}
    if error.call_id is not None:
        described |= {"call_id": error.call_id, "cost": error.cost}
    if isinstance(error, RoutesExhausted):
        described["causes"] = {route: _error_as_json(why) for route, why in error.causes.items()}
    return described
