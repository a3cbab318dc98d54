"""What an agent remembers between steps, and passes on to its next run. It makes no commands."""

from dataclasses import replace
from typing import Any

from scenecall import wire
from scenecall.contract.requests import payload_size
from scenecall.errors import SceneError
from scenecall.helpers.money import to_nanos
from scenecall.helpers.text import digest
from scenecall.wire import (
    AgentRequest,
    AgentTool,
    Answer,
    CallRequest,
    ToolCall,
    Turn,
    Unfinished,
    UserMessage,
)

MAX_WAITING_MESSAGES = 1000
MAX_WAITING_BYTES = 650_000
"""As JSON. One step takes all that wait, beside its tools' results."""
REMEMBERED_IDS = 1000
WITHHELD = "[This result was withheld, because the request that held it was refused.]"


class AgentState:
    def __init__(self, request: AgentRequest) -> None:
        self.request = request
        self._answered_by_step = 0
        self._awaited: list[ToolCall] = []
        self._results: dict[int, str] = {}

    def change(self, **changes: Any) -> None:
        self.request = replace(self.request, **changes)

    def _change_call(self, **changes: Any) -> None:
        self.change(call=replace(self.request.call, **changes))

    def _change_turn(self, **changes: Any) -> None:
        self.change(turn=replace(self.request.turn, **changes))

    @property
    def turn_steps(self) -> int:
        return self.request.steps - self.request.turn.steps_before

    @property
    def turn_nanos(self) -> int:
        return self.request.cost_nanos - self.request.turn.nanos_before

    @property
    def first_message_fills_prompt(self) -> bool:
        return self.request.call.chat and not self.request.call.messages

    @property
    def unanswered(self) -> list[dict[str, Any]]:
        """Return the messages that come after the conversation's last answer."""
        results = [m for m in self.request.call.messages if m.get("role") == "tool"]
        said = [{"role": "user", "content": message.text} for message in self.request.inbox]
        return [*results, *self._result_messages(), *said]

    def drop_later_options(self) -> None:
        """Read the request as release 0.1.0 did, whose worker began this run."""
        tools = [
            AgentTool(
                *(tool.name, tool.arguments, tool.defaults, tool.approval),
                *(tool.timeout_seconds, tool.attempts, tool.task_queue),
            )
            for tool in self.request.tools
        ]
        self.change(tools=tools, waits=False)

    def add_cost(self, nanos: int) -> None:
        self.change(cost_nanos=self.request.cost_nanos + nanos)

    def add_cost_of(self, ending: Answer | SceneError) -> None:
        """Count what a child call or agent has cost."""
        if isinstance(ending, Answer):
            self.add_cost(ending.cost_nanos)
            self.change(currency=ending.currency)
        else:
            self.add_cost(to_nanos(ending.cost) if ending.cost else 0)
        self.change(cost_estimated=self.request.cost_estimated or ending.cost_estimated)

    # Users' messages.

    def is_new(self, message_id: str) -> bool:
        return _mark_of(message_id) not in self.request.seen_ids

    def why_refused(self, message: UserMessage) -> str | None:
        inbox = self.request.inbox
        if not 0 < len(message.text) <= wire.MAX_MESSAGE_CHARACTERS:
            return f"A message has 1 to {wire.MAX_MESSAGE_CHARACTERS:,} characters."
        size = payload_size([each.text for each in [*inbox, message]])
        if len(inbox) >= MAX_WAITING_MESSAGES or (inbox and size > MAX_WAITING_BYTES):
            return "Too much is waiting for the agent's next step. Send it again after that."
        return None

    def receive(self, message: UserMessage) -> None:
        seen = [*self.request.seen_ids[1 - REMEMBERED_IDS :], _mark_of(str(message.id))]
        self.change(inbox=[*self.request.inbox, message], seen_ids=seen, waits=False)

    def try_again(self, message_id: str) -> None:
        """Make a turn due, if the last one failed and left this message unanswered."""
        if message_id in (*self.request.turn.message_ids, *(m.id for m in self.request.inbox)):
            self.change(waits=False)

    # Steps.

    def next_call(self, key: str) -> CallRequest:
        """Return the request for the next step, which takes every message that has come."""
        call, said = self.request.call, [message.text for message in self.request.inbox]
        self._answered_by_step = len(said)
        if self.first_message_fills_prompt and said:
            call = replace(call, messages=[{"role": "user", "content": said.pop(0)}])
        return replace(call, agent_key=key, follow_ups=said)

    def summarised(self, summary: Answer) -> None:
        self._change_call(summary=summary.call_id)

    def answered(self, answer: Answer) -> None:
        """Move on from an answer. The ledger has all before it, including the tools."""
        self._change_turn(message_ids=self.message_ids())
        self._take_messages()
        self.change(steps=self.request.steps + 1)
        self._change_call(
            **{"input": {}, "context": {}, "messages": [], "chat": False},
            **{"tools": None, "tool_choice": None, "summary": None},
            conversation=answer.call_id,
        )
        self._awaited = answer.tool_calls

    def take_over(self, unfinished: Unfinished) -> None:
        """Go on from where an earlier agent stopped."""
        messages = [*unfinished.results, *self.request.call.messages]
        self._change_call(conversation=unfinished.conversation, messages=messages)
        left = [UserMessage(text) for text in unfinished.messages]
        self.change(inbox=[*left, *self.request.inbox])
        self._awaited = unfinished.tool_calls
        if left or unfinished.results or unfinished.tool_calls:
            self.change(waits=False)

    def _take_messages(self) -> list[UserMessage]:
        count, self._answered_by_step = self._answered_by_step, 0
        taken, later = self.request.inbox[:count], self.request.inbox[count:]
        self.change(inbox=later)
        return taken

    # Tools.

    def add_result(self, index: int, result: str) -> None:
        self._results[index] = result

    def note_uses(self, hashes: list[str], remembered: int) -> None:
        self._change_turn(recent_uses=[*self.request.turn.recent_uses, *hashes][-remembered:])

    def finish_tools(self, why_not_run: str = "") -> None:
        """Put the results in the next step. Providers want one for each call, run or not."""
        for index in range(len(self._awaited)):
            self._results.setdefault(index, f"Not run: {why_not_run}")
        self._change_call(messages=[*self._result_messages(), *self.request.call.messages])
        self._awaited, self._results = [], {}

    def _result_messages(self) -> list[dict[str, Any]]:
        return [
            {"role": "tool", "tool_call_id": self._awaited[index].id, "content": result}
            for index, result in sorted(self._results.items())
        ]

    # Turns.

    def message_ids(self) -> list[str]:
        """Return the ids of the messages that this turn has taken."""
        in_step = self.request.inbox[: self._answered_by_step]
        return [*self.request.turn.message_ids, *(m.id for m in in_step if m.id)]

    def drop_refused(self) -> list[UserMessage]:
        """Take out all that was new in a refused step, so that it cannot fail every later one."""
        messages = self.request.call.messages
        self._change_call(messages=[message | {"content": WITHHELD} for message in messages])
        return self._take_messages()

    def end_turn(self, has_failed: bool) -> None:
        """Begin the next turn, which is due at once if a message has come meanwhile."""
        request = self.request
        unanswered = request.turn.message_ids if has_failed else []
        turn = Turn(request.turn.number + 1, request.steps, request.cost_nanos, unanswered)
        self.change(turn=turn, waits=len(request.inbox) <= self._answered_by_step)
        self._answered_by_step = 0


def _mark_of(message_id: str) -> str:
    return digest(message_id)[:16]
