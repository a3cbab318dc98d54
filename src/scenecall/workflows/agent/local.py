"""Run one of an agent's small local activities, raising scenecall's own errors."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow

from scenecall.contract.failures import as_scene_errors
from scenecall.workflows import retries

_TIMEOUT = timedelta(seconds=60)

T = TypeVar("T")


async def run(activity: Callable[..., Awaitable[T]], *args: Any) -> T:
    with as_scene_errors():
        return await workflow.execute_local_activity_method(
            activity,
            args=args,
            schedule_to_close_timeout=_TIMEOUT,
            retry_policy=retries.for_about(_TIMEOUT),
        )
