"""A worker dies at each boundary of admit, send and settle, and another takes over."""

import asyncio

import pytest

from tests.postgres import on_both_databases_slowly

DYING_WORKER = """\
import asyncio, os, sys
from datetime import timedelta
import scenecall
from scenecall.calls import attempt, queueing
from scenecall.workflows import call_activities

step, moment = sys.argv[1:]
call_activities.HEARTBEAT_TIMEOUT = timedelta(seconds=2)
owner = queueing.Queueing if step == "_admit" else attempt.Attempt
original = getattr(owner, step)

def dies_in_transaction(self, *arguments):
    if moment == "after":
        original(self, *arguments)
    os._exit(9)

async def dies(self, *arguments):
    if moment == "after":
        await original(self, *arguments)
    os._exit(9)

is_async = asyncio.iscoroutinefunction(original)
setattr(owner, step, dies if is_async else dies_in_transaction)
asyncio.run(scenecall.run_worker())
"""


@on_both_databases_slowly
@pytest.mark.parametrize(
    ("step", "moment", "outcomes", "requests"),
    [
        pytest.param("_admit", "before", ["ok"], 1, id="before admit"),
        pytest.param("_admit", "after", ["ok"], 1, id="before admit commits"),
        pytest.param("_send", "before", ["lost", "ok"], 1, id="after admit, before send"),
        pytest.param("_send", "after", ["lost", "ok"], 2, id="after send, before settle"),
        pytest.param("_settle", "after", ["lost", "ok"], 2, id="before settle commits"),
        pytest.param("_settle_until_recorded", "after", ["ok"], 1, id="after settle"),
    ],
)
async def test_a_crash(deployment, simulator, step, moment, outcomes, requests):
    deployment.write("dying.py", DYING_WORKER)
    dying = await deployment.spawn("dying.py", step, moment)
    handle = await (await deployment.connect()).start("ask", {"text": "x"})
    assert await asyncio.to_thread(dying.wait, 30) == 9
    await deployment.start()

    result = await handle.result()
    assert (deployment.outcomes(), len(simulator.requests)) == (outcomes, requests)
    assert result.cost == deployment.total >= simulator.bill
    assert [row.cost_estimated for row in deployment.rows()] == [o == "lost" for o in outcomes]
