"""The floor: a workflow with one activity that calls the SDK, unsandboxed, with no controls."""

import asyncio
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks import stage
from benchmarks.sides import sdk


@activity.defn
async def ask(text: str) -> str:
    return await sdk.call(text)


@workflow.defn
class Floor:
    @workflow.run
    async def run(self, text: str) -> str:
        return await workflow.execute_activity(
            ask, text, start_to_close_timeout=timedelta(minutes=1)
        )


def worker(client, queue="floor"):
    unsandboxed = UnsandboxedWorkflowRunner()
    return Worker(
        client, task_queue=queue, workflows=[Floor], activities=[ask], workflow_runner=unsandboxed
    )


def caller(client, queue="floor", eager=False):
    return lambda text: client.execute_workflow(
        Floor.run, text, id=uuid.uuid4().hex, task_queue=queue, request_eager_start=eager
    )


async def main():
    await stage.serve(worker(await stage.connect()))


if __name__ == "__main__":
    asyncio.run(main())
