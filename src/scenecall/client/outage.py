"""Tell a server that is restarting from one that is lost."""

import math
import time

from temporalio.service import RPCError, RPCStatusCode

SERVER_WAIT_SECONDS = 60.0

_TRANSIENT_STATUSES = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.ABORTED,
}


def is_busy(error: RPCError) -> bool:
    return error.status == RPCStatusCode.RESOURCE_EXHAUSTED


def is_transient(error: RPCError) -> bool:
    return error.status in _TRANSIENT_STATUSES


class Outage:
    """A series of requests that have all failed."""

    def __init__(self) -> None:
        self._began = self._last_failure = -math.inf
        self._error: RPCError | None = None

    def note(self, error: RPCError) -> None:
        if is_busy(error):  # The server is there, and so are the calls.
            self.end()
        elif is_transient(error):
            now = time.monotonic()
            if self._error is None or now - self._last_failure > SERVER_WAIT_SECONDS:
                self._began = now
            self._error, self._last_failure = error, now

    def end(self) -> None:
        self._error = None

    @property
    def is_too_long(self) -> bool:
        return self._error is not None and self._last_failure - self._began > SERVER_WAIT_SECONDS

    def raise_if_too_long(self) -> None:
        if self._error and self.is_too_long:
            raise RPCError(self._error.message, self._error.status, b"")
