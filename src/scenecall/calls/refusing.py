"""Record a call that ended before it was planned. Nothing in its request is known to be valid."""

import json
from dataclasses import dataclass
from typing import Any

from scenecall import wire
from scenecall.calls import closing
from scenecall.content.messages import Message
from scenecall.contract import requests
from scenecall.errors import UnknownScene
from scenecall.helpers.text import shorten, storable
from scenecall.ledger import call_requests, erasure
from scenecall.ledger.call_requests import CallInput, Content, Labels
from scenecall.ledger.database import Transaction
from scenecall.project import Project
from scenecall.wire import RefusedCall

MAX_KEPT_CHARACTERS = 8000
"""Of an input, and of the tags. A refusal costs its caller nothing, so it must store little."""
_MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class Refusal:
    call: RefusedCall
    labels: Labels
    content: Content
    may_keep_text: bool
    asked_at: float
    agent_key: str | None


def read(project: Project, call: RefusedCall, workflow_id: str, run_id: str) -> Refusal:
    """Return what can be stored of the request. It may be large, so use no transaction yet."""
    sent = call.started.request
    labels = _labels(project, call.started, workflow_id, run_id)
    # Erasure finds text by its user and tenant, so it could not find this.
    is_ownerless = any(
        sent.get(name) is not None and requests.valid_field(sent, name) is None
        for name in ("tenant", "user")
    )
    return Refusal(
        call,
        labels,
        _content(sent),
        may_keep_text=project.config.privacy.store_messages and not is_ownerless,
        asked_at=requests.valid_field(sent, "asked_at") or call.started.started_at,
        agent_key=requests.valid_field(sent, "agent_key"),
    )


def record(tx: Transaction, refusal: Refusal) -> None:
    """Store the call as failed. Doing so again changes nothing."""
    labels, keep_text = refusal.labels, refusal.may_keep_text
    erased = labels.user_id and erasure.last_erased(tx, labels.user_id, labels.tenant)
    if erased and erased.timestamp() >= refusal.asked_at:
        keep_text = False
    # The row exists already if a plan was stored, but never reached the workflow.
    new_call = call_requests.begin(
        tx, labels, refusal.content, continues=None, seconds_left=0, store_text=keep_text
    )
    if new_call and refusal.agent_key:
        call_requests.mark_as_step(tx, labels.call_id, refusal.agent_key, None, None)
    closing.mark_ended(tx, labels.call_id, refusal.call.error, refusal.call.message)


def _labels(project: Project, call: wire.StartedCall, workflow_id: str, run_id: str) -> Labels:
    sent = call.request
    name, prompt_id, critical = _scene_name(sent), "", False
    try:
        scene = project.scene(name)
    except UnknownScene:
        pass
    else:
        prompt_id, critical = scene.prompt.id, scene.settings.critical
    # A parent that only divides a client's list is no flow.
    has_flow = not (sent.get("part_of") and call.parent_flow == call.root_flow)
    tenant, tags = requests.valid_field(sent, "tenant"), requests.valid_field(sent, "tags") or {}
    return Labels(
        call_id=storable(call.call_id),
        scene=name,
        critical=critical,
        prompt_id=prompt_id,
        prompt_version="",
        prompt_hash="",
        workflow_id=storable(workflow_id),
        run_id=run_id,
        currency=project.config.currency,
        tags=tags if len(_as_text(tags)) <= MAX_KEPT_CHARACTERS else {},
        parent_flow=call.parent_flow if has_flow else None,
        root_flow=requests.valid_field(sent, "flow") or (call.root_flow if has_flow else None),
        flow_tenant=tenant if requests.valid_field(sent, "flow_is_tenants_own") else None,
        tenant=tenant or _invalid_tenant(sent),
        user_id=requests.valid_field(sent, "user"),
    )


def _scene_name(sent: wire.SentCall) -> str:
    name = sent.get("scene")
    return storable(shorten(name, _MAX_NAME_CHARACTERS)) if isinstance(name, str) else ""


def _invalid_tenant(sent: wire.SentCall) -> str | None:
    """Return a name that no tenant has, so that callers without a tenant cannot read the call."""
    return None if sent.get("tenant") is None else ""


def _content(sent: wire.SentCall) -> Content:
    """Return what the caller gave as one message, since no prompt has made messages of it."""
    names = ("input", "messages", "texts", "follow_ups")
    given = {name: sent[name] for name in names if sent.get(name)}
    try:
        text = _as_text(given["input"] if given.keys() == {"input"} else given)
    except (ValueError, TypeError, RecursionError):
        return Content([], [], [])
    message = Message(role="user", content=storable(shorten(text, MAX_KEPT_CHARACTERS)))
    values = requests.valid_field(sent, "input") if len(text) <= MAX_KEPT_CHARACTERS else None
    return Content([], [], [message], input=CallInput(values, 0, []) if values else None)


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
