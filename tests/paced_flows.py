"""Flows that make many calls at once, and a cheap stand-in for the call that they start."""

import asyncio
from dataclasses import dataclass

from pydantic import BaseModel
from temporalio import workflow

from scenecall import SceneError, flows

with workflow.unsafe.imports_passed_through():
    from scenecall import wire


@dataclass
class Many:
    count: int
    text: str = "x"
    repeat: int = 1
    deadline: float | None = None
    agents: bool = False
    keep_errors: bool = False
    typed: bool = False
    task_queue: str | None = None


class City(BaseModel):
    city: str


async def ask(many: Many, number: int) -> str:
    result = await (flows.agent if many.agents else flows.call)(
        "ask",
        {"text": f"{number} {many.text * many.repeat}"},
        deadline=many.deadline,
        output_type=City if many.typed else None,
        task_queue=many.task_queue,
        user="u",
    )
    return result.text[:20]


@workflow.defn
class Gather:
    @workflow.run
    async def run(self, many: Many) -> list[str]:
        calls = (ask(many, number) for number in range(many.count))
        results = await asyncio.gather(*calls, return_exceptions=many.keep_errors)
        return [type(r).__name__ if isinstance(r, SceneError) else r for r in results]


@workflow.defn
class CleanUp:
    """Its calls are tasks, which its own cancellation does not reach."""

    @workflow.run
    async def run(self, many: Many) -> str:
        calls = [asyncio.create_task(ask(many, number)) for number in range(many.count)]
        try:
            await asyncio.wait_for(asyncio.Future(), None)
        except asyncio.CancelledError:
            await asyncio.gather(*calls, return_exceptions=True)
        return await ask(Many(1), -1)


@workflow.defn(name=wire.SCENE_CALL, sandboxed=False)
class EchoNumber:
    """Answer with the number that starts the text."""

    @workflow.run
    async def run(self, request: wire.CallRequest) -> wire.Answer:
        number, _, rest = request.input["text"].partition(" ")
        if rest == "slow":
            await workflow.sleep(0.5)
        return wire.Answer("id", number, "p", "m", "ask", "v1", 1, 0, "CNY")
