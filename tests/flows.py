"""Flows as a user would write them, with plain imports under the default sandbox."""

import asyncio
from dataclasses import dataclass

from temporalio import workflow

import scenecall
from scenecall import BudgetExceeded, flows


@dataclass
class Ask:
    scene: str = "ask"
    text: str = "x"
    task_queue: str | None = None


@workflow.defn
class FanOut:
    @workflow.run
    async def run(self, asks: list[Ask]) -> list[str]:
        calls = (flows.call(a.scene, {"text": a.text}, task_queue=a.task_queue) for a in asks)
        return [result.text for result in await asyncio.gather(*calls)]


@workflow.defn
class WithHistory:
    @workflow.run
    async def run(self, history: list[dict]) -> str:
        return (await flows.call("ask", {"text": "x"}, messages=history)).text


@workflow.defn
class Careful:
    @workflow.run
    async def run(self, ask: Ask) -> list[str]:
        try:
            await flows.call(ask.scene, {"text": ask.text}, task_queue=ask.task_queue)
        except scenecall.RoutesExhausted as error:
            return [type(cause).__name__ for cause in error.causes.values()]
        return []


@workflow.defn
class Runaway:
    @workflow.run
    async def run(self, budget: str) -> str:
        await flows.call("ask", {"text": "x"}, flow_budget=budget)
        try:
            while True:
                await asyncio.gather(*(flows.call("ask", {"text": "x"}) for _ in range(4)))
        except BudgetExceeded:
            await workflow.sleep(1)  # For the others of that round.
            return f"{await flows.spent():f}"


@workflow.defn
class Nested:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_child_workflow(FanOut.run, [Ask()], id=f"inner-{workflow.uuid4()}")


@workflow.defn
class LongTalk:
    @workflow.run
    async def run(self, opening: str, turns: int) -> None:
        result = await flows.call("ask", {"text": opening})
        for turn in range(1, turns):
            text = f"{turn} " + "q" * 2500
            result = await flows.call("ask", {"text": text}, conversation=result.conversation)
