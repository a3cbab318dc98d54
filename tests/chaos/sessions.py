"""Agents that are kept open for a few messages. The model runs a tool for each message."""

import asyncio
import functools
from dataclasses import dataclass, field
from datetime import timedelta

import scenecall
from tests.chaos.callers import GIVE_UP_SECONDS, ending_of
from tests.chaos.tool import stamp

MESSAGES, STEPS_IN_A_TURN = 3, 2
_TOOLS = [scenecall.Tool(stamp, timeout=timedelta(seconds=10), attempts=5)]


@dataclass
class Session:
    number: int
    endings: dict[str, str] = field(default_factory=dict)
    """Of each message that Temporal took, by its text. That is also its key."""
    has_ended: bool = False
    transcript: list[dict] = field(default_factory=list)

    @property
    def id(self):
        return f"session-{self.number}"


class Sessions:
    def __init__(self, callers):
        self._callers, self.all = callers, []

    async def talk(self, number):
        self.all.append(session := Session(number))
        ending, _ = await ending_of(self._talk(session), MESSAGES * GIVE_UP_SECONDS)
        session.has_ended = ending != "unfinished"

    async def _talk(self, session):
        start = functools.partial(
            self._callers.scenes.start_agent,
            self._callers.scene_for(session.number, "session"),
            id=session.id,
            tools=_TOOLS,
            keep_open=True,
            tags={"number": str(session.number)},
        )
        agent = await _insist(start)
        for place in range(MESSAGES):
            text = f"call#{session.number} message {place}"
            await _insist(functools.partial(agent.send, text, key=text))
            session.endings[text] = "sent"
            self._callers.calls += 1
            # This sends it a second time. With the same key, it must count once.
            session.endings[text], _ = await ending_of(agent.ask(text, key=text), None)
            self._callers.calls += (STEPS_IN_A_TURN - 1) * (session.endings[text] == "answered")
        await _insist(agent.close)
        await agent.result()

    async def read_transcripts(self):
        for session in self.all:
            read = self._callers.scenes.agent(session.id).transcript
            _, transcript = await ending_of(_insist(read))
            session.transcript = transcript or []


async def _insist(action):
    """Repeat an action that is safe to repeat, until the servers are back."""
    while True:
        try:
            return await action()
        except scenecall.Unavailable:
            await asyncio.sleep(1)
