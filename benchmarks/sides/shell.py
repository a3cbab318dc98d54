"""The floor, with what a scene call asks of Temporal added step by step, and still no ledger."""

import asyncio
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import SearchAttributePair, TypedSearchAttributes
from temporalio.worker import Worker

from benchmarks import stage
from benchmarks.sides.floor import ask
from scenecall.workflows.display import OUTCOME, PROVIDER, SCENE

MINUTE = timedelta(minutes=1)


@activity.defn
async def nothing() -> None:
    pass


@workflow.defn(sandboxed=False)
class Shell:
    @workflow.run
    async def run(self, text: str, searchable: bool) -> str:
        await workflow.execute_local_activity(nothing, start_to_close_timeout=MINUTE)
        answer = await workflow.execute_activity(ask, text, start_to_close_timeout=MINUTE)
        if searchable:
            workflow.upsert_search_attributes([PROVIDER.value_set("p"), OUTCOME.value_set("ok")])
        return answer


def caller(client, searchable):
    named = TypedSearchAttributes([SearchAttributePair(SCENE, "ask")]) if searchable else None
    return lambda text: client.execute_workflow(
        Shell.run,
        args=[text, searchable],
        id=uuid.uuid4().hex,
        task_queue="shell",
        search_attributes=named,
    )


async def main():
    client = await stage.connect()
    await stage.serve(
        Worker(client, task_queue="shell", workflows=[Shell], activities=[nothing, ask])
    )


if __name__ == "__main__":
    asyncio.run(main())
