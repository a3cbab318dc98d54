"""The durable peer: Pydantic AI's worker and its caller."""

import asyncio
import uuid

from pydantic_ai.durable_exec.temporal import AgentPlugin, PydanticAIPlugin
from temporalio.worker import Worker

from benchmarks import stage
from benchmarks.sides.pydantic_agent import agent
from benchmarks.sides.pydantic_flow import Ask


async def caller():
    client = await stage.connect(plugins=[PydanticAIPlugin()])
    return lambda text: client.execute_workflow(
        Ask.run, text, id=uuid.uuid4().hex, task_queue="peer"
    )


async def main():
    client = await stage.connect(plugins=[PydanticAIPlugin()])
    await stage.serve(
        Worker(client, task_queue="peer", workflows=[Ask], plugins=[AgentPlugin(agent())])
    )


if __name__ == "__main__":
    asyncio.run(main())
