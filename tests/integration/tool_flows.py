from temporalio import workflow

import scenecall
from scenecall import flows


@workflow.defn
class Inner:
    @workflow.run
    async def run(self, text: str) -> str:
        answer = await flows.call("ask", {"text": text})
        return f"{answer.text} for {scenecall.tool_context().user}"


@workflow.defn
class Outer:
    """Ask through another workflow."""

    @workflow.run
    async def run(self, text: str) -> str:
        return await workflow.execute_child_workflow(Inner.run, text)


@workflow.defn
class Recurse:
    @workflow.run
    async def run(self) -> str:
        return (await flows.agent("ask", {"text": "x"}, tools=[Recurse])).text
