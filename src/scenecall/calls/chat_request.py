"""A chat as a paid request: its messages, its worst case, and the judging of its answer."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pydantic import BaseModel

from scenecall.calls.paid_request import Judgement
from scenecall.content import schemas, tools
from scenecall.content.messages import Message
from scenecall.content.work_limits import OverLimit, run_in_own_thread
from scenecall.contract.requests import payload_size
from scenecall.errors import InvalidOutput, Unavailable
from scenecall.ledger import attempts, call_requests
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.call_requests import Content
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.chat.bodies import ChatParameters, request_body
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.chat.streams import StreamReader
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply, ReplyReader, WholeBodyReader
from scenecall.providers.routes import Route
from scenecall.providers.usage import Usage
from scenecall.wire import MAX_PAYLOAD_BYTES, RouteRequest

MAX_JUDGING_SECONDS = 60
MIN_JUDGING_SECONDS = 5
"""A reply that came just before the deadline is paid for, and is still worth judging."""

_CORRECTION = "That answer was rejected: {}\nReply again with only the corrected json."


class ChatRequest:
    operation = "chat"
    path = "/chat/completions"

    def __init__(self, route_request: RouteRequest) -> None:
        self._route_request, self._plan = route_request, route_request.plan
        self._content = Content([], [], [])
        self._input_token_bound = self._plan.input_token_bound
        self._output_model: type[BaseModel] | None = None

    def load(self, tx: Transaction) -> None:
        plan, asked = self._plan, self._route_request
        self._output_model = _registered_model(plan.output_model)
        content = call_requests.content(tx, plan.call_id)
        if plan.messages is not None:
            content = replace(content, opening=[], turn=cast(list[Message], plan.messages[:]))
        # A re-ask is longer than its plan says.
        content.turn.extend(attempts.follow_up(tx, plan.call_id, asked.route_index, asked.reask))
        self._content, self._input_token_bound = content, content.token_bound

    def worst_case(self, route: Route) -> Usage:
        return Usage(
            input_tokens=self._input_token_bound + self._plan.images * route.image_tokens,
            cached_input_tokens=0,
            output_tokens=route.output_cap(self._plan.max_output_tokens, self._plan.thinking),
        )

    def body(self, route: Route) -> dict[str, Any]:
        plan, content = self._plan, self._content
        parameters = ChatParameters(
            content.messages,
            plan.max_output_tokens,
            thinking=plan.thinking,
            temperature=plan.temperature,
            top_p=plan.top_p,
            stop=plan.stop,
            schema=json.loads(content.output_schema) if content.output_schema else None,
            tools=json.loads(content.tools) if content.tools else None,
            **plan.attempt_options(),
        )
        return request_body(route, parameters)

    def reader(self, route: Route, on_text: Callable[[str], None] | None) -> ReplyReader:
        if on_text is None:
            return WholeBodyReader(route.profile, read_completion)
        return StreamReader(route.profile, on_text)

    async def judge(self, reply: Reply) -> Judgement:
        judge = partial(judge_answer, reply, self._content, self._output_model)
        if not (self._content.output_schema or self._content.tools):
            return judge()
        left = self._plan.started_at + self._plan.deadline_seconds - time.time()
        seconds = min(max(left, MIN_JUDGING_SECONDS), MAX_JUDGING_SECONDS)
        try:
            return await run_in_own_thread(judge, seconds)
        except OverLimit as error:
            return _invalid(
                reply, Exchange(reply.text, reply.reasoning, []), f"validating it {error}"
            )


def judge_answer(reply: Reply, content: Content, model: type[BaseModel] | None) -> Judgement:
    """Check a chat's reply against the schema and the tools that its request offered."""
    schema = content.output_schema
    tool_calls = list(reply.tool_calls) if content.tools else []
    # The size also bounds the time that checking may take.
    if content.tools and tool_calls and payload_size(tool_calls) <= MAX_PAYLOAD_BYTES:
        checked = zip(tool_calls, tools.problems_with(tool_calls, content.tools), strict=True)
        tool_calls = [call | {"problem": problem} for call, problem in checked]
    if not (reply.fault or reply.text.strip() or tool_calls or reply.finish_reason == "length"):
        reply = replace(reply, fault=Fault.EMPTY)
    if payload_size([reply.text, tool_calls]) > MAX_PAYLOAD_BYTES:
        reply = replace(reply, fault=Fault.OVERSIZED, detail=f"over {MAX_PAYLOAD_BYTES:,} bytes")
    exchange = Exchange(reply.text, reply.reasoning, tool_calls)

    if reply.fault is not None:
        return Judgement(reply, exchange)
    if reply.finish_reason == "length":
        if schema is None and reply.text.strip() and not tool_calls:
            return Judgement(reply, exchange, Outcome.TRUNCATED)
        problem = "the answer was cut at the output cap; raise max_output_tokens"
        return Judgement(reply, exchange, Outcome.TRUNCATED, problem)
    if schema is None or tool_calls:
        return Judgement(reply, exchange)
    try:
        start, end = schemas.find_valid_json(reply.text, schema, model)
    except InvalidOutput as why:
        return _invalid(reply, exchange, str(why))
    return Judgement(reply, replace(exchange, output_start=start, output_end=end))


def _invalid(reply: Reply, exchange: Exchange, why: str) -> Judgement:
    exchange = replace(exchange, correction=_CORRECTION.format(why))
    return Judgement(reply, exchange, Outcome.INVALID_OUTPUT, f"the answer was invalid: {why}")


def _registered_model(name: str | None) -> type[BaseModel] | None:
    model = schemas.registered_model(name) if name else None
    if name and model is None:
        raise Unavailable(f"This worker lacks the schema '{name}', so it cannot validate.")
    return model
