"""Make a call's messages from its request, its scene and its conversation. No I/O."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from scenecall.content import schemas, tools
from scenecall.content.messages import (
    Message,
    Part,
    estimate_tokens,
    image_urls,
    text_of,
    texts,
)
from scenecall.contract.requests import messages_of
from scenecall.errors import InvalidInput, VolatilePrefix
from scenecall.helpers.text import shorten
from scenecall.ledger.call_requests import CallInput, Content
from scenecall.project.config_file import PrefixMode
from scenecall.project.scenes import Scene
from scenecall.prompts.model import SENDABLE_IMAGE
from scenecall.wire import CallRequest

MAX_IMAGES = 100

_SHAPE_THE_ANSWER = (
    "tools",
    "output_schema",
    "instructions",
    "context",
    "config",
    "model",
    "follow_ups",
)

logger = logging.getLogger(__name__)


def brings_tool_results(request: CallRequest) -> bool:
    """Return whether the call answers tool calls. It then reuses its conversation's prompt."""
    _, turns = _split_off_system(request)
    if not (request.conversation and turns and turns[0]["role"] == "tool"):
        return False
    if request.agent_key and request.input:  # An agent is continued with a new question.
        return False
    # A chat that gives its instructions anew needs nothing from the call before. So a question
    # after the results can fill the prompt, as any other does.
    return not (request.chat and request.instructions is not None and turns[-1]["role"] == "user")


def is_quick(scene: Scene, request: CallRequest) -> bool:
    """Return whether making the messages runs no code or schema of the user's, and so is quick."""
    has_more = request.output_schema or request.tools or request.messages or request.texts
    return scene.prompt.template.only_fills_in and not has_more


def new_turn(scene: Scene, request: CallRequest, past: list[Message], mode: PrefixMode) -> Content:
    """Render the scene's prompt with the request's input, after the conversation so far."""
    schema = _valid_schema(request.output_schema) or scene.output_schema
    instructions = schemas.INSTRUCTIONS + schema if schema else ""
    system, turns = _split_off_system(request)
    results = list(takewhile(lambda m: m["role"] == "tool", turns)) if request.agent_key else []
    turns = turns[len(results) :]
    earlier, tool_turns = _split_off_tool_turns(turns)
    values, images, speaker = request.input, [], None
    if request.chat and scene.prompt.inputs:
        if tool_turns:  # An agent may have spoken between the question and its tool calls.
            earlier, tool_turns = _split_after_question(turns)
        *earlier, asked = earlier or [Message(role="assistant", content="")]
        values, images = _chat_input(scene, asked), _parts(asked, "image_url")
        speaker = asked.get("name")
    rendering = scene.prompt.template.render(values, request.context, instructions)
    if rendering.findings and mode == "strict":
        raise VolatilePrefix("\n".join(map(str, rendering.findings[:10])))
    if rendering.findings and mode == "warn":
        logger.warning("A call of scene '%s' moved its system prefix.", scene.name)
    attached = [Message(role="user", content=images)] if images else []
    closing = [
        message | {"name": speaker} if speaker and message["role"] == "user" else message
        for message in [*rendering.closing, *attached]
    ]
    opening = [*rendering.opening, *(m for m in _instructions(request) if m["content"])]
    turn = [*results, *system, *earlier, *closing, *tool_turns]
    others = [name for name in _SHAPE_THE_ANSWER if getattr(request, name)]
    others += [name for name, had in (("images", images), ("tool results", tool_turns)) if had]
    given = CallInput(values, len(system) + len(earlier), others)
    return Content(opening, past, turn, schema, _valid_tools(request.tools), given)


def tool_turn(request: CallRequest) -> Content:
    """Return a call's tool results, with any schema and tools of its own."""
    if request.input:
        raise InvalidInput("A call that brings tool results takes no input.")
    schema, offered = _valid_schema(request.output_schema), _valid_tools(request.tools)
    return Content(_instructions(request), [], messages_of(request), schema, offered)


def under_previous_prompt(results: Content, previous: Content) -> Content:
    """Put tool results under the prompt, schema and tools of the call that asked for them."""
    # New instructions take the place of the old.
    kept = [m for m in previous.opening if m["role"] != "developer" or not results.opening]
    if results.output_schema not in (None, previous.output_schema):
        kept = _asking_for(str(results.output_schema), previous.output_schema, kept)
    return replace(
        results,
        opening=[*kept, *(m for m in results.opening if m["content"])],
        output_schema=results.output_schema or previous.output_schema,
        tools=results.tools or previous.tools,
    )


def output_model(scene: Scene, request: CallRequest, schema: str | None) -> str | None:
    """Return the name of the registered model behind a call's schema, if there is one."""
    if schema and request.output_model:
        return schemas.registered_name(request.output_model, schema)
    return scene.output_model if schema == scene.output_schema else None


