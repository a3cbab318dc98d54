"""Carry scenecall's errors across Temporal with their class intact."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from temporalio import exceptions
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from scenecall import errors
from scenecall.errors import RoutesExhausted, SceneError

WITHDRAWN = "No worker took this call, so its caller withdrew it."
OVERDUE = "The deadline of this call passed with no worker to end it."
UNREADABLE = "The workers could not decode this call, so its caller withdrew it."
NOT_WAITING = "The agent is not waiting for that approval."
CODEC_FIX = "Give every process the same `client_factory` in scenecall.yaml, and the same keys."

_CLASSES = {
    name: cls
    for name, cls in vars(errors).items()
    if isinstance(cls, type) and issubclass(cls, SceneError)
}


def to_failure(
    error: SceneError,
    *,
    retry: bool = False,
    delay: timedelta | None = None,
    side_queues: Sequence[str] = (),
) -> ApplicationError:
    """Return the error as a Temporal failure.

    It is not retryable unless `retry` is set, so a parent's retry policy cannot multiply requests.
    `side_queues` are where the workflow can reach workers that may do better than this one.
    """
    details: dict[str, Any] = {}
    if error.call_id is not None:
        details["call_id"] = error.call_id
    if error.cost is not None:
        details["cost"] = f"{error.cost:f}"
    if error.cost_estimated:
        details["cost_estimated"] = True
    if error.prompt_id is not None:
        details["prompt_id"] = error.prompt_id
    if error.conversation is not None:
        details["conversation"] = error.conversation
    if isinstance(error, RoutesExhausted):
        details["causes"] = [[r, type(why).__name__, str(why)] for r, why in error.causes.items()]
    if side_queues:
        details["side_queues"] = list(side_queues)
    return ApplicationError(
        str(error),
        *([details] if details else []),
        type=type(error).__name__,
        non_retryable=not retry,
        next_retry_delay=delay,
        # These are outcomes, which we log ourselves; the SDK would add a traceback to each.
        category=ApplicationErrorCategory.BENIGN,
    )


def from_failure(failure: BaseException | None) -> SceneError | None:
    """Return the scenecall error that a Temporal failure carries, or None."""
    if not isinstance(failure, ApplicationError) or failure.type not in _CLASSES:
        return None
    error = _CLASSES[failure.type](failure.message)
    details = failure.details[0] if failure.details else {}
    error.call_id, error.conversation = details.get("call_id"), details.get("conversation")
    error.cost = Decimal(details["cost"]) if "cost" in details else None
    error.prompt_id = details.get("prompt_id")
    error.cost_estimated = details.get("cost_estimated", False)
    if isinstance(error, RoutesExhausted):
        error.causes = {
            route: _CLASSES.get(name, errors.RouteFailed)(message)
            for route, name, message in details.get("causes", [])
        }
    return error


def error_named(name: str, message: str) -> SceneError:
    """Return an error of the class that the ledger has recorded by name."""
    return _CLASSES.get(name, SceneError)(message)


def side_queues_in(failure: exceptions.FailureError) -> list[str]:
    """Return the side queues that the failure of one of our activities names."""
    cause = _cause_of(failure)
    if isinstance(cause, ApplicationError) and cause.type in _CLASSES and cause.details:
        return list(cause.details[0].get("side_queues", []))
    return []


def retry_delay_of(failure: exceptions.FailureError) -> timedelta | None:
    """Return how long an activity asks to wait before a retry, or None if its failure is final."""
    cause = _cause_of(failure)
    if not isinstance(cause, ApplicationError) or cause.non_retryable:
        return None
    return cause.next_retry_delay or timedelta()


def _cause_of(failure: exceptions.FailureError) -> BaseException | None:
    # A local activity's failure may come bare.
    return failure.cause if isinstance(failure, exceptions.ActivityError) else failure


def unreadable_request() -> SceneError:
    return errors.ConfigError(
        f"The workers cannot decode the request. Nothing was spent. {CODEC_FIX}"
    )


def error_from_cause(cause: BaseException | None) -> SceneError:
    """Return the scenecall error for one of our workflows that ended with this cause."""
    if error := from_failure(cause):
        return error
    if isinstance(cause, exceptions.TerminatedError):
        if cause.message == WITHDRAWN:
            return errors.Unavailable(f"{WITHDRAWN} Start one with `scenecall worker`.")
        if cause.message == UNREADABLE:
            return unreadable_request()
        if cause.message == OVERDUE:
            return errors.DeadlineExceeded(OVERDUE)
        return errors.CallCancelled("The call was terminated.")
    if isinstance(cause, exceptions.CancelledError):
        return errors.CallCancelled("The call was cancelled.")
    if isinstance(cause, exceptions.TimeoutError):
        return errors.DeadlineExceeded("The call's deadline passed with no worker to serve it.")
    return errors.InvalidInput(f"The worker could not read the request: {cause}")


@contextlib.contextmanager
def as_failures() -> Iterator[None]:
    """In an activity, raise each SceneError as a Temporal failure.

    Only Unavailable is retried: it means that the database or a worker is missing.
    """
    try:
        yield
    except SceneError as error:
        raise to_failure(error, retry=isinstance(error, errors.Unavailable)) from None


@contextlib.contextmanager
def as_scene_errors(when_out_of_time: SceneError | None = None) -> Iterator[None]:
    """In a workflow, raise the failure of one of our activities as the error that it carries."""
    try:
        yield
    except exceptions.FailureError as failure:
        cause = _cause_of(failure)
        if isinstance(cause, exceptions.CancelledError):
            raise asyncio.CancelledError from None
        timed_out = isinstance(cause, exceptions.TimeoutError)
        error = from_failure(cause.__cause__ if cause and timed_out else cause)
        # If the database was what used up the time, that is the more useful thing to report.
        if when_out_of_time and timed_out and not isinstance(error, errors.Unavailable):
            raise when_out_of_time from None
        raise error or errors.Unavailable(f"The worker failed: {cause}") from None
