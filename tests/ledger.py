"""A call in the ledger, for those who admit and settle with no workflow."""

from scenecall.ledger import calls
from scenecall.wire import Plan, Step


def first_step(tx, call_id, route, input_tokens=500, critical=False, tenant=None):
    prompt = {"scene": "ask", "prompt_id": "ask", "prompt_version": "v1", "prompt_hash": "hash"}
    call = prompt | {"call_id": call_id, "critical": critical}
    labels = calls.Labels(
        **call, workflow_id="w", run_id="r", currency="CNY", tags={}, tenant=tenant
    )
    calls.begin(tx, labels, calls.Content([], [], []), None, 600)
    plan = Plan(
        **call,
        ledger_id="ledger",
        routes=[route],
        thinking=False,
        temperature=None,
        input_token_bound=input_tokens,
        max_output_tokens=100,
        attempts_per_route=3,
        reasks=0,
        max_attempts=9,
        attempt_timeout_seconds=20,
        deadline_seconds=600,
    )
    return Step(plan, 0, 0)