def check(scene: Scene, request: CallRequest, content: Content) -> None:
    """Raise InvalidInput if the messages are over a limit, or no provider would take them."""
    messages = content.messages
    has_system = any(message["role"] == "developer" for message in messages)
    if has_system and (why := scene.settings.why_no_caller_system(scene.name)):
        raise InvalidInput(f"messages: {why}")
    if all(message["role"] in ("system", "developer") for message in messages):
        raise InvalidInput(f"Prompt {scene.prompt.name} makes no user message of this input.")
    sent = "".join([*texts(messages), content.tools or ""])
    system = estimate_tokens(scene.prompt.system)
    if exceeded := scene.settings.exceeded_input_limit(estimate_tokens(sent), system):
        tokens, limit = exceeded
        what = "The conversation" if request.conversation else "The input"
        raise InvalidInput(
            f"{what} is about {tokens:,} tokens, and scene '{scene.name}' has {limit}."
        )
    if len(urls := image_urls(messages)) > MAX_IMAGES:
        raise InvalidInput(f"The input has {len(urls):,} images; the limit is {MAX_IMAGES}.")
    for url in urls:
        if not SENDABLE_IMAGE.match(url):
            raise InvalidInput(
                f"An image is an https: or data:image/ URL, not '{shorten(url, 60)}'."
            )
    _check_tool_results(
        [*content.past[-1:], *(m for m in content.turn if m["role"] != "developer")]
    )
    if request.tool_choice not in (None, "auto", "none"):
        names = tools.parameters_by_name(content.tools or "[]")
        if not names or request.tool_choice not in ("required", *names):
            raise InvalidInput(f"tool_choice '{request.tool_choice}' names no tool of this call.")


def _instructions(request: CallRequest) -> list[Message]:
    """Return them as part of the opening, which a conversation does not keep."""
    given = request.instructions
    return [] if given is None else [Message(role="developer", content=given)]


def _asking_for(schema: str, old_schema: str | None, opening: list[Message]) -> list[Message]:
    """Return the opening with a new schema in its system message, in place of any old one."""
    has_system = bool(opening) and opening[0]["role"] == "system"
    system = text_of(opening[0]) if has_system else ""
    new, old = schemas.INSTRUCTIONS + schema, schemas.INSTRUCTIONS + (old_schema or "")
    if old_schema and old in system:
        system = system.replace(old, new)
    else:
        system = f"{system}\n\n{new}" if system else new
    return [Message(role="system", content=system), *(opening[1:] if has_system else opening)]


def _split_off_system(request: CallRequest) -> tuple[list[Message], list[Message]]:
    messages = messages_of(request)
    system = [message for message in messages if message["role"] == "developer"]
    return system, [message for message in messages if message["role"] != "developer"]


def _chat_input(scene: Scene, asked: Message) -> dict[str, str]:
    if asked["role"] != "user":
        raise InvalidInput("The messages should end with the user's, or with tool results.")
    if scene.chat_variable is None:
        raise InvalidInput(
            f"Scene '{scene.name}' has several inputs ({', '.join(scene.prompt.inputs)}). "
            "Send them as `input`, or give the scene a chat_variable."
        )
    parts = [part["text"] for part in _parts(asked, "text")]
    return {scene.chat_variable: "\n".join(parts) if parts else text_of(asked)}


def _parts(message: Message, kind: str) -> list[Part]:
    content = message["content"]
    return [] if isinstance(content, str) else [part for part in content if part["type"] == kind]


def _split_after_question(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """Split off all that follows the user's last message."""
    end = max((n + 1 for n, message in enumerate(messages) if message["role"] == "user"), default=0)
    return messages[:end], messages[end:]


def _split_off_tool_turns(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """Split off the tool calls and results at the end, which must follow the prompt's message."""
    start = len(messages)
    while start and (messages[start - 1]["role"] == "tool" or "tool_calls" in messages[start - 1]):
        start -= 1
    return messages[:start], messages[start:]


def _check_tool_results(messages: Sequence[Message]) -> None:
    """Raise unless each tool call has one result. Every route would refuse it otherwise."""
    awaited: set[str] = set()
    for message in [*messages, Message(role="user", content="")]:
        if message["role"] != "tool":
            if awaited:
                raise InvalidInput(f"The tool call '{min(awaited)}' has no result.")
            awaited = {call["id"] for call in message.get("tool_calls", ())}
        elif (answered := message.get("tool_call_id", "")) in awaited:
            awaited.remove(answered)
        else:
            raise InvalidInput(f"The tool result '{answered}' follows no tool call of that id.")


def _valid_schema(text: str | None) -> str | None:
    try:
        if text is not None:
            schemas.compile_schema(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The output schema is not a valid JSON Schema: {error}.") from None
    return text


def _valid_tools(text: str | None) -> str | None:
    """Return the tools in our own order, since a client in another language may use another."""
    try:
        return tools.tools_text(list(json.loads(text)), check_large_schemas=True) if text else None
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("The tools are not a JSON list.") from None
