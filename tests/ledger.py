"""A call in the ledger, for those who admit and settle with no workflow."""

from scenecall.calls import admission
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract import requests
from scenecall.ledger import call_requests
from scenecall.wire import CallRequest, Plan, RouteRequest


def first_request(tx, call_id, route, input_tokens=500, critical=False, tenant=None, user=None):
    prompt = {"scene": "ask", "prompt_id": "ask", "prompt_version": "v1", "prompt_hash": "hash"}
    call = prompt | {"call_id": call_id, "critical": critical}
    labels = call_requests.Labels(
        **call, workflow_id="w", run_id="r", currency="CNY", tags={}, tenant=tenant, user_id=user
    )
    call_requests.begin(tx, labels, call_requests.Content([], [], []), None, 600)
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
    return RouteRequest(plan, 0, 0)


def hash_key(key):
    return requests.key_hash(CallRequest("ask", key=key))


def admit(tx, context, route_request):
    worst_case = paid_request_for(route_request).worst_case
    return admission.Admission(tx, context, route_request, worst_case).admit()
