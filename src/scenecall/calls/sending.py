"""Send one admitted request, and stop waiting for it when its time is up."""

import asyncio
import time
from collections.abc import Callable

from scenecall.calls import settling
from scenecall.calls.decisions import AdmittedAttempt
from scenecall.calls.paid_request import PaidRequest
from scenecall.calls.settling import Interruption
from scenecall.providers.faults import Fault
from scenecall.providers.replies import GuardedReader, Reply
from scenecall.providers.transport import SendProgress, Transport

LAST_READ_SECONDS = 0.5
"""A worker that wakes from a stall finds its wait over, and may have a reply left to read."""


async def send(
    transport: Transport,
    admitted: AdmittedAttempt,
    request: PaidRequest,
    progress: SendProgress,
    *,
    seconds_to_deadline: float,
    interruption: asyncio.Future[Interruption],
    on_text: Callable[[str], None] | None,
) -> Reply | Interruption:
    """Return the provider's reply, or our own reason for no longer waiting for it."""
    route, timeout_seconds = admitted.route, admitted.timeout_seconds
    seconds = min(timeout_seconds, seconds_to_deadline)
    body, reader = request.body(route), GuardedReader(request.reader(route, on_text))
    sending = asyncio.create_task(
        transport.send(request.path, body, reader, progress, admitted.key)
    )
    awaited: list[asyncio.Future[Reply] | asyncio.Future[Interruption]] = [sending, interruption]
    due = time.monotonic() + seconds
    await asyncio.wait(awaited, timeout=max(0, seconds), return_when=asyncio.FIRST_COMPLETED)
    overslept = time.monotonic() > due + LAST_READ_SECONDS
    if progress.sent and (overslept or interruption.done()):
        await asyncio.wait([sending], timeout=LAST_READ_SECONDS)
    if sending.cancel():
        await asyncio.wait([sending])
    if progress.too_late:
        return settling.STALLED
    if not sending.cancelled():
        return sending.result()
    if interruption.done():
        return interruption.result()
    if seconds < timeout_seconds:
        return settling.DEADLINE
    return Reply(
        Fault.TIMEOUT if progress.sent else Fault.UNREACHABLE, f"waited {round(seconds, 1):g} s"
    )
