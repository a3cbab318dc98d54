"""The floor, with the shape of a scene call and none of its work.

It has a local activity, search attributes, and perhaps three transactions that each insert one row.
"""

import asyncio
import sqlite3
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import SearchAttributePair, TypedSearchAttributes
from temporalio.worker import Worker

from benchmarks import stage
from benchmarks.sides import sdk
from scenecall.contract.search_attributes import OUTCOME, PROVIDER, SCENE

MINUTE = timedelta(minutes=1)


class Steps:
    def __init__(self, path):
        self._thread = ThreadPoolExecutor(1)
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE steps (id TEXT)")

    @activity.defn
    async def plan(self, writes: bool) -> None:
        if writes:
            await self._insert()

    @activity.defn
    async def attempt(self, text: str, writes: bool) -> str:
        if not writes:
            return await sdk.call(text)
        await self._insert()
        answer = await sdk.call(text)
        await self._insert()
        return answer

    async def _insert(self):
        insert = (self._database.execute, "INSERT INTO steps VALUES (?)", [uuid.uuid4().hex])
        await asyncio.get_running_loop().run_in_executor(self._thread, *insert)


@workflow.defn(sandboxed=False)
class Skeleton:
    @workflow.run
    async def run(self, text: str, writes: bool) -> str:
        await workflow.execute_local_activity_method(
            Steps.plan, writes, start_to_close_timeout=MINUTE
        )
        answer = await workflow.execute_activity_method(
            Steps.attempt, args=[text, writes], start_to_close_timeout=MINUTE
        )
        workflow.upsert_search_attributes([PROVIDER.value_set("p"), OUTCOME.value_set("ok")])
        return answer


def caller(client, writes):
    return lambda text: client.execute_workflow(
        Skeleton.run,
        args=[text, writes],
        id=uuid.uuid4().hex,
        task_queue="skeleton",
        search_attributes=TypedSearchAttributes([SearchAttributePair(SCENE, "ask")]),
    )


async def main(path):
    steps, client = Steps(path), await stage.connect()
    activities = [steps.plan, steps.attempt]
    await stage.serve(
        Worker(client, task_queue="skeleton", workflows=[Skeleton], activities=activities)
    )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
