"""Record feedback: in the ledger, or else through a worker."""

import contextlib
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from temporalio.client import Client

from scenecall import wire
from scenecall.client.codec_check import CodecCheck
from scenecall.client.waiting import rpc_errors, wait_for_answer
from scenecall.contract.feedback import validate_feedback
from scenecall.errors import ConfigError, DeadlineExceeded, Unavailable, UnknownCall
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import Feedback

if TYPE_CHECKING:
    from scenecall.ledger.database import Database

_TIMEOUT = timedelta(seconds=60)
"""A worker of release 0.1.0 takes the workflow's task, and fails it for ever."""


class FeedbackSender:
    def __init__(
        self,
        client: Client,
        task_queue: str,
        ledger: Callable[[], "Database | None"],
        codec_check: CodecCheck,
    ) -> None:
        self._client, self._task_queue = client, task_queue
        self._ledger, self._codec_check = ledger, codec_check

    async def send(self, given: Feedback) -> None:
        given = validate_feedback(given)
        # The ledger that this process finds may be read-only, or an old one and not the workers'.
        with contextlib.suppress(ConfigError, Unavailable, UnknownCall):
            if database := self._ledger():
                from scenecall.ledger import feedback  # It brings in SQLAlchemy.

                await database.write(feedback.record, given)
                return
        await self._through_worker(given)

    async def _through_worker(self, given: Feedback) -> None:
        await self._codec_check.require_match()
        with rpc_errors():
            workflow = await self._client.start_workflow(
                wire.SCENE_FEEDBACK,
                wire.without_defaults(given),
                id=f"feedback-{secrets.token_hex(8)}",
                task_queue=self._task_queue,
                execution_timeout=_TIMEOUT,
                static_summary="Record feedback for a client that has no ledger",
                rpc_timeout=RPC_TIMEOUT,
            )
        try:
            await wait_for_answer(self._client, workflow, withdraw=True, result_type=None)
        except DeadlineExceeded:
            raise Unavailable("No worker recorded the feedback. Are they all upgraded?") from None
