"""A client's patience while a plan waits on a side queue."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from scenecall.client import waiting
from scenecall.client.call_watch import CallWatch


@pytest.mark.parametrize(("seconds_ago", "is_patient"), [(16, True), (26, False)])
async def test_a_client_waits_for_a_side_queue_within_a_bound(monkeypatch, seconds_ago, is_patient):
    monkeypatch.setattr(waiting, "require_workers", require_workers := AsyncMock())
    sources = Mock(last_polls=Mock(of=AsyncMock(return_value=1000)))
    watch = CallWatch(sources, Mock(), "call", time.monotonic() - seconds_ago)
    watch._clock.saw_start(1000)
    progress = SimpleNamespace(task_queue="q", last_taken_at=1000, last_scheduled_at=1000)
    await asyncio.wait_for(watch._wait_for_plan(progress, 0, 0, withdraw=True), 1)
    assert require_workers.called is not is_patient
