"""A conversation in the terminal. Only the model's text goes to standard output."""

import contextlib
import getpass
import io
import sys
from collections.abc import Callable
from typing import Any

from scenecall.cli.output import note, print_error, say
from scenecall.client.blocking_agents import BlockingAgent
from scenecall.content.answers import parse_json
from scenecall.contract.agent_events import AgentEvent
from scenecall.errors import AgentEnded, InvalidInput
from scenecall.helpers.text import json_text, shorten

RECALLED_MESSAGES = 6
_CHOICES = 'Answer yes, no [REASON], or edit {"name": value}.'


class _Undecided(Exception):
    """The input has no answer for an approval."""


class Chat:
    def __init__(self, agent: BlockingAgent[Any], currency: str) -> None:
        self._agent, self._currency = agent, currency
        self._start: Callable[[], BlockingAgent[Any]] | None = None
        self._offset = 0
        self._decided: set[str] = set()
        self._is_busy = self._is_mid_line = self._has_failed = False
        self._is_typed = sys.stdin.isatty()
        self.is_open = False
        if self._is_typed:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  It gives `input` editing, of wide characters too.
        elif isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")

    def begin(self, name: str, start: Callable[[], BlockingAgent[Any]]) -> None:
        """Have the first message start the session, so that a look leaves none behind."""
        self._start = start
        if self._is_typed:
            note(f"Talking to {name}. /close ends the session; Ctrl-D leaves it open.")

    def come_back(self, offset: int, decided: set[str]) -> None:
        self._offset, self._decided, self.is_open = offset, decided, True
        self._is_busy = not self._agent.progress().idle
        if self._is_typed:
            said = [m for m in self._agent.transcript() if m["role"] != "tool" and m["content"]]
            for message in said[-RECALLED_MESSAGES:]:
                note(f"[{message['role']}] {_one_line(str(message['content']))}")

    def talk(self) -> int:
        """Take turns until the input or the session ends, and return the exit status."""
        try:
            if self._is_busy:
                self._follow(None)
            while (self.is_open or self._start) and (line := self._read("> ")) is not None:
                if line == "/close":
                    if self.is_open:
                        self._agent.close()
                    self.is_open = False
                    break
                if line:
                    self._take_turn(line)
        except _Undecided:
            return 1
        except AgentEnded:  # By its idle timeout, or by someone else, while we waited for a line.
            self.is_open = False
            raise
        return int(self._has_failed and not (self._is_typed and self.is_open))

    def _take_turn(self, text: str) -> None:
        if self._start:
            self._agent, self._start, self.is_open = self._start(), None, True
        try:
            message_id = self._agent.send(text)
        except InvalidInput as error:
            print_error(error)
            self._has_failed = True
        else:
            self._follow(message_id)

    def _follow(self, message_id: str | None) -> None:
        """Show events until the turn that takes this message has ended, or else any turn."""
        for event in self._agent.events(self._offset):
            self._offset = event.offset
            if event.kind == "text":
                say(event.text, end="")
                self._is_mid_line = not event.text.endswith("\n")
            elif (event.kind, event.id) == ("refused", message_id):
                self._tell(f"[not taken] {event.text}")
                self._has_failed = True
                return
            elif event.kind == "approval" and event.id not in self._decided:
                self._ask_to_approve(event)
            elif remark := self._remark_on(event):
                self._tell(remark)
            if event.kind == "turn_end":
                self._has_failed |= event.error is not None
                if message_id is None or message_id in event.message_ids:
                    return
        self.is_open = False
        self._has_failed |= message_id is not None

    def _remark_on(self, event: AgentEvent) -> str | None:
        match event.kind:
            case "reset":
                return "[that attempt failed; the answer starts again]"
            case "tool_start":
                return f"[{event.tool}] {_one_line(json_text(event.arguments))}"
            case "tool_result":
                return f"[{event.tool} gave] {_one_line(event.text)}"
            case "tool_missing":
                return f"[waiting] {event.text}"
            case "decision":
                verdict = "approved" if event.approved else "refused"
                return f"[{event.tool} {verdict}{f' by {event.by}' if event.by else ''}]"
            case "compaction":
                return f"[the conversation was long: {event.text}]"
            case "turn_end":
                steps = f"{event.steps} step{'' if event.steps == 1 else 's'}"
                cost = f"[{steps} · {event.cost or 0:f} {self._currency}]"
                return (
                    f"[the turn failed] {event.error}: {event.text}\n{cost}"
                    if event.error
                    else cost
                )
            case "end":
                return f"[the session has ended{f': {event.error}' if event.error else ''}]"
        return None

    def _ask_to_approve(self, event: AgentEvent) -> None:
        self._tell(f"[approval {event.id}] {event.tool} {json_text(event.arguments)}")
        while (line := self._read("Run it? [y]es, [n]o, [e]dit: ")) is not None:
            try:
                self._decide(event.id, line)
                return
            except (InvalidInput, ValueError) as error:
                note(str(error))
                if "not waiting" in str(error):  # Someone else has decided, or time has run out.
                    return
                if not self._is_typed:  # The lines that follow were not meant for this question.
                    break
        note(f"Approval {event.id} is still waiting.")
        raise _Undecided

    def _decide(self, approval_id: str, line: str) -> None:
        word, _, rest = line.partition(" ")
        match word.lower():
            case "y" | "yes" if not rest:
                self._agent.approve(approval_id, by=getpass.getuser())
            case "n" | "no":
                self._agent.reject(approval_id, rest.strip(), by=getpass.getuser())
            case "e" | "edit":
                text = rest or self._read("The arguments to change, as JSON: ") or ""
                self._agent.approve(approval_id, arguments=_edits(text), by=getpass.getuser())
            case _:
                raise ValueError(_CHOICES)

    def _read(self, prompt: str) -> str | None:
        """Return the next line, or None at the end of the input."""
        try:
            if self._is_typed and sys.stdout.isatty():
                return input(prompt).strip()
            if self._is_typed:
                print(prompt, end="", file=sys.stderr, flush=True)
            return input().strip()
        except EOFError:
            if self._is_typed:
                note("")
            return None

    def _tell(self, remark: str) -> None:
        if self._is_mid_line:
            say()
            self._is_mid_line = False
        note(remark)


def _edits(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(edits := parse_json(text), dict) and edits:
            return edits
    raise ValueError('Give the arguments to change as a JSON object, such as {"amount": 50}.')


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 200)
