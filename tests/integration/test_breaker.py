import asyncio
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

import scenecall
from scenecall.testing import Reply, failure
from tests.deployment import DEEPSEEK, FLAT, eventually
from tests.postgres import on_both_databases


@on_both_databases
@pytest.mark.long
async def test_a_breaker_tripped_on_one_worker_lets_one_probe_out_of_others(deployment, simulator):
    deployment.provider("deepseek", breaker={"failures": 2, "cooldown_seconds": 1})
    deployment.scene(routes=[DEEPSEEK, FLAT], attempts_per_route=2)
    simulator.script(failure("server_error"), failure("server_error"))
    scenes = await deployment.connect()
    async with await deployment.worker():
        await scenes.call("ask", {"text": "hi"})
    await asyncio.gather(deployment.spawn(), deployment.spawn())
    await eventually(lambda: datetime.now(UTC) > deployment.breaker().open_until)

    def answer_once_the_rest_have_failed_over(_):
        while sum(request.kind == "openai" for request in simulator.requests) < 20:
            if sum(request.kind == "deepseek" for request in simulator.requests) > 3:
                break
            time.sleep(0.05)
        return Reply()

    simulator.always(answer_once_the_rest_have_failed_over)
    results = await asyncio.gather(*(scenes.call("ask", {"text": "hi"}) for _ in range(20)))

    assert Counter(result.provider for result in results) == {"deepseek": 1, "other": 19}
    assert deployment.breaker() is None
    deployment.assert_ledger_balances()


@pytest.mark.long
async def test_the_callers_own_faults_leave_the_breaker_closed(deployment, simulator):
    deployment.provider("deepseek", breaker={"failures": 1})
    scenes = await deployment.start()

    for _ in range(10):
        with pytest.raises(scenecall.DeadlineExceeded):
            await scenes.call("ask", {"text": "hi"}, deadline=0.001)

    simulator.always(failure("bad_request"))
    for _ in range(10):
        with pytest.raises(scenecall.RoutesExhausted):
            await scenes.call("ask", {"text": "hi"})

    simulator.always(Reply(delay=600))
    with pytest.raises(scenecall.DeadlineExceeded, match="deadline of 3 s"):
        await scenes.call("ask", {"text": "hi"}, deadline=3)
    handles = [await scenes.start("ask", {"text": "hi"}) for _ in range(20)]
    await eventually(lambda: len(simulator.requests) == 31)
    for handle in handles:
        await handle.cancel()
        with pytest.raises(scenecall.CallCancelled):
            await handle.result()

    await eventually(lambda: all(request.abandoned for request in simulator.requests[10:]))
    assert deployment.outcomes()[10:] == ["cancelled"] * 21
    assert deployment.breaker() is None
    deployment.assert_ledger_balances()
