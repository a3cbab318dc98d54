"""Pydantic AI's agent and workflow. The sandbox imports this module again for each run."""

from temporalio import workflow

with workflow.unsafe.imports_passed_through():
    from benchmarks.sides.pydantic_agent import agent


@workflow.defn
class Ask:
    @workflow.run
    async def run(self, text: str) -> str:
        return (await agent().run(text)).output
