"""A chat as a paid request: its messages, its worst case, and the reading of its reply."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pydantic import BaseModel

from scenecall.calls.chat_judging import invalid, judge_answer
from scenecall.calls.paid_request import Judgement
from scenecall.content import schemas
from scenecall.content.markup import AnswerStream, Markup
from scenecall.content.messages import Message
from scenecall.content.work_limits import OverLimit, run_in_own_thread
from scenecall.errors import Unavailable
from scenecall.ledger import attempts, call_requests
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.call_requests import Content
from scenecall.ledger.database import Transaction
from scenecall.providers.chat.bodies import ChatParameters, request_body
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.chat.streams import StreamReader
from scenecall.providers.replies import Reply, ReplyReader, WholeBodyReader
from scenecall.providers.routes import Route
from scenecall.providers.usage import Usage
from scenecall.wire import RouteRequest

MAX_JUDGING_SECONDS = 60
MIN_JUDGING_SECONDS = 5
"""A reply that came just before the deadline is paid for, and is still worth judging."""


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
        filler = self._plan.tool_filler_tokens if route.profile.needs_whole_tools else 0
        return Usage(
            input_tokens=self._input_token_bound + filler + self._plan.images * route.image_tokens,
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
        markup = Markup(self._content.messages, bool(self._content.tools))
        return StreamReader(route.profile, AnswerStream(markup, on_text).add)

    async def judge(self, reply: Reply) -> Judgement:
        if self._plan.options.get("parallel_tool_calls") is False:
            # Not every server obeys. The model can make its other calls in its next turn.
            reply = replace(reply, tool_calls=reply.tool_calls[:1])
        judge = partial(
            judge_answer, reply, self._content, self._output_model, self._plan.tool_choice
        )
        if not (self._content.output_schema or self._content.tools):
            return judge()
        left = self._plan.started_at + self._plan.deadline_seconds - time.time()
        seconds = min(max(left, MIN_JUDGING_SECONDS), MAX_JUDGING_SECONDS)
        try:
            return await run_in_own_thread(judge, seconds)
        except OverLimit as error:
            return invalid(reply, Exchange(reply.text, reply.reasoning), f"validating it {error}")


def _registered_model(name: str | None) -> type[BaseModel] | None:
    model = schemas.registered_model(name) if name else None
    if name and model is None:
        raise Unavailable(f"This worker lacks the schema '{name}', so it cannot validate.")
    return model
